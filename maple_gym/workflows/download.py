"""Fetch maps and models ahead, for machines with no network."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from maple_gym.envs.routing.maps.named import DOWNLOADS
from maple_gym.envs.routing.maps.sources import find_source
from maple_gym.language import DEFAULT_MODEL, fetch
from maple_gym.workflows.study.config import Study


def download(
    study_file: str | os.PathLike[str] | None = None,
    *,
    maps: Sequence[str] = (),
    models: Sequence[str] = (),
) -> list[str]:
    """Returns what it fetched. Given nothing, it takes every named map and the default model."""
    return list(_fetched(study_file, maps, models))


def _fetched(
    study_file: str | os.PathLike[str] | None, maps: Sequence[str], models: Sequence[str]
) -> Iterator[str]:
    if study_file is not None:
        from maple_gym.workflows.study.planning import runs_of

        study = Study.read(Path(study_file))
        runs = runs_of(study, Path(study_file).parent)  # which makes each environment
        yield from (f"environment {one.name}" for one in study.environments)
        models = [*models, *{run.model.use for run in runs if run.needs_model}]
    elif not (maps or models):
        maps, models = list(DOWNLOADS), [DEFAULT_MODEL]
    for name in maps:
        find_source(name, None)
        yield f"map {name}"
    for name in dict.fromkeys(models):
        if fetch(name):
            yield f"model {name}"
