"""Coordinates for months or years of an EMRI, and its orbit from the start of the data to the plunge.

They are those of `chart`, given at the Sun at a time EPOCH while the source lives, with these changes:

    CLEARANCE       p − 6 − 2e, which with e and the three frequencies fixes M, the spin and cos λ
    DRIFT           the rate of the anchor's frequency, which fixes μ
    HEIGHT, AZIMUTH the whole sky, in ecliptic axes
    TWIST           half a turn, since the step at the plunge tells its two quarters apart

A search may stray a little outside the prior, at a cost: an orbit's `excess` says how far it has.
"""

from typing import Any

import numpy as np

from emrilab.constants import SOLAR_MASS_SECONDS, Array
from emrilab.kernels import formula, kernel
from emrilab.likelihood import chart
from emrilab.likelihood.chart import (
    ALPHA,
    ANCHOR,
    AZIMUTH,
    HEIGHT,
    LABEL,
    LINES,
    NODAL,
    RADIAL,
    TWIST,
    VIEW,
    E,
    cubic,
)
from emrilab.likelihood.population import Plunging
from emrilab.orbits.keplerian import rates, schwarzschild_clearance
from emrilab.source import kepler_frequency
from emrilab.threads import share
from emrilab.waveforms.analytic import default_harmonics

CLEARANCE, DRIFT, EPOCH = chart.Y, chart.MU, chart.IMAGE
ORBITAL, INTRINSIC = 6, 8  # how many of the first coordinates fix the orbit, and that and the sky
ROUGH, FINE = 0.15, 0.005  # steps over the time to coalescence; FINE places the plunge to 0.01 s
_WIDEST, _DRIFT_SECONDS = 20.0, 1e6  # the units of CLEARANCE, and of DRIFT after `top`
_PIECES, _STRAY = 4096, 3.0

# A piece holds cubics in t − origin, up to its `end`, for Φ, γ and α in turns since the epoch, e and p.
# `place` is where M, μ, a, cos λ, e at the plunge and its time lie in their priors, from 0 to 1.
ORBIT = np.dtype(
    [("first", int), ("last", int), ("plunge", float), ("excess", float), ("place", float, 6)]
    + [(name, float, 5) for name in ("now", "slope", "step")]
    + [("origin", float, _PIECES), ("end", float, _PIECES), ("cubics", float, (_PIECES, 5, 4))]
)


def scratch(*others: np.dtype) -> tuple[Any, ...]:
    """A STATE, an ORBIT and other records for a kernel to work in: it would free any that it made itself."""
    return tuple(np.empty(1, dtype)[0] for dtype in (chart.STATE, ORBIT, *others))


class LongChart(chart.Comb):
    """The coordinates for `duration` seconds of data. Frequencies are in units of `top`, in Hz."""

    def __init__(self, population: Plunging, duration: float) -> None:
        self.population, self.duration = population, duration
        p, e = population, population.e_plunge[0]
        # Above every line: at the plunge, 2γ and 2α add less than five harmonics.
        self.top = (max(default_harmonics(p.e_plunge[1]), 7) + 5) * kepler_frequency(p.M[0], 6 + 2 * e, e)
        self.bounds = np.array([p.M, p.mu, p.a, (-1, 1), p.e_plunge, p.plunge, (self.top, duration)])

    def draw(self, count: int, rng: np.random.Generator, threads: int = 1) -> Array:
        """Points from the prior, anchored on random lines of harmonics 2 to 5."""
        u = rng.random((count, chart.COORDINATES))
        u[:, LABEL] = (rng.integers(5, len(LINES), size=count) + 0.5) / len(LINES)
        return self.at(u[:, :ORBITAL], u, ROUGH, threads)

    def at(self, place: Array, u: Array, fineness: float = ROUGH, threads: int = 1) -> Array:
        """These points, with the orbits that lie at `place` in the prior and an epoch to suit."""
        place, moved = np.ascontiguousarray(place), u.copy()
        share(lambda part: _at(place[part], self.bounds, fineness, moved[part], scratch()), len(u), threads)
        return moved

    def tracks(self, u: Array, t: Array, threads: int = 1, fineness: float = ROUGH) -> tuple[Array, Array]:
        """The rates of Φ, γ and α in Hz at each point's own times, and its `place`; NaN if it has no orbit."""
        speed, place = np.full((*t.shape, 3), np.nan), np.full((len(u), ORBITAL), np.nan)
        u, t = np.ascontiguousarray(u), np.ascontiguousarray(t)
        share(
            lambda part: _tracks(
                u[part], t[part], self.bounds, fineness, speed[part], place[part], scratch()
            ),
            len(u),
            threads,
        )
        return speed, place

    def plunge(self, u: Array, fineness: float = ROUGH, threads: int = 1) -> Array:
        """The time of each point's plunge, in seconds."""
        low, high = self.population.plunge
        return low + (high - low) * self.tracks(u, np.empty((len(u), 0)), threads, fineness)[1][:, -1]


def sky(u: Array) -> tuple[Array, Array]:
    """The ecliptic colatitude and longitude of points, in radians."""
    return np.arccos(2 * u[..., HEIGHT] - 1), 2 * np.pi * u[..., AZIMUTH]


