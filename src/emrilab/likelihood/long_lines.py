"""A template's lines, segment by segment through years of data, as the mldc detector hears them.

The response is that of `tdi`, summed in closed form for a triangle that stands still while light goes
round it, and divided by the LFA's transfer function, which the data carry instead.

Each record has a row of fixed length for each quantity. The compiler then knows that the rows do not
overlap, and works on many segments at once.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from emrilab.constants import Array
from emrilab.detectors.instrument import Detector
from emrilab.detectors.low_frequency import rigid_positions
from emrilab.kernels import SINGLE, cos_sin, formula, vector_kernel
from emrilab.likelihood.chart import cubic
from emrilab.likelihood.long_chart import piece_at, rate
from emrilab.waveforms.analytic import bessel_radial, default_harmonics, truncated_radial

SEGMENTS = 16_400  # at most; not a power of two, which would put every row in the same sets of the cache
HARMONICS = 18  # the AK has no more below e = 0.63, which is beyond the reach of any mass class in five years
COMBS = 2 * HARMONICS  # of five lines each: the harmonics with 2γ in their phase, and then without it
_TERMS, _MOST_ECCENTRIC = 12, 0.8
f4 = np.float32

# Arm i runs from corner i to the next. Places are in light seconds, and corners are about the centre.
# `weight` is ∫ window² dt. `mixing` takes X, Y, Z to A, E, and `arm` is the nominal length.
# The `count` columns may be only some of the segments, and `segment` says which.
GEOMETRY = np.dtype(
    [(name, float) for name in ("span", "arm", "radius", "rate", "kappa")]
    + [("count", int), ("t", float, SEGMENTS), ("centre", float, (2, SEGMENTS)), ("mixing", f4, (2, 3))]
    + [("segment", int, SEGMENTS), ("weight", f4, SEGMENTS), ("length", f4, (3, SEGMENTS))]
    + [(name, f4, (3, 3, SEGMENTS)) for name in ("corner", "direction")]
)
# `phase` and `speed` hold Φ, 2γ and α in turns and Hz, and `chirp` their second derivatives. By arm or
# corner, `cosine` and `lead` are along the line of sight, and `plus` and `cross` are the polarizations' shares.
WORK = np.dtype(
    [(name, f4, SEGMENTS) for name in ("e", "strength", "ahead")]
    + [(name, f4, (3, SEGMENTS)) for name in ("phase", "speed", "chirp", "cosine", "lead", "plus", "cross")]
    + [(name, f4, (COMBS, SEGMENTS)) for name in ("amplitude", "power")]
    + [("response", f4, (8, SEGMENTS)), ("gram", f4, (4, SEGMENTS)), ("turn", f4, (2, SEGMENTS))]
    + [("place", np.uint32, SEGMENTS)]
)


class Table(NamedTuple):
    """Short transforms of the weighted data, with their `spacing` in Hz and the weight `gain` at each frequency."""

    transforms: Array
    gain: Array
    spacing: float
    each: int  # samples in a segment
    geometry: Array


def geometry(detector: Detector, t: Array, weight: Array) -> Array:
    """The GEOMETRY of evenly spaced segments with these middles and weights, as an array of one record."""
    c, record, live = detector.constellation, np.zeros(1, GEOMETRY), slice(len(t))
    g, centre = record[0], rigid_positions(c, t).mean(axis=1)
    corners = c.position(np.arange(3), t[:, None]) - centre[:, None]
    arms = np.roll(corners, -1, axis=1) - corners
    length = np.linalg.norm(arms, axis=-1, keepdims=True)
    g["span"], g["count"], g["mixing"] = t[1] - t[0], len(t), detector.weights("AE")
    g["arm"], g["radius"], g["rate"], g["kappa"] = c.arm, c.radius, c.rate, c.kappa
    for name, values in (
        ("t", t), ("segment", np.arange(len(t))), ("weight", weight), ("centre", centre[:, :2]),
        ("length", length[..., 0]), ("corner", corners), ("direction", arms / length),
    ):  # fmt: skip
        g[name][..., live] = np.moveaxis(values, 0, -1)
    return record


def columns(record: Array, segments: Array) -> Array:
    """The GEOMETRY of just these segments."""
    kept = record.copy()
    for name in GEOMETRY.names or ():
        if GEOMETRY[name].shape[-1:] == (SEGMENTS,):
            kept[name][..., : len(segments)] = record[name][..., segments]
    kept["count"] = len(segments)
    return kept


@formula
def skipped(g: Any) -> int:
    """How many segments have no column."""
    return g.segment[g.count - 1] + 1 - g.count


@cache
def harmonics(model: str, low: int = 1, high: int = HARMONICS) -> Array:
    """A row for each comb: its amplitude as a polynomial in e, and the least e at which it sounds.

    The model is "ak" with the MLDC's rule for their number, "tak", or "smooth" for the AK without that rule.
    Only "ak" has the lines without 2γ, whose SNR is about a hundredth of the source's.
    """
    rows, grid = np.zeros((COMBS, _TERMS + 1), f4), np.linspace(0, _MOST_ECCENTRIC, 2401)
    _, breathing, turning = bessel_radial(HARMONICS, grid)
    amplitudes = dict(
        enumerate(truncated_radial(grid) if model == "tak" else turning[low - 1 : high], low - 1)
    )
    if model == "ak":
        amplitudes |= dict(enumerate(breathing, HARMONICS))
    sounding = np.array([default_harmonics(e + 1e-12) for e in grid])
    rows[:, -1] = np.inf
    for comb, amplitude in amplitudes.items():
        fit = Chebyshev.fit(2 * grid / _MOST_ECCENTRIC - 1, amplitude, _TERMS - 1)
        rows[comb, :-1] = fit.convert(kind=Polynomial).coef[::-1]
        rows[comb, -1] = grid[np.argmax(sounding > comb % HARMONICS)] if model == "ak" else 0
    return rows


@formula
def of_line(comb: int, m: int, rows: Array, k: int) -> Any:
    """Line m′ of a comb in column k: its phase, frequency or chirp, from those of Φ, 2γ and α in `rows`."""
    return f4(comb % HARMONICS + 1) * rows[0, k] + f4(comb < HARMONICS) * rows[1, k] + f4(m) * rows[2, k]


@formula
def turn(turns: Any) -> Any:
    cos, sin = cos_sin(turns, SINGLE)
    return complex(cos, sin)


@formula
def scaled(z: Any, x: Any) -> Any:
    return complex(z.real * x, z.imag * x)


@formula
def sample(orbit: Any, piece: int, t: float, doppler: float, spread: float, k: int, work: Any) -> None:
    """Fill column k with the orbit at the Sun's time t. The phases are means over times of variance `spread`."""
    c, s = orbit.cubics[piece], t - orbit.origin[piece]
    for i in range(3):
        times, chirp = 2.0 if i == 1 else 1.0, 2 * c[i, 2] + 6 * s * c[i, 3]
        phase = times * (cubic(c[i], s) + chirp * spread / 2)
        work.phase[i, k], work.chirp[i, k] = phase - np.rint(phase), times * chirp
        work.speed[i, k] = times * doppler * rate(c[i], s)
    e = cubic(c[3], s)
    work.e[k], work.strength[k] = e, (1 - e * e) / cubic(c[4], s)


