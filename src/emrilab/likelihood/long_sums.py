"""The sums over years of segments: the coherent likelihood, and the search's statistic."""

from typing import Any

import numpy as np

from emrilab.constants import GIGAPARSEC_SECONDS, SOLAR_MASS_SECONDS, Array
from emrilab.kernels import formula, vector_kernel
from emrilab.likelihood import long_lines as lines
from emrilab.likelihood.chart import ALPHA, COORDINATES, DISCRETE, TWIST
from emrilab.likelihood.long_chart import FINE, INTRINSIC, ROUGH, complete, locate, orient, piece_at
from emrilab.likelihood.long_lines import COMBS, HARMONICS, Table, f4, heard, squared
from emrilab.likelihood.long_near import Near, covers, products
from emrilab.likelihood.lookup import align, between, phasor, sidebands
from emrilab.likelihood.plunge import Samples, cut_time, echo, gather, last_stretch, silence, step_terms

UNIT = 10 * SOLAR_MASS_SECONDS / GIGAPARSEC_SECONDS  # of strain, so that it fits single precision
EXPECTED_SNR = 30.0  # the search weighs the data for a source at least as loud as this
_APART = 3e-4  # the nodal rate times the arm, beyond which a bright comb's lines need their own responses
_PATTERN = 0.3  # the mean square response of A and E together to one polarization


@formula
def _products(transforms: Array, gain: Array, start: int, stop: int, work: Any) -> tuple[Any, ...]:
    """A line's products with the data, for + and ×, and with itself, for ++, ×× and +×, over some segments."""
    zero: Any = np.complex64(0)
    plus = cross = mixed = zero
    plus_norm = cross_norm = f4(0)
    for k in range(np.uint32(start), np.uint32(stop)):
        j, ahead, z = work.place[k], work.ahead[k], complex(work.turn[0, k], work.turn[1, k])
        A, E = z * between(transforms, k, j, 0, ahead), z * between(transforms, k, j, 2, ahead)
        plus += heard(work, 0, k) * A + heard(work, 2, k) * E
        cross += heard(work, 1, k) * A + heard(work, 3, k) * E
        weight = gain[j]
        plus_norm, cross_norm = plus_norm + weight * work.gram[0, k], cross_norm + weight * work.gram[1, k]
        mixed += complex(weight * work.gram[2, k], weight * work.gram[3, k])
    return plus, cross, plus_norm, cross_norm, mixed


@formula
def fading(orbit: Any, g: Any, x: float, y: float, work: Any, overlapping: bool = False) -> int:
    """Follow the orbit to its end, and scale the last segment by the part of it before the plunge."""
    lived = (orbit.plunge - g.t[0]) / g.span + 0.5 - lines.skipped(g)
    count = max(min(int(lived) + 1, g.count), 1)
    lines.follow(orbit, g, x, y, count, overlapping, work)
    work.strength[count - 1] *= min(max(lived - count + 1, 1e-3), 1.0)
    return count


@vector_kernel
def statistic(
    points: Array, bounds: Array, model: Array, table: Table, block: int, snr: float, stiffness: float,
    result: Array, records: Any,
) -> None:  # fmt: skip
    """ln of the Bayes factor, if each line has two new Gaussian amplitudes in each `block` of segments.

    Their variances are those to expect of a source with this SNR.
    """
    state, orbit, work = records
    transforms, gain, g = table.transforms, table.gain, table.geometry[0]
    for point in range(len(points)):
        result[point] = -np.inf
        if not locate(points[point], bounds, ROUGH / 3, state, orbit):
            continue
        orient(points[point], 0.0, state)
        count = fading(orbit, g, state.axes[0, 0], state.axes[0, 1], work)
        lines.project(state.axes, g, count, work)
        power = lines.amplitudes(model, g, gain, table.spacing, count, work)
        total, volume = -stiffness * orbit.excess, 1.0
        for comb in range(HARMONICS):
            if work.e[0] < model[comb, -1]:
                continue
            lines.respond(comb, 0, g, count, work)
            for m in range(-2, 3):
                lines.tune(comb, m, table.spacing, len(gain), count, work)
                variance = snr**2 * lines.share_of(m, state.Y) / (4 * _PATTERN * power + 1e-30)
                for start in range(0, count, block):
                    plus, cross, pp, cc, pc = _products(
                        transforms, gain, start, min(start + block, count), work
                    )
                    a, b = 1 + variance * pp, 1 + variance * cc
                    determinant = a * b - variance**2 * squared(pc)
                    both = 2 * variance * (plus * pc * cross.conjugate()).real
                    total += variance * (b * squared(plus) + a * squared(cross) - both) / (2 * determinant)
                    volume *= determinant
                    if volume > 1e200:
                        total, volume = total - np.log(volume), 1.0
        result[point] = total - np.log(volume)


