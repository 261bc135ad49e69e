"""The post-Newtonian inspiral of the analytic kludge, after Barack and Cutler (2004)."""

import numpy as np

from emrilab.kernels import formula, kernel
from emrilab.orbits.inspiral import Inspiral, evolve
from emrilab.source import Source
from emrilab.validation import InputError


@formula
def rates(a: float, p: float, e: float, Y: float) -> tuple[float, ...]:
    """The rates of p, e, Y, Φ, γ and α, in the units of `Rates`."""
    e2, sigma = e * e, 1 - e * e
    u = 1 / p  # x^(2/3)/(1 − e²), by Kepler's law, with x = 2πMν
    u32, sigma32 = u * np.sqrt(u), sigma * np.sqrt(sigma)
    x, spin, drift = sigma32 * u32, a * Y * u32, u**4 * np.sqrt(sigma)
    ln_x_dot = (96 / 5 * drift) * (
        (96 + 292 * e2 + 37 * e2**2) * (1 / 96)
        + u * (20368 - 61464 * e2 - 163170 * e2**2 - 13147 * e2**3) * (1 / 5376)
        - spin * (1168 + 9688 * e2 + 6286 * e2**2 + 195 * e2**3) * (1 / 192)
    )
    e_dot_per_sigma = (e * drift) * (
        -(304 + 121 * e2) * (1 / 15)
        - u * (70648 - 231960 * e2 - 56101 * e2**2) * (1 / 840)
        + spin * (8184 + 10064 * e2 + 789 * e2**2) * (1 / 30)
    )
    alpha_dot = 2 * a * x * u32
    gamma_dot = 3 * x * u * (1 + u * (26 - 15 * e2) / 4) - 3 * Y * alpha_dot
    p_dot = -p * (2 * e * e_dot_per_sigma + 2 / 3 * ln_x_dot)
    return p_dot, sigma * e_dot_per_sigma, 0.0, x, gamma_dot, alpha_dot


@kernel
def _compiled_rates(a: float, p: float, e: float, Y: float) -> tuple[float, ...]:
    return rates(a, p, e, Y)


@formula
def orbit_with_rates(periastron: float, nodal: float, e: float, Y: float) -> tuple[float, float, float]:
    """The a and p at which γ and α advance at these multiples of dΦ/dt, and ∂ periastron/∂ ln(1/p) there."""
    advance, second_order = periastron / 3 + Y * nodal, (26 - 15 * e * e) / 4
    u = 2 * advance / (1 + np.sqrt(1 + 4 * second_order * advance))
    return nodal / (2 * u * np.sqrt(u)), 1 / u, 3 * u * (1 + 2 * second_order * u)


@formula
def schwarzschild_clearance(p: float, e: float) -> float:
    """How far p lies above the MLDC's plunge, which ignores the spin."""
    return p - 6 - 2 * e


def keplerian_inspiral(source: Source, start: float, stop: float, mldc: bool = False) -> Inspiral:
    """A precessing Kepler ellipse that shrinks, over a span in seconds that holds t = 0.

    With `mldc` it ends at the Schwarzschild separatrix.
    """
    if not mldc:
        return evolve(source, _compiled_rates, start, stop)
    if schwarzschild_clearance(source.p0, source.e0) <= 0:
        raise InputError(
            f"p0 = {source.p0:g} (nu0 = {source.nu0:.6g} Hz) is past the MLDC's plunge, "
            f"the separatrix p = 6 + 2e = {6 + 2 * source.e0:g}"
        )
    return evolve(source, _compiled_rates, start, stop, schwarzschild_clearance)
