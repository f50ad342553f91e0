"""A study's trajectories and answers, as Minari datasets."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from maple_gym.core.errors import import_extra
from maple_gym.core.system.cache import digest
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.teachers.true_utility import TrueUtility
from maple_gym.workflows.study.output.report import slug
from maple_gym.workflows.study.runner import place_of, trial_of
from maple_gym.workflows.study.runs import Run
from maple_gym.workflows.study.sources import searching
from maple_gym.workflows.study.store import Store


def check_minari() -> Any:
    import_extra("h5py", "minari")
    return import_extra("minari", "minari")


def export(store: Store, runs: Sequence[Run]) -> list[str]:
    """Write one dataset for each environment, teacher and method, and return their ids.

    An id ends in a digest of its content, so that a dataset is never changed once it is there.
    """
    for unfinished in store.path.glob("minari/.draft-*"):
        shutil.rmtree(unfinished)
    ids = []
    for names, group in groupby(
        runs, lambda r: (r.environment.name, r.teacher.name, r.method.name)
    ):
        outcomes = ((run, store.get(run, exchanges=True)) for run in group)
        asked = [
            (run, digest(run.key, one.model_dump_json(include={"exchanges"})))
            for run, one in outcomes
            if one and one.exchanges
        ]
        if asked:
            some, contents = zip(*asked, strict=True)
            ids.append(f"{slug(*names)}-{digest(contents)[:8]}-v0")
            if not (folder := store.path / "minari" / ids[-1]).exists():
                folder.parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as draft:
                    (whole := Path(draft, folder.name)).mkdir()
                    with searching(some[0].folder):
                        _write(whole, store, some)
                    whole.rename(folder)
    return ids


def _write(folder: Path, store: Store, runs: Sequence[Run]) -> None:
    minari, env = check_minari(), place_of(runs[0]).env
    from minari.dataset.minari_storage import MinariStorage

    spaces = env.observation_space, env.action_space
    storage = MinariStorage.new(folder / "data", *spaces, jpeg_encoding=False)
    about = {"dataset_id": folder.name, "algorithm_name": runs[0].method.name}
    concepts = [concept.name for concept in place_of(runs[0]).task.concepts]
    storage.update_metadata(about | {"minari_version": minari.__version__, "concepts": concepts})
    for run in runs:
        episodes, labels = zip(*_episodes(store, run), strict=True)
        first = storage.total_episodes
        storage.update_episodes(episodes)
        storage.update_episode_metadata(labels, range(first, first + len(labels)))


def _episodes(store: Store, run: Run) -> Iterator[tuple[Any, dict[str, Any]]]:
    trial, outcome = trial_of(run, place_of(run)), store.get(run, exchanges=True)
    same = np.ones(len(trial.task.concepts))
    for number, exchange in enumerate(outcome.exchanges if outcome else ()):
        for side, saved in enumerate(exchange.trajectories):
            label = {"study_seed": run.seed, "budget": run.budgets[-1], "question": number}
            about = {"kind": exchange.kind, "side": side, "start": json.dumps(saved.start)}
            episode = _buffer(saved.restored(trial.task, same), trial.true_reward)
            yield episode, label | about | exchange.answer


def _buffer(trajectory: Trajectory, taste: TrueUtility) -> Any:
    """Minari's infos begin with the reset's, which has no concepts."""
    from minari.data_collector import EpisodeBuffer

    seen, concepts, task_rewards, terminated = trajectory.steps
    hidden_rewards = taste.hidden_reward.along(trajectory) if taste.hidden_reward else 0
    is_last = np.arange(len(concepts)) == len(concepts) - 1
    return EpisodeBuffer(
        observations=list(seen) if isinstance(seen, tuple) and isinstance(seen[0], str) else seen,
        actions=trajectory.actions,
        rewards=concepts @ taste.weights + hidden_rewards + task_rewards,
        terminations=is_last & terminated,
        truncations=is_last & (not terminated),
        infos={
            "concepts": np.pad(concepts, ((1, 0), (0, 0))),
            "task_reward": np.pad(task_rewards, (1, 0)),
        },
    )