@vector_kernel
def _correlate(
    orbit: Any, state: Any, model: Array, table: Table, samples: Samples, near: Near, exact: bool, abrupt: bool,
    work: Any, ending: Any, sums: Array,
) -> bool:  # fmt: skip
    """Fill `sums` with each line's `_products` over its life. True if `ending` holds a plunge."""
    x, y = state.axes[0, 0], state.axes[0, 1]
    close = covers(near, orbit, x, y, model, work)
    g = (near.geometry if close else table.geometry)[0]
    cut, then, doppler = cut_time(orbit, g, x, y, samples.dt)
    ends = abrupt and cut < samples.wide.shape[1] * samples.dt
    if ends:  # the column after the whole segments holds the lines at the cut
        whole = gather(samples, table.each, cut, ending) - lines.skipped(g)
        lines.follow(orbit, g, x, y, whole, True, work)
        lines.sample(orbit, piece_at(orbit, then, orbit.first), then, doppler, 0.0, whole, work)
        count, ending.line[:], ending.wave[:], ending.f[:] = whole + 1, 0, 0, 1.0
    else:
        whole = count = fading(orbit, g, x, y, work, exact)
    lines.project(state.axes, g, count, work)
    lines.amplitudes(model, g, table.gain, table.spacing, count, work)
    if ends:
        echo(samples, g, whole, work, ending)
    sums[:], spacing = 0, work.speed[2, count - 1] * g.arm
    for comb in range(COMBS):
        sounding, bright = lines.sounding(model[comb, -1], count, work), 1 <= comb <= 3
        apart = exact and spacing > _APART * (1 if bright else 2)
        for m in range(-2, 3 if sounding else -2):
            if m == -2 or apart:
                lines.respond(comb, m if apart else 0, g, sounding, work)
            lines.tune(comb, m, table.spacing, len(table.gain), sounding, work)
            line, stop = 5 * comb + m + 2, min(sounding, whole)
            own = sums[line]
            own[0], own[1], own[2], own[3], own[4] = (
                products(near.folded, line, stop, work)
                if close
                else _products(table.transforms, table.gain, 0, stop, work)
            )
            if exact and 0 < sounding < whole:
                silence(comb, m, sounding - 1, model[comb, -1], samples, table, g, work, own)
            if sounding > whole:
                last_stretch(comb, m, whole, table, g, work, ending, own)
    return ends


@formula
def _combine(u: Array, state: Any, sums: Array, turning: int, weights: Array, matches: Array) -> float:
    """⟨h, h⟩ at 1 Gpc of the combs with 2γ, if `turning`, or else of the others.

    It fills in their products with the data, and their lines' coefficients of + and ×.
    """
    first, last = (0, HARMONICS) if turning else (HARMONICS, COMBS)
    left, right = sidebands(min(max(state.Y, -1.0), 1.0), state.facing, turning)
    twist, scale = phasor(u[TWIST]), state.mu * SOLAR_MASS_SECONDS / GIGAPARSEC_SECONDS / UNIT
    matches[first:last], norm = 0, 0.0
    for m in range(5):
        node = scale * phasor((m - 2) * u[ALPHA])
        one, other = node * left[m] * np.conj(twist), node * right[m] * twist
        plus, cross = one + other, 1j * (other - one)
        for comb in range(first, last):
            own, weights[5 * comb + m, 0], weights[5 * comb + m, 1] = sums[5 * comb + m], plus, cross
            matches[comb] += plus * own[0] + cross * own[1]
            norm += squared(plus) * own[2].real + squared(cross) * own[3].real
            norm += 2 * (np.conj(plus) * cross * own[4]).real
    return norm


@formula
def _same_orbit(u: Array, v: Array) -> bool:
    same = True
    for i in range(COORDINATES):
        same &= u[i] == v[i] or INTRINSIC <= i < COORDINATES - DISCRETE
    return same


@vector_kernel
def fit(
    points: Array, bounds: Array, model: Array, table: Table, samples: Samples, near: Near, window: Array,
    exact: bool, abrupt: bool, nearest: float, furthest: float, peak: bool, stiffness: float,
    states: Array, records: Any,
) -> None:  # fmt: skip
    """Fill in the states.

    exact, abrupt: whether the table's segments overlap, and whether the plunge is summed sample by sample
    window: the start and stop of the data's window, and the length of its slopes
    """
    _, orbit, work, ending = records
    sums, weights = np.empty((5 * COMBS, 5), np.complex128), np.empty((5 * COMBS, 2), np.complex128)
    matches, inside, ends = np.empty(COMBS, np.complex128), False, False
    for point in range(len(points)):
        u, state = points[point], states[point]
        if point and inside and _same_orbit(u, points[point - 1]):
            last = states[point - 1]
            state.M, state.mu, state.a, state.Y = last.M, last.mu, last.a, last.Y
            state.ln_prior = last.ln_prior
        else:
            inside = locate(u, bounds, FINE if exact else ROUGH / 3, state, orbit)
            if inside and ((stiffness == np.inf and orbit.excess > 0) or (exact and abs(state.Y) > 1)):
                inside, state.ln_prior = False, -np.inf
            if not inside:
                continue
            orient(u, 0.0, state)
            ends = _correlate(orbit, state, model, table, samples, near, exact, abrupt, work, ending, sums)
        complete(u, orbit, state)
        norm = _combine(u, state, sums, 1, weights, matches)
        state.ln_l = -np.inf
        align(u, state, matches[:HARMONICS], np.sqrt(max(norm, 1e-300)), nearest, furthest, peak)
        inside = state.ln_prior > -np.inf
        if exact:  # what follows is too faint to sway the best phases and distance
            match, norm = 0.0, _combine(u, state, sums, 0, weights, matches)
            for comb in range(COMBS):
                phase = phasor((comb % HARMONICS + 1) * state.Phi + (comb < HARMONICS) * 2 * state.gamma)
                match += (matches[comb] * phase).real * (comb >= HARMONICS)
                for line in range(5 * comb, 5 * comb + 5):
                    weights[line, 0], weights[line, 1] = weights[line, 0] * phase, weights[line, 1] * phase
            if ends:
                edge = min(max(min(ending.cut - window[0], window[1] - ending.cut) / window[2], 0.0), 1.0)
                step, power = step_terms(samples, weights, ending)
                match, norm = match + step, norm + np.sin(np.pi / 2 * edge) ** 4 * power
            state.ln_l += (match - norm / (2 * state.distance)) / state.distance
        if orbit.excess > 0:
            state.ln_l -= stiffness * orbit.excess
