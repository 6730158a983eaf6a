"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Instruction = Any
"""A record of dtype INSTRUCTION."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a function that emits LLVM code where a kernel calls it."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))
