"""The decorators that compile kernels with numba, on first use."""

from collections.abc import Callable
from typing import Any

from numba import njit

type Function = Callable[..., Any]

# For plain threads: `parallel=True` aborts the process when two callers overlap.
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compile_kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, and cache the machine code, which includes that of its callees."""
    try:
        return njit(cache=True, **_SETTINGS, **options)(function)
    except RuntimeError:  # numba found no writable cache directory, so each process compiles for itself
        return njit(**_SETTINGS, **options)(function)


def compile_subroutine(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call. It has no wrapper for Python, which takes as long to compile."""
    options["no_cpython_wrapper"] = True
    return njit(**_SETTINGS, **options)(function)


def compile_inner_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing, without the reference counts that outweigh a small search."""
    return compile_kernel(function, _nrt=False)


def compile_inner_subroutine(function: Function) -> Function:
    """Compile a subroutine that allocates nothing, without reference counts."""
    return compile_subroutine(function, _nrt=False)


def compile_inline(function: Function) -> Function:
    """Compile a large subroutine as part of its one caller.

    numba optimizes a function and all its callees again for each level of the call tree, so this saves one level.
    """
    return compile_subroutine(function, inline="always")