@formula
def line_of(u: Array) -> tuple[int, int]:
    """The anchor's n and m′."""
    label = min(int(u[LABEL] * len(LINES)), len(LINES) - 1)
    return LINES[label, 0], LINES[label, 1]


@formula
def _slopes(state: Any, p: float, e: float) -> tuple[float, ...]:
    """The rates of a piece's five quantities, per second."""
    p_dot, e_dot, _, radial, periastron, nodal = rates(state.a, p, e, state.Y)
    turns = 1 / (2 * np.pi * state.M * SOLAR_MASS_SECONDS)
    slow = 2 * np.pi * turns * state.mu / state.M
    return radial * turns, periastron * turns, nodal * turns, e_dot * slow, p_dot * slow


@formula
def _anchor(state: Any, p: float, e: float, n: int, m: int) -> tuple[float, float]:
    """A line's frequency and its rate."""
    now = _slopes(state, p, e)
    dt = -1e-3 / now[4]
    soon = _slopes(state, p + dt * now[4], e + dt * now[3])
    f = n * now[0] + 2 * now[1] + m * now[2]
    return f, (n * soon[0] + 2 * soon[1] + m * soon[2] - f) / dt


@formula
def _advance(state: Any, orbit: Any, piece: int, t: float, h: float) -> None:
    """Take `now` and `slope` one Runge–Kutta step on, and keep Hermite's cubics through both ends."""
    now, slope, step = orbit.now, orbit.slope, orbit.step
    e_dot, p_dot = slope[3], slope[4]
    for i in range(5):
        step[i] = slope[i] / 6
    for reach, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        trial = _slopes(state, now[4] + reach * h * p_dot, now[3] + reach * h * e_dot)
        e_dot, p_dot = trial[3], trial[4]
        for i in range(5):
            step[i] += weight * trial[i]
    after, inverse = _slopes(state, now[4] + h * step[4], now[3] + h * step[3]), 1 / h
    orbit.origin[piece], orbit.end[piece] = t, max(t, t + h)
    for i in range(5):
        c = orbit.cubics[piece, i]
        c[0], c[1] = now[i], slope[i]
        c[2] = (3 * step[i] - 2 * slope[i] - after[i]) * inverse
        c[3] = (slope[i] + after[i] - 2 * step[i]) * inverse**2
        now[i], slope[i] = now[i] + h * step[i], after[i]


@formula
def _trace(state: Any, orbit: Any, p: float, e: float, t: float, stop: float, fineness: float) -> int:
    """Follow the orbit from t to `stop` or the plunge. The last piece made, or −1 if the orbit is unsound."""
    way = 1 if stop > t else -1
    first = _slopes(state, p, e)
    for i in range(5):
        orbit.now[i], orbit.slope[i] = 0.0, first[i]
    orbit.now[3], orbit.now[4] = e, p
    piece = _PIECES // 2 - (way < 0)
    while 0 <= piece < _PIECES and orbit.slope[4] < 0 and orbit.now[3] < 0.9:
        h = -way * fineness * orbit.now[4] / (4 * orbit.slope[4])
        _advance(state, orbit, piece, t, h)
        t += h
        if way * (t - stop) > 0 or schwarzschild_clearance(orbit.now[4], orbit.now[3]) < 0:
            return piece
        piece += way
    return -1


@formula
def piece_at(orbit: Any, t: float, piece: int) -> int:
    """The piece that holds t, looking onwards from this one."""
    while piece < orbit.last and t > orbit.end[piece]:
        piece += 1
    return piece


@formula
def rate(c: Array, s: float) -> float:
    return c[1] + s * (2 * c[2] + 3 * s * c[3])


@formula
def _excess(orbit: Any, bounds: Array, start: int, values: Any) -> float:
    for i in range(len(values)):
        low, high = bounds[start + i, 0], bounds[start + i, 1]
        orbit.place[start + i] = (values[i] - low) / (high - low)
        orbit.excess += max(abs(orbit.place[start + i] - 0.5) - 0.5, 0.0) ** 2
    return orbit.excess


