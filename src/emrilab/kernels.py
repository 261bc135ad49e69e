"""How hot loops are compiled, and a sine and cosine that the compiler can vectorise."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.polynomial import Chebyshev, Polynomial

from emrilab.provenance import code_hash

# Without inlining, a kernel calls one copy of a helper when fresh and another when loaded from the
# cache, and with reordered arithmetic their last digits differ.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}


def _compile(function: Any, fastmath: set[str]) -> Any:
    # numba notices edits to a kernel's own file only. Its cache files are named after the
    # function, so a hash in that name retires them when anything the kernel may call changes.
    function.__qualname__ += "_" + code_hash(function.__module__.split(".")[1])
    return numba.njit(cache=True, nogil=True, fastmath=fastmath, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with strict floating-point arithmetic, cached on disk."""
    return _compile(function, set())


def vector_kernel(function: Callable[..., Any]) -> Any:
    """Compile with fused and reordered arithmetic, so that inner loops use SIMD."""
    return _compile(function, {"contract", "reassoc", "nsz"})


def formula(function: Callable[..., Any]) -> Any:
    """Leave a function as plain Python, and let kernels call it too."""
    return register_jitable(**_OPTIONS)(function)


def _series(terms: int, dtype: type) -> tuple[tuple[Any, Any], ...]:
    """Coefficients of cos 2πx and sin(2πx)/x in powers of x², highest first, for |x| ≤ ½."""
    parts = (lambda y: np.cos(2 * np.pi * np.sqrt(y)), lambda y: 2 * np.pi * np.sinc(2 * np.sqrt(y)))
    fits = [Chebyshev.interpolate(part, terms - 1, (0, 0.25)).convert(kind=Polynomial) for part in parts]
    return tuple((dtype(c), dtype(s)) for c, s in zip(*(fit.coef[::-1] for fit in fits), strict=True))


SINGLE = _series(7, np.float32)  # good to the rounding error of float32
DOUBLE = _series(9, np.float64)  # good to 1e-12


@numba.njit(inline="always")
def cos_sin(turns: Any, series: Any) -> tuple[Any, Any]:
    """cos and sin of 2π × turns, at the precision of `series`, SINGLE or DOUBLE."""
    x = turns - np.rint(turns)
    square = x * x
    cos, sin = series[0]
    for i in range(1, len(series)):
        cos = cos * square + series[i][0]
        sin = sin * square + series[i][1]
    return cos, sin * x
