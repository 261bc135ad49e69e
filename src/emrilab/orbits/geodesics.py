"""Bound Kerr geodesics, in units G = c = M = 1 and per unit mass of the small body.

Orbits are labelled by the spin a, the semi-latus rectum p, the eccentricity e and Y = cos ι =
L_z/√(L_z² + Q). This Y is not the cos I = sgn(L_z) sin θ_min that some other programs take.
"""

from typing import NamedTuple

import numpy as np

from emrilab.kernels import formula
from emrilab.source import Source
from emrilab.validation import InputError


class Geodesic(NamedTuple):
    """The label of an orbit, its constants of motion, and the roots of its potentials."""

    a: float
    p: float
    e: float
    Y: float
    E: float
    binding: float  # 1 − E²
    L: float  # √(L_z² + Q)
    Lz: float
    Q: float
    r3: float
    r4: float
    beta: float  # a²(1 − E²)
    Z: float  # β times the larger root in z = cos²θ
    z_minus: float  # the largest cos²θ reached


@formula
def energy_and_momentum(a: float, p: float, e: float, Y: float) -> tuple[float, float, float]:
    """E, 1 − E² and L, from f E² − 2g E L − h L² = 1 at both turning points."""
    r1, r2 = p / (1 + e), p / (1 - e)
    P1, P2 = r1 * (r1 * r1 - 2 * r1 + a * a), r2 * (r2 * r2 - 2 * r2 + a * a)  # rΔ
    # Differences between the turning points are divided by r₂ − r₁ by hand, so e = 0 is no special case.
    dP = r1 * r1 + r1 * r2 + r2 * r2 - 2 * (r1 + r2) + a * a
    df = 2 * ((r2 * r2 + a * a) * dP - (r1 + r2) * P2) / (P1 * P2)
    dg = 2 * a * Y * dP / (P1 * P2)
    dh = (r1 + r2) / (r1 * r2) ** 2 - (a * Y) ** 2 * (r1 * dP + P2) / (r1 * P1 * r2 * P2)
    ratio = df / (dg + np.sqrt(dg * dg + df * dh))
    f_less_one = 2 * (r2 * r2 + a * a) / P2
    g = 2 * a * Y / P2
    h = 1 / (r2 * r2) - (a * Y) ** 2 / (r2 * P2)
    excess = f_less_one - 2 * g * ratio - h * ratio * ratio  # E⁻² − 1
    E = 1 / np.sqrt(1 + excess)
    return E, excess * E * E, ratio * E


@formula
def geodesic(a: float, p: float, e: float, Y: float) -> Geodesic:
    """The orbit with this label. Its arguments may be arrays."""
    E, binding, L = energy_and_momentum(a, p, e, Y)
    Q = L * L * (1 - Y * Y)
    product = a * a * Q * (1 - e * e) / (binding * p * p)
    # From the linear term of R(r). The cubic term gives the same with a cancellation, and the AAK
    # magnifies rounding errors ten billion times over five years.
    half_sum = ((a * E - L * Y) ** 2 + Q) * (1 - e * e) / (binding * p * p) - product / p
    r3 = half_sum + np.sqrt(half_sum * half_sum - product)
    beta = a * a * binding
    Z = (L * L + beta + np.sqrt((L * L + beta) ** 2 - 4 * beta * Q)) / 2
    return Geodesic(a, p, e, Y, E, binding, L, L * Y, Q, r3, product / r3, beta, Z, Q / Z)


@formula
def stability(a: float, p: float, e: float, Y: float) -> float:
    """How far the pericentre lies above the next radial root: zero on the separatrix, negative inside."""
    pericentre = p / (1 + e)
    if not (abs(e) < 1 and pericentre > 1 + np.sqrt(1 - a * a)):
        return -1.0
    orbit = geodesic(a, p, e, Y)
    return pericentre - orbit.r3 if orbit.E < 1 and orbit.r3 > 0 else -1.0


