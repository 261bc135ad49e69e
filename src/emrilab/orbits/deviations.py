"""Departures from general relativity, as corrections to the orbital rates.

A deviation is a function of (a, p, e, Y), arrays or numbers, that gives the corrections for a unit
value of its source parameter. Every waveform model gets them through `corrections`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from emrilab.source import Source


class Rates(NamedTuple):
    """Additions to dp/dt, de/dt and dY/dt per M²/μ, and to dΦ/dt, dγ/dt and dα/dt per M."""

    p: Any = 0.0
    e: Any = 0.0
    Y: Any = 0.0
    Phi: Any = 0.0
    gamma: Any = 0.0
    alpha: Any = 0.0


def bump(a: Any, p: Any, e: Any, Y: Any) -> Rates:
    """The ε₂ bump of Gair and Yunes (2011): eq. 21 of Shen, Cui and Han, with Kepler's law for ν."""
    scale = (1 - e * e) ** 1.5
    return Rates(
        p=-8 / 5 * scale * p**-4 * (24 + 35 * e**2 + e**4),
        e=-4 / 5 * scale * p**-5 * e * (93 + 67 * e**2 + e**4),
        gamma=scale * p**-2.5 / 2,
        alpha=-a * scale * p**-3,
    )


DEVIATIONS: dict[str, Callable[..., Rates]] = {"eps2": bump}  # by the parameter that scales each


def corrections(source: Source, p: Any, e: Any, Y: Any) -> Rates:
    """The sum of the source's deviations; exactly zero for Kerr."""
    total = Rates()
    for name, deviation in DEVIATIONS.items():
        if size := getattr(source, name):
            rates = deviation(source.a, p, e, Y)
            total = Rates(*(old + size * new for old, new in zip(total, rates, strict=True)))
    return total