@vector_kernel
def follow(orbit: Any, g: Any, x: float, y: float, count: int, overlapping: bool, work: Any) -> None:
    """The orbit in the first `count` segments, for a line of sight with these components in the ecliptic."""
    piece, spread = orbit.first, g.span**2 / (6 if overlapping else 12)
    for k in range(count):
        t = g.t[k] + x * g.centre[0, k] + y * g.centre[1, k]
        piece = piece_at(orbit, t, piece)
        sample(orbit, piece, t, 1 + g.rate * (y * g.centre[0, k] - x * g.centre[1, k]), spread, k, work)


@vector_kernel
def amplitudes(model: Array, g: Any, gain: Array, spacing: float, count: int, work: Any) -> float:
    """Fill in each comb's amplitude in units of μ/D, and its power against the noise; return their sum."""
    total, per_hertz, last = f4(0), f4(1 / spacing), f4(len(gain) - 1)
    for comb in range(COMBS):
        if work.e[0] < model[comb, -1]:
            continue
        for k in range(count):
            x, value = min(work.e[k] * f4(2 / _MOST_ECCENTRIC) - f4(1), f4(1)), f4(0)
            for term in range(_TERMS):
                value = value * x + model[comb, term]
            work.amplitude[comb, k] = value * work.strength[k] if work.e[k] >= model[comb, _TERMS] else f4(0)
            work.place[k] = np.int32(min(max(of_line(comb, 0, work.speed, k) * per_hertz, f4(0)), last))
        for k in range(count):
            work.power[comb, k] = work.amplitude[comb, k] ** 2 * gain[work.place[k]] * g.weight[k]
            total += work.power[comb, k]
    return float(total)


@formula
def sounding(least: float, count: int, work: Any) -> int:
    """In how many of the first columns e is at least this: a high harmonic falls silent as the orbit rounds."""
    total = 0
    for k in range(count):
        total += work.e[k] >= least
    return total


@formula
def share_of(m: int, Y: float) -> float:
    """The part of a harmonic's power to expect in line m′: its mean over all views, evened out.

    Any line can be the brightest: seen along the spin, m′ = ±2 is the only one.
    """
    along = min(max((1 + Y) / 2, 0.0), 1.0)
    return ((1, 4, 6, 4, 1)[m + 2] * along ** (2 + m) * (1 - along) ** (2 - m) + 0.15) / 1.75


@formula
def _along(vectors: Array, i: int, k: int, axis: Any) -> Any:
    return vectors[i, 0, k] * axis[0] + vectors[i, 1, k] * axis[1] + vectors[i, 2, k] * axis[2]


