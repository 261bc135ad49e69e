"""Inspirals: the slow evolution of an orbit and of its three phases, up to the plunge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import PPoly

from emrilab.constants import Array
from emrilab.kernels import kernel
from emrilab.orbits.deviations import corrections
from emrilab.orbits.fluxes import element_rates
from emrilab.orbits.geodesics import frequencies, geodesic, stability
from emrilab.source import Source

# An inspiral ends this far from the separatrix, in pericentre, since its rates diverge there.
PLUNGE_MARGIN = 0.05

# DOP853 interpolates each step by a polynomial of degree 7, which eight samples recover.
_SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 8))) / 2


@dataclass(frozen=True)
class Inspiral:
    """An orbit as a function of time in seconds.

    elements: p, e and Y
    phases: the advance of Φ, γ and α since t = 0, in radians
    knots: times between which the elements are cubics, to about 1e-8
    plunge: when the orbit ends; infinite if it outlasts the span asked for
    """

    elements: Callable[[Array], Array]
    phases: PPoly
    knots: Array
    plunge: float


@kernel
def kerr_stability(a: float, p: float, e: float, Y: float) -> float:
    return stability(a, p, e, Y)


@kernel
def _kerr_rates(a: float, p: float, e: float, Y: float) -> tuple[float, ...]:
    if stability(a, p, e, Y) <= 0:  # a trial step went too far; NaN makes the integrator shorten it
        return np.nan, np.nan, np.nan, np.nan, np.nan, np.nan
    radial, polar, nodal = frequencies(geodesic(a, p, e, Y))
    p_dot, e_dot, Y_dot = element_rates(a, p, e, Y)
    return p_dot, e_dot, Y_dot, radial, polar - radial, nodal


def kerr_inspiral(source: Source, start: float, stop: float) -> Inspiral:
    """Gair–Glampedakis fluxes and Kerr frequencies, over a span in seconds that holds t = 0."""
    return evolve(source, _kerr_rates, start, stop)


def evolve(
    source: Source,
    model_rates: Callable[..., tuple[float, ...]],
    start: float,
    stop: float,
    clearance: Callable[[float, float], float] | None = None,
) -> Inspiral:
    """Integrate model_rates(a, p, e, Y), in the order and units of `Rates`, and the source's deviations.

    The orbit plunges just short of the Kerr separatrix, or else where clearance(p, e) falls to zero.
    """
    a, unit = source.a, source.radiation_time
    initial = np.array([source.p0, source.e0, np.cos(source.iota0), 0, 0, 0])
    margin = 0 if clearance else min(PLUNGE_MARGIN, kerr_stability(a, *initial[:3]) / 2)

    @np.errstate(invalid="ignore")
    def rates(_: float, y: Array) -> Array:
        p, e, Y = y[0], y[1], y[2]
        return np.add(model_rates(a, p, e, Y), corrections(source, p, e, Y))

    first = rates(0, initial)

    def alive(time: float, y: Array) -> float:
        # Deep in the strong field, fitted and post-Newtonian fluxes can stall before the separatrix.
        shrinking = rates(time, y)[0] / first[0] - 0.01
        room = clearance(y[0], y[1]) if clearance else kerr_stability(a, y[0], y[1], y[2])
        return min(room - margin, shrinking)

    alive.terminal = True  # type: ignore[attr-defined]
    edges, pieces, plunge = [np.zeros(1)], [], np.inf
    for end in (start / unit, stop / unit):
        if end == 0:
            continue
        step = min(abs(end), 0.01 * source.p0 / abs(first[0]))
        run = solve_ivp(
            rates, (0, end), initial, "DOP853", None, True, alive if end > 0 else None,
            rtol=2e-13, atol=2e-14, first_step=step,
        )  # fmt: skip
        if end > 0 and run.status != 0:
            plunge = run.t[-1] * unit
        t = np.sort(run.t)
        samples = run.sol((t[:-1, None] + np.diff(t)[:, None] * _SAMPLES).ravel()).reshape(6, -1, 8)
        origin = samples[:, :, :1]
        # Solved, not multiplied by an inverse, whose rounding the AAK would extrapolate over years.
        powers = np.linalg.solve(np.vander(_SAMPLES), (samples - origin)[..., None])[..., 0]
        powers /= (np.diff(t)[:, None] * unit) ** np.arange(7, -1, -1)
        powers[:, :, -1:] = origin
        pieces.append(powers.T)
        edges.append(t * unit)
    t, powers = np.unique(np.concatenate(edges)), np.concatenate(pieces, axis=1)
    quarters = np.interp(np.arange(4 * len(t) - 3) / 4, np.arange(len(t)), t)
    return Inspiral(
        PPoly(powers[..., :3], t), PPoly(powers[..., 3:] / source.mass_ratio, t), quarters, plunge
    )
