"""Training that survives being stopped."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from maple_gym.agents.callbacks import AskWhileTraining
from maple_gym.agents.checkpoint_file import identify_run, restore_checkpoint, write_checkpoint
from maple_gym.agents.divergence import nonfinite_parameter
from maple_gym.core.errors import InputError, check_count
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
        agent: A new agent, made as it was the first time.
        learner: A learner whose weights change during training, by default `AskWhileTraining`'s.
            The checkpoint saves and restores its answers.
    """
    check_count("steps", steps, 1)
    if not isinstance(callback, list):
        callback = [callback if isinstance(callback, BaseCallback) else ConvertCallback(callback)]
    learner = learner or next(_learners_in(callback), None)
    with sole_writer(Path(folder)):
        checkpointer = _Checkpointer(Path(folder), agent, learner, seconds)
        if (remaining := steps - agent.num_timesteps) > 0:
            with _exit_on_sigterm():
                try:
                    agent.learn(remaining, [*callback, checkpointer], reset_num_timesteps=False)
                finally:
                    checkpointer.save()
    return agent


def _learners_in(callbacks: list[BaseCallback]) -> Iterator[Maple]:
    for callback in callbacks:
        if isinstance(callback, AskWhileTraining):
            yield callback.learner
        elif isinstance(callback, CallbackList):
            yield from _learners_in(callback.callbacks)


class _Checkpointer(BaseCallback):
    """A callback that restores the folder's checkpoint, and saves when due or after an answer."""

    def __init__(self, folder: Path, agent: Any, learner: Maple | None, seconds: float) -> None:
        super().__init__()
        self.model, self._learner, self._seconds = agent, learner, seconds
        self._agent_file, self._preference_file = folder / "agent.npz", folder / "preference.json"
        if self._preference_file.exists():
            if learner is None:
                raise InputError(f"{str(folder)!r} holds a learner's answers. Pass learner= too.")
            learner.restore(self._preference_file)
        self._run = identify_run(agent, fixed_weights=learner is None)
        if self._agent_file.exists():
            restore_checkpoint(self._agent_file, agent, self._run)
        self._saved_at, self._saved_answers = time.monotonic(), self._count_answers()

    def save(self) -> None:
        if self._learner is not None:
            self._learner.save(self._preference_file)
        if not nonfinite_parameter(self.model):
            write_checkpoint(self._agent_file, self.model, self._run)
        self._saved_at, self._saved_answers = time.monotonic(), self._count_answers()

    def _on_rollout_start(self) -> None:
        is_due = time.monotonic() - self._saved_at >= self._seconds
        if is_due or self._count_answers() != self._saved_answers:
            self.save()

    def _on_step(self) -> bool:
        return True

    def _count_answers(self) -> int:
        return len(self._learner.answers) if self._learner else 0


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Make SIGTERM raise `SystemExit`, so that `finally` runs. A user's handler is left alone."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
