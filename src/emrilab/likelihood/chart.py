"""Coordinates for a few weeks of an EMRI, in which its 14-parameter posterior is nearly one round peak.

Everything is given at the middle of the data, as the detector sees it:

    ANCHOR, LABEL   the frequency of one bright line, and which line (n, m′) that is
    RADIAL, NODAL   ν and the rate of α; with the anchor, e and cos λ they fix M and the spin
    E, Y, MU        eccentricity, cos λ and μ
    HEIGHT, AZIMUTH the sky in the detector's frame, folded into one eighth; IMAGE says which eighth
    VIEW, TWIST     the spin: cosine of its angle to the line of sight, and its turn about that line
    ALPHA           α, counted from the line of sight
    PHI, GAMMA      Φ and 2γ, as offsets from the values that fit the data best at the other coordinates
    LOUDNESS        ln SNR

Each is scaled to the unit interval. The last three are shifts of Φ, γ and ln D, which keep volumes.
"""

from typing import Any

import numpy as np

from emrilab.constants import SOLAR_MASS_SECONDS, Array
from emrilab.detectors.constellation import Constellation
from emrilab.detectors.low_frequency import rigid_positions
from emrilab.kernels import formula, kernel, vector_kernel
from emrilab.likelihood.population import Population
from emrilab.orbits.keplerian import orbit_with_rates, rates, schwarzschild_clearance
from emrilab.waveforms.lines import spherical_axes

ANCHOR, RADIAL, NODAL, E, Y, MU, HEIGHT, AZIMUTH, VIEW, TWIST, ALPHA, PHI, GAMMA, LOUDNESS, IMAGE, LABEL = (
    range(16)
)
COORDINATES, DISCRETE = 16, 2
PERIODIC = np.isin(np.arange(COORDINATES), (AZIMUTH, TWIST, ALPHA, PHI, GAMMA))
LINES = np.array([(n, m) for n in range(1, 6) for m in range(-2, 3)])  # by label; the phase is nΦ + 2γ + m′α
LN_SNR = (-14.0, 14.0)  # the ends of LOUDNESS

# A point in physical terms. `path` holds cubics in s, which runs from −1 to 1 over the data, for Φ, γ
# and α in turns, for e, and for (2πMν)^(2/3); t = 0 is at s = `start`. `axes` holds the line of sight
# and two transverse axes, the first pointing away from the spin. Fitting the data fills the last five.
_NUMBERS = ("ln_prior", "M", "mu", "a", "Y", "facing", "start", "Phi", "gamma", "distance", "snr", "ln_l")
STATE = np.dtype([(name, float) for name in _NUMBERS] + [("axes", float, (3, 3)), ("path", float, (5, 4))])


class Comb:
    """What the charts of short and long data share: three frequencies in units of `top`, in Hz, and a label."""

    top: float

    def frequencies(self, u: Array) -> Array:
        """The frequencies of all the lines in Hz, by point and label."""
        steps = LINES - LINES[label_of(u)][:, None]
        return self.top * (u[:, ANCHOR, None] + (steps * u[:, None, [RADIAL, NODAL]]).sum(axis=-1))


class Chart(Comb):
    """The coordinates for `duration` seconds of data. The three frequencies are in units of `top`, in Hz."""

    def __init__(self, population: Population, constellation: Constellation, duration: float) -> None:
        self.population, self.half = population, duration / 2
        self.top = 8.5 * population.fastest  # above every line that matters
        self.reach = 3 / duration
        corners = rigid_positions(constellation, self.half + np.array([0.0, -1, 1]))
        centres = corners.mean(axis=1)
        first, second = corners[0, :2] - centres[0]
        x, z = (v / np.linalg.norm(v) for v in (first, np.cross(first, second)))
        # The detector's axes, then its position and velocity.
        self.frame = np.array([x, np.cross(z, x), z, centres[0], (centres[2] - centres[1]) / 2])

    def place(self, u: Array, anchor: float = np.nan) -> Array:
        """The STATE of each point. Outside the prior, ln_prior and ln_l are −∞ and the rest is undefined.

        Given an `anchor` in Hz, the prior is cut to sources whose anchor lies within `reach` of it.
        """
        p, states = self.population, np.empty(len(u), STATE)
        bounds = np.array([p.M, p.mu, p.a, p.e0, p.nu0, (anchor, self.reach)])
        _place(np.ascontiguousarray(u), bounds, self.top, self.half, self.frame, states)
        return states

    def reanchor(self, u: Array, anchor: float) -> Array:
        """The same points, each anchored on its line that lies nearest to this frequency."""
        f, moved = self.frequencies(u), u.copy()
        label = np.abs(f - anchor).argmin(axis=1)
        moved[:, ANCHOR], moved[:, LABEL] = f[np.arange(len(u)), label] / self.top, (label + 0.5) / len(LINES)
        return moved


def antipode(u: Array) -> Array:
    """The same points seen from the opposite side of the sky, which in the LFA changes only the Doppler shift."""
    opposite = u.copy()
    opposite[:, IMAGE] = (((8 * u[:, IMAGE]).astype(int) ^ 0b110) + 0.5) / 8
    return opposite


