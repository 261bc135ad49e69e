"""The error for bad input, and the checks that most fields need."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message names the field and the cause."""


def number(field: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> float:
    """`value` as a finite float between low and high; `ends` says which ends are allowed."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{field} must be a finite number, not {value!r}")
    x = float(value)
    if not low <= x <= high or (x == low and ends[0] == "(") or (x == high and ends[1] == ")"):
        raise InputError(f"{field} = {x:.10g} is outside its range {ends[0]}{low:.10g}, {high:.10g}{ends[1]}")
    return x


def whole_number(field: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """`value` as an int between low and high."""
    if number(field, value, low, high) % 1:
        raise InputError(f"{field} must be a whole number, not {value!r}")
    return int(value)


def choice(field: str, value: Any, options: Collection[Any]) -> Any:
    """`value`, if it is one of the options."""
    if value not in list(options):
        raise InputError(f"unknown {field} {value!r}; choose from {', '.join(map(str, options))}")
    return value
