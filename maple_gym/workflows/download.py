"""Fetch maps and models ahead, for machines with no network."""

from collections.abc import Sequence
from pathlib import Path

from maple_gym.core.system.files import PathLike
from maple_gym.envs.routing.maps.named import DOWNLOADS
from maple_gym.envs.routing.maps.sources import find_source
from maple_gym.language import DEFAULT_MODEL, fetch
from maple_gym.workflows.study.config import Study


def download(
    study_file: PathLike | None = None, *, maps: Sequence[str] = (), models: Sequence[str] = ()
) -> list[str]:
    """Fetch what is named, or else every named map and the default model, and list each."""
    fetched = []
    if study_file is not None:
        from maple_gym.workflows.study.planning import plan_runs

        study = Study.read(Path(study_file))
        runs = plan_runs(study, Path(study_file).parent)  # which makes each environment
        fetched = [f"environment {one.name}" for one in study.environments]
        models = [*models, *{run.model.use for run in runs if run.needs_model}]
    elif not (maps or models):
        maps, models = list(DOWNLOADS), [DEFAULT_MODEL]
    for name in maps:
        find_source(name, None)
        fetched.append(f"map {name}")
    return fetched + [f"model {name}" for name in dict.fromkeys(models) if fetch(name)]