def at_peak(u: Array, peaks: Array, distances: tuple[float, float]) -> Array:
    """The points with the phases and loudness of their best-fitting states, just inside these distances."""
    unit, moved = peaks["snr"] * peaks["distance"], u.copy()
    snr = np.clip(peaks["snr"], unit / (distances[1] * (1 - 1e-9)), unit / (distances[0] * (1 + 1e-9)))
    moved[:, [PHI, GAMMA]], moved[:, LOUDNESS] = 0.5, (np.log(snr) - LN_SNR[0]) / np.ptp(LN_SNR)
    return moved


def label_of(u: Array) -> Array:
    return (u[:, LABEL] * len(LINES)).astype(int)


@formula
def cubic(c: Any, s: Any) -> Any:
    return c[0] + s * (c[1] + s * (c[2] + s * c[3]))


@formula
def _drift(a: float, p: float, e: float, Y: float, step: float) -> tuple[float, float]:
    """p and e after one Runge–Kutta step, in units of M²/μ."""
    dp = de = p_sum = e_sum = 0.0
    for reach, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
        dp, de = rates(a, p + reach * step * dp, e + reach * step * de, Y)[:2]
        p_sum, e_sum = p_sum + weight * dp, e_sum + weight * de
    return p + step / 6 * p_sum, e + step / 6 * e_sum


