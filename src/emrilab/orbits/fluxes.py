"""Radiation reaction on a Kerr geodesic, after Gair and Glampedakis (2006).

A dot is d/dt with t in units of M²/μ. The fitted polynomials A, B and C are in flux_fit.csv.
"""

from pathlib import Path

import numpy as np

from emrilab.constants import Array
from emrilab.kernels import formula
from emrilab.orbits.geodesics import Geodesic, energy_and_momentum, geodesic


def read_series(file: str, names: tuple[str, ...]) -> tuple[Array, Array]:
    """A table of monomials beside this module: (series number and powers, coefficients)."""
    rows = np.loadtxt(Path(__file__).with_name(file), delimiter=",", skiprows=1, converters={0: names.index})
    return rows[:, :-1].astype(np.int64), rows[:, -1].copy()


_POWERS, _COEFFICIENTS = read_series("flux_fit.csv", ("A", "B", "C"))

# ė is a difference of terms that agree to order e. Below this, ė/e is constant to 1e-8.
_SMALL_ECCENTRICITY = 1e-4


@formula
def _potential_rate(a: float, r: float, E: float, Lz: float, Edot: float, Lzdot: float, Qdot: float) -> float:
    """How fast the radial potential R(r) changes as the constants do."""
    by_E = 2 * E * r**4 + 2 * a * a * E * r * r + 4 * a * (a * E - Lz) * r
    by_Lz = -2 * Lz * r * r - 4 * (a * E - Lz) * r
    return by_E * Edot + by_Lz * Lzdot - (r * r - 2 * r + a * a) * Qdot


@formula
def fluxes(g: Geodesic) -> tuple[float, float, float]:
    """Ė, L̇_z and Q̇."""
    a, Y, e2, u = g.a, g.Y, g.e * g.e, 1 / np.sqrt(g.p)
    fits = np.zeros(3)
    for i in range(len(_COEFFICIENTS)):
        fits[_POWERS[i, 0]] += _COEFFICIENTS[i] * a ** _POWERS[i, 1] * Y ** _POWERS[i, 2] * u ** _POWERS[i, 3]
    A, B, C = fits[0], fits[1], fits[2]

    P0 = (
        1
        - 1247 / 336 * u**2
        + (4 * np.pi - 61 / 8 * a * Y) * u**3
        + (-44711 / 9072 + a * a * (45 / 8 * Y * Y - 57 / 16)) * u**4
        + B * u**5
    )
    l0 = Y * P0 + 61 / 24 * a * u**3 + A * u**5
    q0 = P0 - a * a * C * u**4
    Pe = e2 * (
        7 / 8
        - 425 / 336 * u**2
        + (97 * np.pi / 8 - a * Y * (91 / 4 + 461 / 64 * e2)) * u**3
        + (95 / 16 * a * a - 302893 / 6048) * u**4
    )
    Ge = e2 * (
        73 / 24
        + 37 / 96 * e2
        - 9181 / 672 * u**2
        + (1375 * np.pi / 48 - a * Y * (823 / 24 + 949 / 32 * e2 + 491 / 192 * e2 * e2)) * u**3
        + (359 / 32 * a * a - 172157 / 2592) * u**4
    )

    # The circular part of Ė is whatever keeps a circular orbit circular.
    scale = -32 / 5 * u**7
    E_c, _, L_c = energy_and_momentum(a, g.p, 0.0, Y)
    drift = _potential_rate(a, g.p, E_c, L_c * Y, 0.0, scale * l0, 2 * scale * L_c * (1 - Y * Y) * q0)
    Edot_c = -drift / _potential_rate(a, g.p, E_c, L_c * Y, 1.0, 0.0, 0.0)

    eccentric = (1 - e2) ** 1.5
    return (
        eccentric * (Edot_c + scale * u**3 * Ge),
        eccentric * scale * (l0 + Y * Pe + a * e2 * (63 / 8 + 95 / 64 * e2) * u**3),
        eccentric * scale * 2 * g.L * (1 - Y * Y) * (q0 + Pe),
    )


@formula
def element_rates(a: float, p: float, eccentricity: float, Y: float) -> tuple[float, float, float]:
    """ṗ, ė and Ẏ, from the motion of the two turning points."""
    e = max(eccentricity, _SMALL_ECCENTRICITY)
    g = geodesic(a, p, e, Y)
    Edot, Lzdot, Qdot = fluxes(g)
    r_p, r_a = p / (1 + e), p / (1 - e)
    slope = g.binding * 2 * p * e / (1 - e * e)
    r_p_dot = -_potential_rate(a, r_p, g.E, g.Lz, Edot, Lzdot, Qdot) / (slope * (r_p - g.r3) * (r_p - g.r4))
    r_a_dot = _potential_rate(a, r_a, g.E, g.Lz, Edot, Lzdot, Qdot) / (slope * (r_a - g.r3) * (r_a - g.r4))
    return (
        ((1 + e) ** 2 * r_p_dot + (1 - e) ** 2 * r_a_dot) / 2,
        (1 - e * e) * ((1 - e) * r_a_dot - (1 + e) * r_p_dot) / (2 * p) * (eccentricity / e),
        (1 - Y * Y) * Lzdot / g.L - Y * Qdot / (2 * g.L * g.L),
    )
