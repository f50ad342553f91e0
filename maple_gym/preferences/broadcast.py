"""Send a learner's new weights to the copies of it that worker processes hold."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.system.files import atomic_write
from maple_gym.core.system.scratch import scratch_folder


class Broadcast:
    """A channel through a scratch file, whose name a fork or a pickle copies with the learner.

    A copy that wants the weights creates the file. Until one does, nothing is computed or written.
    """

    def __init__(self, learner: Any) -> None:
        self._process, self._sender = os.getpid(), id(learner)
        # Whether the learner lives in another process. It is stored, as each step reads it.
        self.is_remote = False
        _BROADCASTS.add(self)
        self._path: Path | None = None
        with suppress(OSError):  # learning itself needs no temporary folder
            self._path = scratch_folder() / f"weights-{uuid.uuid4().hex}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, is_remote=state["_process"] != os.getpid())
        _BROADCASTS.add(self)

    def send(self, learner: Any) -> None:
        """Publish the learner's weights, if it is the original and a copy is listening."""
        is_original = id(learner) == self._sender and not self.is_remote
        if is_original and self._path and self._path.exists():
            with atomic_write(self._path) as file:
                file.write(learner.weight_vector.astype(np.float64).tobytes())

    def receive(self) -> Floats:
        """Return the latest weights, which are empty if none were sent or the learner is gone."""
        with suppress(OSError):
            if self._path:
                with self._path.open("a+b", buffering=0) as file:
                    file.seek(0)
                    return np.frombuffer(file.read())
        return np.zeros(0)


def _after_fork() -> None:
    for broadcast in _BROADCASTS:
        broadcast.is_remote = True


_BROADCASTS: WeakSet[Broadcast] = WeakSet()
if hasattr(os, "register_at_fork"):  # Windows never forks
    os.register_at_fork(after_in_child=_after_fork)
