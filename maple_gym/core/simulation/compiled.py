"""Compile functions with Numba, and cache the machine code safely."""

import pickle
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from maple_gym.core.errors import MapleWarning
from maple_gym.core.system.cache import code_digest, digest, read_checked, write_checked

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Compile with Numba on the first call, and keep this package's code for later processes.

    Any other code is compiled in each process. Numba freezes every function and constant that a
    kernel uses, and only for our own do we know the files that those come from.
    """
    compiled = numba.njit(error_model="numpy", **options)(function)
    if not function.__module__.startswith("maple_gym."):
        return compiled
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it may write to
        message = "Compiled code cannot be kept. Set NUMBA_CACHE_DIR to a folder, to start sooner."
        warnings.warn(message, MapleWarning, stacklevel=1)
    return compiled


def leaf_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a `kernel` that allocates nothing, and so need not count references to arrays."""
    return kernel(function, _nrt=False, forceinline=True)


def bind(function: Any, *args: Any, later: Sequence[Any] = ()) -> Callable[..., None]:
    """Fix a kernel's first arguments. The rest must have exactly the types of those in `later`.

    Numba works out the types of named tuples on every call, which costs ten times what one step
    of an environment does. These arguments cannot change type, so that is done once.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return partial(function, *args)
    return partial(function.compile(tuple(map(numba.typeof, (*args, *later)))), *args)


class _Cache(FunctionCache):
    """A cache in Numba's folder, with one checksummed file for each signature and processor.

    Numba's own files miss a change in another module, such as an upgrade brings. They have no
    checksum, and share an index that processes can mix up.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._cache_file: Any = self
        home = "/".join(function.__module__.split(".")[1:3])  # such as envs/routing
        code = code_digest("core/**/*.py", f"{home}.py", f"{home}/**/*.py")
        self._version = digest(code, numba.__version__).encode()

    def load(self, key: Any) -> Any:
        version, _, content = read_checked(self._path(key)).partition(b"\n")
        return pickle.loads(content) if version == self._version else None

    def save(self, key: Any, compiled: Any) -> None:
        write_checked(self._path(key), self._version + b"\n" + dumps(compiled))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        name = digest([str(kind) for kind in signature], processor)[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{name}.gz")
