"""This workflow finds a dated schedule for a maize field, with no agent to train."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from maple_gym.core.advice import Advice
from maple_gym.core.capabilities import Adviser, require
from maple_gym.core.concept import Weights, stated_weights
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.system.files import PathLike, check_new, write_text
from maple_gym.workflows.progress import ProgressDisplay
from maple_gym.workflows.saved_options import check_either, options_for, scorable_part
from maple_gym.wrappers.factory import make_single

CROP = "DSSATCrop-v0"


def advise(
    weights: Weights | None = None,
    *,
    preference: PathLike | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    quiet: bool = False,
    options: dict[str, Any] | None = None,
) -> Advice:
    """Return the best schedule for `weights` or a saved `preference`, and write it to any `out`.

    `out` is a new CSV file. The `options` are DSSATCrop-v0's, such as `experiment` and `mode`.
    """
    check_either(weights, preference)
    check_count("seed", seed, 0)
    if weights is None and preference is None:
        raise InputError(
            "Say what matters: give weights, such as grain_yield=4,low_fertilizer=1, or a "
            "preference from maple-gym teach."
        )
    if out is not None:
        check_new(Path(out), [".csv"])
    with closing(make_single(CROP, options_for(CROP, options, preference))) as env:
        given = None if preference is None else scorable_part(preference, env)
        task, weights, note = given or (task_of(env), weights, "")
        vector = stated_weights(cast(Weights, weights), task.concepts)
        ProgressDisplay(quiet).say("Trying schedules in DSSAT...")
        advice = require(task, Adviser, "Advice").advise(vector, seed)
        advice = replace(advice, basis=f"{advice.basis} {note}".strip())
    if out is not None:
        write_text(Path(out), advice.as_csv())
    return advice
