"""Departures from general relativity, as corrections to the orbital rates.

A deviation is a function of (a, p, e, Y), arrays or numbers, that gives the corrections for a unit
value of its source parameter. Every waveform model gets them through `corrections`.
"""

import re
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emrilab.source import DEVIATIONS, Source
from emrilab.validation import InputError, number


class Rates(NamedTuple):
    """Additions to dp/dt, de/dt and dY/dt per M²/μ, and to dΦ/dt, dγ/dt and dα/dt per M."""

    p: Any = 0.0
    e: Any = 0.0
    Y: Any = 0.0
    Phi: Any = 0.0
    gamma: Any = 0.0
    alpha: Any = 0.0


Deviation = Callable[[Any, Any, Any, Any], Rates]


def deviation(function: Deviation, name: str | None = None) -> Deviation:
    """Plug in a deviation, as a source parameter with this name or the function's. Usable as a decorator."""
    name = name or function.__name__
    taken = name in vars(Source) or name in Source.__annotations__
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name) or (taken and (name != "eps2" or name in DEVIATIONS)):
        raise InputError(f"a deviation needs a short lower-case name that a Source lacks, not {name!r}")
    try:
        rates = function(0.5, np.array([8.0, 12.0]), np.array([0.1, 0.5]), np.array([0.7, -0.7]))
        if not isinstance(rates, Rates) or not np.isfinite(np.broadcast_arrays(np.zeros(2), *rates)).all():
            raise ValueError(f"it returns {rates!r}")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"deviation {name} must take a and numpy arrays p, e, Y, and return finite Rates: {error}"
        ) from None
    DEVIATIONS[name] = function
    return function


def load_deviations(path: str | Path) -> None:
    """Run a user's Python file, which plugs in its deviations."""
    try:
        runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}") from None


def corrections(source: Source, p: Any, e: Any, Y: Any) -> Rates:
    """The sum of the source's deviations; exactly zero for Kerr."""
    total = Rates()
    for name, size in ("eps2", source.eps2), *source.deviations:
        if name not in DEVIATIONS:
            raise InputError(
                f"unknown deviation {name!r}; choose from {', '.join(DEVIATIONS)}, or plug it in"
            )
        if size:
            rates = DEVIATIONS[name](source.a, p, e, Y)
            total = Rates(*(old + size * new for old, new in zip(total, rates, strict=True)))
    return total


def bump(a: Any, p: Any, e: Any, Y: Any) -> Rates:
    """The ε₂ bump of Gair and Yunes (2011): eq. 21 of Shen, Cui and Han, with Kepler's law for ν."""
    scale = (1 - e * e) ** 1.5
    return Rates(
        p=-8 / 5 * scale * p**-4 * (24 + 35 * e**2 + e**4),
        e=-4 / 5 * scale * p**-5 * e * (93 + 67 * e**2 + e**4),
        gamma=scale * p**-2.5 / 2,
        alpha=-a * scale * p**-3,
    )


def power_law(exponent: float) -> Deviation:
    """Extra losses of energy and angular momentum: Peters' quadrupole fluxes times (p/10)^exponent."""
    number("exponent", exponent, -20, 20)

    def rates(a: Any, p: Any, e: Any, Y: Any) -> Rates:
        scale = (p / 10) ** exponent * (1 - e * e) ** 1.5
        return Rates(
            p=-8 / 5 * scale * p**-3 * (8 + 7 * e**2), e=-scale / 15 * p**-4 * e * (304 + 121 * e**2)
        )

    return rates


deviation(bump, "eps2")
deviation(power_law(1), "dipole")  # one post-Newtonian order before the quadrupole
deviation(power_law(8), "migration")  # the torque of an α disc, as in Speri et al. (2023)