@formula
def _orient(u: Array, frame: Array, state: Any) -> None:
    """Unfold the angles. The mirror image in the detector's plane turns the spin and α round as well."""
    image = int(8 * u[IMAGE])
    side = 1.0 - 2 * (image // 4)
    cos, sin = side * u[HEIGHT], np.sqrt(1 - u[HEIGHT] ** 2)
    azimuth, twist = np.pi / 2 * (u[AZIMUTH] + image % 4), np.pi / 2 * side * u[TWIST]
    cos_azimuth, sin_azimuth, cos_twist, sin_twist = (
        np.cos(azimuth),
        np.sin(azimuth),
        np.cos(twist),
        np.sin(twist),
    )
    for i in range(3):
        outward = cos_azimuth * frame[0, i] + sin_azimuth * frame[1, i]
        down, along = cos * outward - sin * frame[2, i], cos_azimuth * frame[1, i] - sin_azimuth * frame[0, i]
        state.axes[0, i] = sin * outward + cos * frame[2, i]
        state.axes[1, i] = cos_twist * down + sin_twist * along
        state.axes[2, i] = cos_twist * along - sin_twist * down
    state.facing = side * (2 * u[VIEW] - 1)
    state.path[2, 0] = u[ALPHA] + (1 - side) / 4


@formula
def along_sight(state: Any, vector: Array) -> float:
    return state.axes[0, 0] * vector[0] + state.axes[0, 1] * vector[1] + state.axes[0, 2] * vector[2]


@vector_kernel
def _place(points: Array, bounds: Array, top: float, half: float, frame: Array, states: Array) -> None:
    samples = np.empty((3, 5))
    for k in range(len(points)):
        u, state = points[k], states[k]
        state.ln_prior = state.ln_l = -np.inf
        n, m = LINES[min(int(u[LABEL] * len(LINES)), len(LINES) - 1)]
        # Within half the spacing of the lines, so that no source is counted under two labels.
        if abs(u[ANCHOR] * top - bounds[5, 0]) > min(bounds[5, 1], u[NODAL] * top / 2):
            continue
        e, cos_iota, nodal = u[E], 2 * u[Y] - 1, u[NODAL] / u[RADIAL]
        a, p, stiffness = orbit_with_rates((u[ANCHOR] / u[RADIAL] - n - m * nodal) / 2, nodal, e, cos_iota)
        if not (bounds[2, 0] <= a <= bounds[2, 1] and schwarzschild_clearance(p, e) > 0 and e < 1):
            continue
        _orient(u, frame, state)
        nu, strength = u[RADIAL] * top / (1 + along_sight(state, frame[4])), (1 - e * e) / p
        seconds = strength * np.sqrt(strength) / (2 * np.pi * nu)  # M
        M, mu = seconds / SOLAR_MASS_SECONDS, bounds[1, 0] + u[MU] * (bounds[1, 1] - bounds[1, 0])
        if not bounds[0, 0] <= M <= bounds[0, 1]:
            continue

        p_then, e_then = p, e
        for j in range(3):  # the start, the middle and the end
            p_then, e_then = (
                (p, e) if j == 1 else _drift(a, p, e, cos_iota, (j - 1) * half * mu / (M * seconds))
            )
            turning = rates(a, p_then, e_then, cos_iota)
            for i in range(3):
                samples[j, i] = turning[3 + i] * half / (2 * np.pi * seconds)
            samples[j, 3], samples[j, 4] = e_then, (1 - e_then**2) / p_then
        path = state.path
        for i in range(5):  # a parabola through the three samples; a phase is the integral of one
            middle, slope = samples[1, i], (samples[2, i] - samples[0, i]) / 2
            bend = samples[2, i] - middle - slope
            if i < 3:
                path[i, 1], path[i, 2], path[i, 3] = middle, slope / 2, bend / 3
            else:
                path[i, 0], path[i, 1], path[i, 2], path[i, 3] = middle, slope, bend, 0.0
        path[0, 0] = path[1, 0] = 0.0
        state.start = -1 - along_sight(state, frame[3]) / half
        e0, earlier = cubic(path[3], state.start), np.sqrt(cubic(path[4], state.start) / strength) ** 3
        inside = bounds[3, 0] <= e0 <= bounds[3, 1] and bounds[4, 0] <= nu * earlier <= bounds[4, 1]
        if inside and schwarzschild_clearance(p_then, e_then) > 0:
            state.M, state.mu, state.a, state.Y = M, mu, a, cos_iota
            # |∂(M, a)/∂(anchor, nodal rate)|, times ∂(ν₀, e₀)/∂(ν, e) at leading order, where dν/dt ∝ ν^(11/3).
            state.ln_prior = np.log(M * a / (stiffness * nodal * nu * nu) * e0 / e) + 11 / 3 * (earlier - 1)


def parameters(states: Array, rng: np.random.Generator, by_quarters: bool = True) -> dict[str, Array]:
    """Fitted states as the fields of `Source`, each at a random one of its eight exact copies.

    A quarter turn of the source about the line of sight changes the sign of the wave, and so does γ → γ + π/2.
    That holds only for the lines with 2γ: without `by_quarters` there are four copies, half turns apart.
    """
    quarters, halves = rng.integers(4, size=len(states)), rng.integers(2, size=len(states))
    quarters -= 0 if by_quarters else quarters % 2
    sight, away, across = np.moveaxis(states["axes"], 1, 0)
    turned = (away + 1j * across) * (1j**quarters)[:, None]
    view = states["facing"][:, None]
    spin = view * sight - np.sqrt(1 - view**2) * turned.real
    (theta_S, phi_S), (theta_K, phi_K) = (
        (np.arccos(np.clip(v[:, 2], -1, 1)), np.arctan2(v[:, 1], v[:, 0]) % (2 * np.pi))
        for v in (sight, spin)
    )
    # `Lines.projection` counts α from the spin's φ̂, and the path counts it from the line of sight.
    outward = view * turned.real + np.sqrt(1 - view**2) * sight
    _, down, along = np.einsum("ijk,kj->ik", spherical_axes(theta_K, phi_K), outward)
    Phi, gamma, alpha, e0, strength = cubic(states["path"].T, states["start"])
    return {
        "M": states["M"],
        "mu": states["mu"],
        "a": states["a"],
        "p0": (1 - e0**2) / strength,
        "e0": e0,
        "iota0": np.arccos(states["Y"]),
        "gamma0": (gamma + states["gamma"] + quarters / 4 + halves / 2) % 1 * 2 * np.pi,
        "Phi0": (Phi + states["Phi"]) % 1 * 2 * np.pi,
        "alpha0": (2 * np.pi * alpha + np.arctan2(-down, along)) % (2 * np.pi),
        "theta_S": theta_S,
        "phi_S": phi_S,
        "theta_K": theta_K,
        "phi_K": phi_K,
        "distance": states["distance"],
    }


def jump(u: Array, rng: np.random.Generator) -> Array:
    """Symmetric proposals between the modes that a short stretch of data can hardly tell apart."""
    new = u.copy()
    _jump(new, rng.random((len(u), 4)))
    return new


@kernel
def _jump(points: Array, dice: Array) -> None:
    for k in range(len(points)):
        u, kind, one, two, three = points[k], dice[k, 0], dice[k, 1], dice[k, 2], dice[k, 3]
        if kind < 0.65:  # quarter turns about the detector's normal, and the reflection in its plane
            u[IMAGE] = one
            if kind > 0.5:  # the same for a source near that plane, where folding the sky leaves two modes
                u[VIEW], u[TWIST], u[ALPHA] = 1 - u[VIEW], 1 - u[TWIST], (u[ALPHA] + 0.5) % 1
        elif kind < 0.75:  # λ and the spin's angle to the line of sight shape a harmonic's five lines alike
            u[Y], u[VIEW] = (u[VIEW], u[Y]) if one < 0.5 else (1 - u[VIEW], 1 - u[Y])
            u[ALPHA] = (u[ALPHA] + 0.5 * (two < 0.5)) % 1
        elif kind < 0.85:  # faint side lines leave their spacing in doubt
            u[NODAL], u[ALPHA] = u[NODAL] + 0.015 * u[RADIAL] * (one - 0.5), two
        else:  # another m′ for the anchor, which needs other angles
            u[LABEL] += (1 if one < 0.5 else -1) / len(LINES)
            u[Y], u[VIEW] = u[Y] + 0.6 * (two - 0.5), u[VIEW] + 0.6 * (three - 0.5)