@np.errstate(all="ignore")
def separatrix(a: float, e: float, Y: float) -> float:
    """The smallest p of a stable orbit."""
    inside, outside = np.float64(1), np.float64(12)
    for _ in range(50):
        p = (inside + outside) / 2
        inside, outside = (inside, p) if stability(a, p, e, Y) > 0 else (p, outside)
    return float(outside)


@np.errstate(all="ignore")
def require_stable(source: Source) -> None:
    """Refuse a source that starts on or inside the separatrix."""
    Y = np.cos(source.iota0)
    if not stability(source.a, np.float64(source.p0), source.e0, Y) > 1e-3:
        raise InputError(
            f"p0 = {source.p0:g} is on or inside the separatrix, {separatrix(source.a, source.e0, Y):.5g} "
            f"for a = {source.a:g}, e0 = {source.e0:g}, iota0 = {source.iota0:g}: there is no stable orbit"
        )


@formula
def sense(Y: float) -> float:
    """+1 for prograde and polar orbits, −1 for retrograde ones."""
    return 2.0 * (Y >= 0) - 1


@formula
def radial_motion(g: Geodesic, cos_psi: float) -> tuple[float, float, float]:
    """dψ, and the radial parts of dt and dφ, per unit Mino time, at r = p/(1 + e cos ψ)."""
    w = 1 + g.e * cos_psi
    r = g.p / w
    delta = r * r - 2 * r + g.a * g.a
    psi_rate = np.sqrt(g.binding * (g.p - g.r3 * w) * (g.p - g.r4 * w) / (1 - g.e * g.e))
    t_rate = g.E * ((r * r + g.a * g.a) ** 2 / delta - g.a * g.a) - 2 * g.a * r * g.Lz / delta
    return psi_rate, t_rate, g.a * (2 * g.E * r - g.a * g.Lz) / delta


@formula
def polar_motion(g: Geodesic, cos_chi: float) -> tuple[float, float, float]:
    """dχ, and the polar parts of dt and of the node's azimuth, per unit Mino time, at cos θ = √z₋ cos χ.

    The node's azimuth is φ less the angle that a great circle sweeps with χ. Unlike φ, it moves
    smoothly on orbits that pass over the pole.
    """
    z = g.z_minus * cos_chi * cos_chi
    chi_rate, at_pole = np.sqrt(g.Z - g.beta * z), np.sqrt(g.Z - g.beta)
    return chi_rate, g.a * g.a * g.E * z, -g.Lz * g.beta / (at_pole * (at_pole + chi_rate))


@formula
def frequencies(g: Geodesic) -> tuple[float, float, float]:
    """Ω_r, Ω_θ and the nodal rate Ω_φ − sgn(Y) Ω_θ, in radians per M of coordinate time."""
    # The midpoint rule converges exponentially, at a rate set by the singularity nearest to the
    # real axis: the third root near the separatrix, or r = ∞ at high eccentricity.
    nearest = min(g.p / g.r3 - 1, 1.0) / (g.e + 1e-9)
    n = int(min(8 + 18 / np.arccosh(max(nearest, 1.00001)), 4096))
    radial = t_radial = node_radial = 0.0
    for i in range(n):
        psi_rate, t_rate, node_rate = radial_motion(g, np.cos(np.pi * (i + 0.5) / n))
        radial += 1 / psi_rate
        t_radial += t_rate / psi_rate
        node_radial += node_rate / psi_rate
    polar = t_polar = node_polar = 0.0
    for i in range(6):
        chi_rate, t_rate, node_rate = polar_motion(g, np.cos(np.pi * (i + 0.5) / 12))
        polar += 1 / chi_rate
        t_polar += t_rate / chi_rate
        node_polar += node_rate / chi_rate
    gamma = t_radial / radial + t_polar / polar
    return n / radial / gamma, 6 / polar / gamma, (node_radial / radial + node_polar / polar) / gamma
