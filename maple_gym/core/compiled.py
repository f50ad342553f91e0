"""The one way that this package compiles a function."""

from collections.abc import Callable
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