@kernel
def locate(u: Array, bounds: Array, fineness: float, state: Any, orbit: Any) -> bool:
    """Fill in a point's masses, spin, inclination, ln prior and orbit. False if it is far outside the prior."""
    top, epoch, (n, m) = bounds[6, 0], u[EPOCH] * bounds[6, 1], line_of(u)
    e, nu, node = u[E], u[RADIAL] * top, u[NODAL] * top
    p = 6 + 2 * e + _WIDEST * u[CLEARANCE]
    state.ln_prior = state.ln_l = -np.inf
    orbit.excess = 0.0
    if not (0 < e < 0.8 and u[CLEARANCE] > 0 and nu > 0 and node > 0):
        return False
    radial, periastron, nodal = rates(1.0, p, e, 0.0)[
        3:
    ]  # α's rate grows with a, and γ's falls by 3 cos λ times it
    state.M, state.a = radial / (2 * np.pi * nu * SOLAR_MASS_SECONDS), node / nu * radial / nodal
    state.Y, state.mu = (
        (periastron / radial * nu - (u[ANCHOR] * top - n * nu - m * node) / 2) / (3 * node),
        1.0,
    )
    drift = u[DRIFT] * top / _DRIFT_SECONDS
    state.mu = drift / _anchor(state, p, e, n, m)[1]
    if not _excess(orbit, bounds, 0, (state.M, state.mu, state.a, state.Y)) < _STRAY**2:
        return False
    orbit.first = _trace(state, orbit, p, e, epoch, -1e3, fineness)
    orbit.last = _trace(state, orbit, p, e, epoch, 2 * bounds[5, 1], fineness)
    if min(orbit.first, orbit.last) < 0:
        return False
    c, s = orbit.cubics[orbit.last], 0.0
    for _ in range(4):
        s -= schwarzschild_clearance(cubic(c[4], s), cubic(c[3], s)) / (rate(c[4], s) - 2 * rate(c[3], s))
    orbit.plunge, last_e = orbit.origin[orbit.last] + s, cubic(c[3], s)
    if not _excess(orbit, bounds, 4, (last_e, orbit.plunge)) < _STRAY**2:
        return False
    # |∂(M, a, cos λ, μ)/∂(ν, nodal rate, anchor, drift)|, times ∂(plunge, e there)/∂(p, e) at leading order.
    masses = state.M / nu * state.a / node**2 * state.mu / drift
    slant = 1 - 2 * rate(c[3], s) / rate(c[4], s)  # of the separatrix against the orbit's path
    state.ln_prior = np.log(masses * last_e / (e * slant * -orbit.cubics[_PIECES // 2, 4, 1]))
    return True


@formula
def settle(u: Array, bounds: Array, state: Any, p: float, e: float) -> None:
    """Set the orbital coordinates of u, for its label, from a source that has this p and e at its epoch."""
    top, (n, m), now = bounds[6, 0], line_of(u), _slopes(state, p, e)
    f, drift = _anchor(state, p, e, n, m)
    u[ANCHOR], u[RADIAL], u[NODAL], u[E] = f / top, now[0] / top, now[2] / top, e
    u[CLEARANCE], u[DRIFT] = schwarzschild_clearance(p, e) / _WIDEST, drift * _DRIFT_SECONDS / top


@formula
def orient(u: Array, twist: float, state: Any) -> None:
    """Set the line of sight, and the two axes across it, turned by `twist` radians from θ̂ and φ̂."""
    cos, azimuth = 2 * u[HEIGHT] - 1, 2 * np.pi * u[AZIMUTH]
    sin, x, y = np.sqrt(1 - cos * cos), np.cos(azimuth), np.sin(azimuth)
    sight, down, along = (sin * x, sin * y, cos), (cos * x, cos * y, -sin), (-y, x, 0.0)
    for i in range(3):
        turned = complex(down[i], along[i]) * np.exp(-1j * twist)
        state.axes[0, i], state.axes[1, i], state.axes[2, i] = sight[i], turned.real, turned.imag


@formula
def complete(u: Array, orbit: Any, state: Any) -> None:
    """Give a state its angles, and its orbit at t = 0, as `chart.parameters` wants them."""
    orient(u, np.pi * u[TWIST], state)
    piece = piece_at(orbit, 0.0, orbit.first)
    state.facing, state.start, state.path[:] = 2 * u[VIEW] - 1, 0.0, 0.0
    for i in range(5):
        state.path[i, 0] = cubic(orbit.cubics[piece, i], -orbit.origin[piece])
    state.path[2, 0] += u[ALPHA]
    state.path[4, 0] = (1 - state.path[3, 0] ** 2) / state.path[4, 0]


@kernel
def _at(place: Array, bounds: Array, fineness: float, points: Array, records: Any) -> None:
    (state, orbit), x = records, np.empty(ORBITAL)
    for k in range(len(points)):
        for i in range(ORBITAL):
            x[i] = bounds[i, 0] + place[k, i] * (bounds[i, 1] - bounds[i, 0])
        state.M, state.mu, state.a, state.Y = x[0], x[1], x[2], x[3]
        epoch = 0.55 * min(x[5], bounds[6, 1])
        piece = max(_trace(state, orbit, 6 + 2 * x[4], x[4], x[5], epoch, fineness), 0)
        c, s = orbit.cubics[piece], epoch - orbit.origin[piece]
        settle(points[k], bounds, state, cubic(c[4], s), cubic(c[3], s))
        points[k, EPOCH] = epoch / bounds[6, 1]


@kernel
def _tracks(
    points: Array, times: Array, bounds: Array, fineness: float, speed: Array, place: Array, records: Any
) -> None:
    state, orbit = records
    for k in range(len(points)):
        if locate(points[k], bounds, fineness, state, orbit):
            piece, place[k] = orbit.first, orbit.place
            for j in range(times.shape[1]):
                piece = piece_at(orbit, times[k, j], piece)
                for i in range(3):
                    speed[k, j, i] = rate(orbit.cubics[piece, i], times[k, j] - orbit.origin[piece])
