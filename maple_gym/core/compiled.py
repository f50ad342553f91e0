"""The one way that this package compiles a function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ParamSpec, TypeVar

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Compile with Numba on the first call, and keep the machine code for later processes."""
    return numba.njit(cache=True, error_model="numpy", **options)(function)


def leaf_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that allocates nothing, and so can skip counting references to its arrays."""
    return kernel(function, _nrt=False, forceinline=True)


def bind(function: Any, *args: Any, later: Sequence[Any] = ()) -> Callable[..., None]:
    """A kernel with its first arguments fixed. The rest must have the very types of `later`.

    Numba works out the types of named tuples on every call, which costs ten times what one step
    of an environment does. These arguments cannot change type, so that is done once.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return partial(function, *args)
    return partial(function.compile(tuple(map(numba.typeof, (*args, *later)))), *args)
