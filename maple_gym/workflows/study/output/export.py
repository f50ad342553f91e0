"""Export a study's trajectories and answers as Minari datasets."""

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
from maple_gym.workflows.study.runner import environment_of, make_trial
from maple_gym.workflows.study.runs import Run
from maple_gym.workflows.study.sources import importing_from
from maple_gym.workflows.study.store import Store


def import_minari() -> Any:
    import_extra("h5py", "minari")
    return import_extra("minari", "minari")


def export(store: Store, runs: Sequence[Run]) -> list[str]:
    """Write one dataset for each environment, teacher and method, and return their ids.

    An id ends in a digest of its content, so that a dataset is never changed once it is there.
    """
    for unfinished in store.path.glob("minari/.draft-*"):
        shutil.rmtree(unfinished)
    ids = []
    for names, group in groupby(runs, lambda run: [*run.names.values()]):
        asked = [
            (run, digest(run.key, one.model_dump_json(include={"exchanges"})))
            for run in group
            if (one := store.get(run, exchanges=True)) and one.exchanges
        ]
        if asked:
            some, contents = zip(*asked, strict=True)
            ids.append(f"{slug(*names)}-{digest(contents)[:8]}-v0")
            if not (folder := store.path / "minari" / ids[-1]).exists():
                folder.parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as draft:
                    (whole := Path(draft, folder.name)).mkdir()
                    with importing_from(some[0].folder):
                        _write(whole, store, some)
                    whole.rename(folder)
    return ids


def _write(folder: Path, store: Store, runs: Sequence[Run]) -> None:
    minari, shared = import_minari(), environment_of(runs[0])
    from minari.dataset.minari_storage import MinariStorage

    spaces = shared.env.observation_space, shared.env.action_space
    storage = MinariStorage.new(folder / "data", *spaces, jpeg_encoding=False)
    about = {"dataset_id": folder.name, "algorithm_name": runs[0].method.name}
    concepts = [concept.name for concept in shared.task.concepts]
    storage.update_metadata(about | {"minari_version": minari.__version__, "concepts": concepts})
    for run in runs:
        episodes, labels = zip(*_episodes(store, run), strict=True)
        first = storage.total_episodes
        storage.update_episodes(episodes)
        storage.update_episode_metadata(labels, range(first, first + len(labels)))


def _episodes(store: Store, run: Run) -> Iterator[tuple[Any, dict[str, Any]]]:
    trial, outcome = make_trial(run, environment_of(run)), store.get(run, exchanges=True)
    ones = np.ones(len(trial.task.concepts))
    for number, exchange in enumerate(outcome.exchanges if outcome else ()):
        for side, saved in enumerate(exchange.trajectories):
            label = {"study_seed": run.seed, "budget": run.budgets[-1], "question": number}
            about = {"kind": exchange.kind, "side": side, "start": json.dumps(saved.start)}
            episode = _episode_buffer(saved.restored(trial.task, ones), trial.true_reward)
            yield episode, label | about | exchange.answer


def _episode_buffer(trajectory: Trajectory, truth: TrueUtility) -> Any:
    """Convert a trajectory to a Minari episode, whose infos begin with zeros for the reset."""
    from minari.data_collector import EpisodeBuffer

    seen, concepts, task_rewards, terminated = trajectory.steps
    hidden_rewards = truth.hidden_reward.along(trajectory) if truth.hidden_reward else 0
    is_last = np.arange(len(concepts)) == len(concepts) - 1
    return EpisodeBuffer(
        observations=list(seen) if isinstance(seen, tuple) and isinstance(seen[0], str) else seen,
        actions=trajectory.actions,
        rewards=concepts @ truth.weights + hidden_rewards + task_rewards,
        terminations=is_last & terminated,
        truncations=is_last & (not terminated),
        infos={
            "concepts": np.pad(concepts, ((1, 0), (0, 0))),
            "task_reward": np.pad(task_rewards, (1, 0)),
        },
    )