@vector_kernel
def project(axes: Array, g: Any, count: int, work: Any) -> None:
    """The triangle along a line of sight and the two axes across it."""
    sight = f4(axes[0, 0]), f4(axes[0, 1]), f4(axes[0, 2])
    down = f4(axes[1, 0]), f4(axes[1, 1]), f4(axes[1, 2])
    along = f4(axes[2, 0]), f4(axes[2, 1]), f4(axes[2, 2])
    for i in range(3):
        for k in range(count):
            work.lead[i, k], work.cosine[i, k] = (
                _along(g.corner, i, k, sight),
                _along(g.direction, i, k, sight),
            )
            x, y = _along(g.direction, i, k, down), _along(g.direction, i, k, along)
            inverse = f4(1) / (x * x + y * y + f4(1e-20))
            work.plus[i, k], work.cross[i, k] = f4(0.5) * (x * x - y * y) * inverse, -x * y * inverse


@formula
def _round_trips(start: Any, end: Any, delay: Any, cosine: Any) -> tuple[Any, Any, Any]:
    """What light records on its way along an arm and back, to its start or its end; and 1 − delay²."""
    out, back = scaled(end - delay * start, f4(1) - cosine), scaled(start - delay * end, f4(1) + cosine)
    return back + delay * out, out + delay * back, np.complex64(1) - delay * delay


@formula
def _michelsons(shares: Array, k: int, incoming: Any, outgoing: Any, mixing: Any) -> Any:
    """One channel's response to one polarization: each corner takes one of its arms from the other."""
    x = scaled(incoming[0], shares[2, k]) - scaled(outgoing[0], shares[0, k])
    y = scaled(incoming[1], shares[0, k]) - scaled(outgoing[1], shares[1, k])
    z = scaled(incoming[2], shares[1, k]) - scaled(outgoing[2], shares[2, k])
    return scaled(x, mixing[0]) + scaled(y, mixing[1]) + scaled(z, mixing[2])


@formula
def response_at(f: Any, g: Any, k: int, work: Any) -> tuple[Any, Any, Any, Any]:
    """The responses of A to + and ×, then those of E, at frequency f in segment k."""
    one, two, three = turn(f * work.lead[0, k]), turn(f * work.lead[1, k]), turn(f * work.lead[2, k])
    a = _round_trips(one, two, turn(-f * g.length[0, k]), work.cosine[0, k])
    b = _round_trips(two, three, turn(-f * g.length[1, k]), work.cosine[1, k])
    c = _round_trips(three, one, turn(-f * g.length[2, k]), work.cosine[2, k])
    incoming, outgoing = (a[2] * c[1], b[2] * a[1], c[2] * b[1]), (c[2] * a[0], a[2] * b[0], b[2] * c[0])
    cycles = min(f * f4(g.arm), f4(0.45))  # lines so near the null of TDI are outside the band
    late = turn(cycles)
    inverse = scaled(late * late, f4(1 / (8 * np.pi)) / (cycles * late.imag))  # of 4u sin u exp(−2iu)
    A, E = (g.mixing[0, 0], g.mixing[0, 1], g.mixing[0, 2]), (g.mixing[1, 0], g.mixing[1, 1], g.mixing[1, 2])
    return (
        inverse * _michelsons(work.plus, k, incoming, outgoing, A),
        inverse * _michelsons(work.cross, k, incoming, outgoing, A),
        inverse * _michelsons(work.plus, k, incoming, outgoing, E),
        inverse * _michelsons(work.cross, k, incoming, outgoing, E),
    )


@formula
def squared(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag


@vector_kernel
def respond(comb: int, m: int, g: Any, count: int, work: Any) -> None:
    """A comb in both channels and polarizations, and their weighted products ++, ×× and +×."""
    r, gram = work.response, work.gram
    for k in range(count):
        size, weight = work.amplitude[comb, k], g.weight[k]
        a, b, c, d = response_at(of_line(comb, m, work.speed, k), g, k, work)
        a, b, c, d = scaled(a, size), scaled(b, size), scaled(c, size), scaled(d, size)
        r[0, k], r[1, k], r[2, k], r[3, k] = a.real, a.imag, b.real, b.imag
        r[4, k], r[5, k], r[6, k], r[7, k] = c.real, c.imag, d.real, d.imag
        mixed = scaled(a.conjugate() * b + c.conjugate() * d, weight)
        gram[0, k], gram[1, k] = weight * (squared(a) + squared(c)), weight * (squared(b) + squared(d))
        gram[2, k], gram[3, k] = mixed.real, mixed.imag


@vector_kernel
def tune(comb: int, m: int, spacing: float, size: int, count: int, work: Any) -> None:
    """Line m′ of a comb in each segment: its phasor, and its place in a table of this spacing and size."""
    per_hertz, last = f4(1 / spacing), f4(size - 2)
    for k in range(count):
        x = min(max(of_line(comb, m, work.speed, k) * per_hertz, f4(0)), last)
        work.place[k], work.ahead[k] = np.int32(x), x - np.floor(x)
        z = turn(of_line(comb, m, work.phase, k))
        work.turn[0, k], work.turn[1, k] = z.real, z.imag


@formula
def heard(work: Any, part: int, k: int) -> Any:
    """One of the four responses that `respond` stored."""
    return complex(work.response[2 * part, k], work.response[2 * part + 1, k])
