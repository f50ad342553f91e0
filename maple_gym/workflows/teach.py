"""Let a person teach a preference, or carry on with one."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.system.files import PathLike, sole_writer
from maple_gym.language import DEFAULT_MODEL, LanguageModel
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.storage.files import read_preference
from maple_gym.workflows.saved_options import check_scorable, options_for
from maple_gym.workflows.teaching.session import Page
from maple_gym.wrappers.factory import make_single, spec_of


def teach(
    env_id: str,
    out: PathLike,
    page: Page,
    *,
    options: Mapping[str, Any] | None = None,
    instruction: str = "",
    model: str | LanguageModel = DEFAULT_MODEL,
    seed: int = 0,
) -> Maple:
    """Let a person teach at a `page`, such as `BrowserTeacher`, and then return the learner.

    An existing `out` is carried on, with its own options and model unless others are given.
    """
    path = Path(out)
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a file, such as preference.json.")
    with sole_writer(path.parent, path.name):
        saved = read_preference(path) if path.exists() else None
        if saved and instruction and instruction != saved.instruction:
            raise InputError(f"{str(path)!r} was begun with another instruction. Drop this one.")
        options = options_for(spec_of(env_id).id, options, path if saved else None)
        with closing(make_single(env_id, options)) as env:
            if saved:
                learner = Maple.load(path, env, model=None if model == DEFAULT_MODEL else model)
                check_scorable(learner.task)
            else:
                learner = Maple(env, instruction, seed=seed, model=model)
            with page(learner, path) as session:
                session.give()
    return learner
