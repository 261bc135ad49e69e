"""The analytic kludges: the Peters–Mathews harmonics of a Kepler ellipse, along three inspirals."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import jv

from emrilab.constants import SOLAR_MASS_SECONDS, Array
from emrilab.kernels import formula
from emrilab.orbits.geodesics import sense
from emrilab.orbits.inspiral import Inspiral, kerr_inspiral
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.orbits.mapped import mapped_inspiral
from emrilab.source import Source
from emrilab.waveforms.lines import Lines

TRUNCATED_HARMONICS = 5


def default_harmonics(e0: float) -> int:
    """The highest harmonic of the mean anomaly, by the rule of the EMRI Kludge Suite."""
    return max(4, int(30 * e0))


def ak(source: Source, start: float, stop: float, harmonics: int | None, mldc: bool = False) -> Lines:
    """Barack and Cutler (2004). Its frequencies are Kepler's, so it does not overlap the other models.

    With `mldc` it stops dead at the Schwarzschild separatrix, and unless `harmonics` is given, their
    number follows the current eccentricity.
    """
    orbit, highest = keplerian_inspiral(source, start, stop, mldc), None
    if mldc and harmonics is None:
        orbit, highest = _harmonics_in_time(orbit)
        harmonics = int(highest.max())
    lines = _ellipse(source, orbit, _kepler_strength(orbit), harmonics)
    return replace(lines, taper=0.0, highest=highest) if mldc else lines


def tak(source: Source, start: float, stop: float, harmonics: int | None, mldc: bool = False) -> Lines:
    """The truncated AK: the 25 lines with phases nΦ + 2γ + m′α, n ≤ 5, and series for the Bessel functions."""
    orbit = keplerian_inspiral(source, start, stop, mldc)
    top = min(harmonics or TRUNCATED_HARMONICS, TRUNCATED_HARMONICS)
    lines = _ellipse(source, orbit, _kepler_strength(orbit), top, _series_radial)
    lines = lines.select(lines.index[np.sign(lines.index[:, 0]) * lines.index[:, 1] == 2])
    return replace(lines, taper=0.0) if mldc else lines


def aak(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """Chua, Moore and Gair (2017): Kerr frequencies at first, extrapolated from there."""
    orbit = mapped_inspiral(source, start, stop)
    return _ellipse(source, orbit, _azimuthal_strength(source, orbit), harmonics)


def aak_whole(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """Kerr frequencies along the whole inspiral: the phases of the NK with the amplitudes of the AAK."""
    orbit = kerr_inspiral(source, start, stop)
    return _ellipse(source, orbit, _azimuthal_strength(source, orbit), harmonics)


def _harmonics_in_time(orbit: Inspiral) -> tuple[Inspiral, Array]:
    """The orbit with a knot wherever the MLDC's number of harmonics changes, and that number between knots."""
    e = orbit.elements(orbit.knots)[:, 1]
    spline = CubicSpline(orbit.knots, 30 * e)
    changes = [spline.solve(n, extrapolate=False) for n in range(5, int(30 * e.max()) + 1)]
    knots = np.concatenate([orbit.knots, *changes])
    knots = np.sort(knots)[np.diff(np.sort(knots), prepend=-np.inf) > 1e-3]
    between = orbit.elements((knots[1:] + knots[:-1]) / 2)[:, 1]
    return replace(orbit, knots=knots), np.array([default_harmonics(value) for value in between])


def _kepler_strength(orbit: Inspiral) -> Array:
    """(2πMν)^(2/3) at the knots."""
    p, e, _ = orbit.elements(orbit.knots).T
    return (1 - e * e) / p


def _azimuthal_strength(source: Source, orbit: Inspiral) -> Array:
    """(M ω)^(2/3) at the knots, for the azimuthal frequency ω."""
    radial, periastron, nodal = orbit.phases(orbit.knots, 1).T * source.M * SOLAR_MASS_SECONDS
    return np.abs(sense(np.cos(source.iota0)) * (radial + periastron) + nodal) ** (2 / 3)


@cache
def _index(harmonics: int) -> Array:
    signed = [n for n in range(-harmonics, harmonics + 1) if n]
    return np.array([(n, l, m) for m in range(3) for l in (-2, 0, 2) for n in signed if m or n > 0])


def bessel_radial(harmonics: int, e: Array) -> Array:
    """Amplitudes by l sgn(n) = −2, 0, 2, then by |n|, then by eccentricity."""
    n = np.arange(1, harmonics + 1)[:, None]
    J = {k: jv(n + k, n * e) for k in range(-2, 3)}
    a = J[-2] - 2 * e * J[-1] + 2 / n * J[0] + 2 * e * J[1] - J[2]
    b = np.sqrt(1 - e * e) * (J[-2] - 2 * J[0] + J[2])
    return np.array([-n * (a - b), 2 * J[0], -n * (a + b)])


@formula
def truncated_radial(e: Any) -> tuple[Any, ...]:
    """The start of the Taylor series of −n(a + b), for n = 1 to 5."""
    e2 = e * e
    return (
        -e * (-3 + 13 / 8 * e2),
        -2 * (2 + e2 * (-5 + 23 / 8 * e2)),
        -3 * e * (3 + e2 * (-57 / 8 + 321 / 64 * e2)),
        -4 * e2 * (4 + e2 * (-10 + 101 / 12 * e2)),
        -5 * e * e2 * (125 / 24 + e2 * (-5375 / 384 + 42125 / 3072 * e2)),
    )


def _series_radial(harmonics: int, e: Array) -> Array:
    """As `bessel_radial`, with only l sgn(n) = 2."""
    return np.array([0, 0, 1])[:, None, None] * np.array(truncated_radial(e)[:harmonics])


@formula
def angular(Y: Any) -> tuple[Any, ...]:
    """How an orbit with cos ι = Y shares its amplitude, by m = 0, 1, 2 and then by l = −2, 0, 2."""
    along, against, tilt = (1 + Y) / 2, (1 - Y) / 2, np.sqrt(np.maximum(1 - Y * Y, 0)) / 2
    return (
        (-1.5 * tilt**2, 3 * tilt**2 - 0.5, -1.5 * tilt**2),
        (-tilt * against, -tilt * Y, tilt * along),
        (against**2, 2 * along * against, along**2),
    )


def _ellipse(
    source: Source,
    orbit: Inspiral,
    strength: Array,
    harmonics: int | None,
    radial: Callable[[int, Array], Array] = bessel_radial,
) -> Lines:
    """The lines of the quadrupole of an ellipse, scaled by `strength` at the orbit's knots."""
    index = _index(harmonics or default_harmonics(source.e0))
    _, e, Y = orbit.elements(orbit.knots).T
    n, l, m = index.T
    values = strength * radial(n.max(), e)[np.sign(n) * l // 2 + 1, np.abs(n) - 1]
    values *= np.array(angular(Y))[m, l // 2 + 1]
    return Lines.along(orbit, source, index, values.T, np.array([source.Phi0, source.gamma0, source.alpha0]))
