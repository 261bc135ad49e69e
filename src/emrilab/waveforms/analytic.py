"""The analytic kludges: the Peters–Mathews harmonics of a Kepler ellipse, along three inspirals."""

from functools import cache

import numpy as np
from scipy.special import jv

from emrilab.constants import SOLAR_MASS_SECONDS, Array
from emrilab.orbits.geodesics import sense
from emrilab.orbits.inspiral import Inspiral, kerr_inspiral
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.orbits.mapped import mapped_inspiral
from emrilab.source import Source
from emrilab.waveforms.lines import Lines


def default_harmonics(e0: float) -> int:
    """The highest harmonic of the mean anomaly, by the rule of the EMRI Kludge Suite."""
    return max(4, int(30 * e0))


def ak(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """Barack and Cutler (2004). Its frequencies are Kepler's, so it does not overlap the other models."""
    orbit = keplerian_inspiral(source, start, stop)
    p, e, _ = orbit.elements(orbit.knots).T
    return _ellipse(source, orbit, (1 - e * e) / p, harmonics)


def aak(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """Chua, Moore and Gair (2017): Kerr frequencies at first, extrapolated from there."""
    orbit = mapped_inspiral(source, start, stop)
    return _ellipse(source, orbit, _azimuthal_strength(source, orbit), harmonics)


def aak_whole(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """Kerr frequencies along the whole inspiral: the phases of the NK with the amplitudes of the AAK."""
    orbit = kerr_inspiral(source, start, stop)
    return _ellipse(source, orbit, _azimuthal_strength(source, orbit), harmonics)


def _azimuthal_strength(source: Source, orbit: Inspiral) -> Array:
    """(M ω)^(2/3) at the knots, for the azimuthal frequency ω."""
    radial, periastron, nodal = orbit.phases(orbit.knots, 1).T * source.M * SOLAR_MASS_SECONDS
    return np.abs(sense(np.cos(source.iota0)) * (radial + periastron) + nodal) ** (2 / 3)


@cache
def _index(harmonics: int) -> Array:
    signed = [n for n in range(-harmonics, harmonics + 1) if n]
    return np.array([(n, l, m) for m in range(3) for l in (-2, 0, 2) for n in signed if m or n > 0])


def _ellipse(source: Source, orbit: Inspiral, strength: Array, harmonics: int | None) -> Lines:
    """The lines of the quadrupole of an ellipse, scaled by `strength` at the orbit's knots."""
    index = _index(harmonics or default_harmonics(source.e0))
    _, e, Y = orbit.elements(orbit.knots).T

    n = np.arange(1, index[:, 0].max() + 1)[:, None]
    J = {k: jv(n + k, n * e) for k in range(-2, 3)}
    a = J[-2] - 2 * e * J[-1] + 2 / n * J[0] + 2 * e * J[1] - J[2]
    b = np.sqrt(1 - e * e) * (J[-2] - 2 * J[0] + J[2])
    radial = np.array([-n * (a - b), 2 * J[0], -n * (a + b)])  # for l sgn(n) = −2, 0, 2

    sin_iota = np.sqrt(np.maximum(1 - Y * Y, 0))
    along, against, tilt = (1 + Y) / 2, (1 - Y) / 2, sin_iota / 2
    angular = np.array(  # by m, then l
        [
            [-1.5 * tilt**2, 3 * tilt**2 - 0.5, -1.5 * tilt**2],
            [-tilt * against, -tilt * Y, tilt * along],
            [against**2, 2 * along * against, along**2],
        ]
    )
    n, l, m = index.T
    values = strength * radial[np.sign(n) * l // 2 + 1, np.abs(n) - 1] * angular[m, l // 2 + 1]
    return Lines.along(orbit, source, index, values.T, np.array([source.Phi0, source.gamma0, source.alpha0]))
