"""Training that survives being stopped."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from maple_gym.agents.callbacks import AskWhileTraining
from maple_gym.agents.checkpoint_file import restore_snapshot, write_snapshot
from maple_gym.agents.fast.finite import spoiled_weights
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.stack import find_task
from maple_gym.core.system.files import sole_writer
from maple_gym.preferences.learner import Maple

A = TypeVar("A", bound=BaseAlgorithm)


def learn_or_resume(
    agent: A,
    steps: int,
    folder: str | os.PathLike[str],
    *,
    learner: Maple | None = None,
    callback: MaybeCallback = None,
    seconds: float = 60,
) -> A:
    """Train until `steps` are done in all, from the checkpoint in `folder` if there is one.

    A checkpoint is written every so many `seconds`, at the end, and on Ctrl-C, SIGTERM or an error.

    Args:
        agent: A new one, made as it was the first time.
        learner: One whose weights change during training: by default, `AskWhileTraining`'s. It is
            saved, and gets its answers back.
    """
    check_count("steps", steps, 1)
    folder = Path(folder)
    if not isinstance(callback, list):
        callback = [callback if isinstance(callback, BaseCallback) else ConvertCallback(callback)]
    learner = learner or next(_learners_in(callback), None)
    snapshot, preference = folder / "agent.npz", folder / "preference.json"
    with sole_writer(folder):
        if preference.exists():
            if learner is None:
                raise InputError(f"{str(folder)!r} holds a learner's answers. Pass learner= too.")
            learner.restore(preference)
        purpose = _purpose(agent, fixed_weights=learner is None)
        if snapshot.exists():
            restore_snapshot(snapshot, agent, purpose)
            agent._last_obs = None
            if agent.seed is not None:  # or it would meet the first run's episodes again
                agent.set_random_seed((agent.seed + agent.num_timesteps) % 2**32)

        def save() -> None:
            if learner is not None:
                learner.save(preference)
            if not spoiled_weights(agent):
                write_snapshot(snapshot, agent, purpose)

        callbacks = [*callback, _Saving(save, seconds, learner)]
        if (left := steps - agent.num_timesteps) > 0:
            with _exit_on_sigterm():
                try:
                    agent.learn(left, callbacks, reset_num_timesteps=False)
                finally:
                    save()
    return agent


def _learners_in(callbacks: list[BaseCallback]) -> Iterator[Maple]:
    for callback in callbacks:
        if isinstance(callback, AskWhileTraining):
            yield callback.learner
        elif isinstance(callback, CallbackList):
            yield from _learners_in(callback.callbacks)


class _Saving(BaseCallback):
    """Between rollouts, when the time is up or the learner has had an answer."""

    def __init__(self, save: Callable[[], None], seconds: float, learner: Maple | None) -> None:
        super().__init__()
        self._save, self._seconds, self._learner = save, seconds, learner
        self._saved_at, self._saved_answers = time.monotonic(), self._answers()

    def _on_rollout_start(self) -> None:
        late = time.monotonic() - self._saved_at >= self._seconds
        if late or self._answers() != self._saved_answers:
            self._save()
            self._saved_at, self._saved_answers = time.monotonic(), self._answers()

    def _on_step(self) -> bool:
        return True

    def _answers(self) -> int:
        return len(self._learner.answers) if self._learner else 0


def _purpose(agent: Any, fixed_weights: bool) -> dict[str, Any]:
    env = agent.get_env()
    task, weighed = find_task(env), fixed_weights and env.has_attr("reward_weights")
    spec = env.get_attr("spec", 0)[0] if env.has_attr("spec") else None
    return {
        "environment": [task.id, dict(task.options)] if task else spec and spec.id,
        "weights": env.get_attr("reward_weights", 0)[0].round(6).tolist() if weighed else None,
    }


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """By default it ends the process at once. A handler of the user's own is left alone."""
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def leave(number: int, frame: Any) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
