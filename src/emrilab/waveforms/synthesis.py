"""Sum lines into the two polarizations, sample by sample."""

import numpy as np

from emrilab.constants import Array
from emrilab.kernels import DOUBLE, cos_sin, vector_kernel
from emrilab.waveforms.lines import Lines

_BLOCK = 128  # samples; the work arrays of a block stay in the first-level cache


def synthesize(lines: Lines, t: Array) -> tuple[Array, Array]:
    """h₊ and h× at increasing times t, in seconds."""
    order = np.lexsort(lines.index.T)  # lines that share l and m then lie together
    phases, amplitudes = lines.phases, lines.amplitudes
    fading, silent = np.searchsorted(t, [lines.plunge, lines.plunge + lines.taper])
    cuts = np.searchsorted(t[:silent], np.r_[phases.x, amplitudes.x])
    starts = np.unique(np.r_[cuts, np.arange(0, silent, _BLOCK), silent])
    h = np.zeros((2, len(t)))
    _sum_lines(
        t, starts, lines.index[order], lines.projection[order],
        phases.x, np.ascontiguousarray(phases.c / (2 * np.pi)),
        amplitudes.x, np.ascontiguousarray(amplitudes.c[:, :, order]), h[0], h[1],
    )  # fmt: skip
    h[:, fading:silent] *= lines.envelope(t[fading:silent])
    return h[0], h[1]


@vector_kernel
def _sum_lines(
    times: Array, starts: Array, index: Array, projection: Array,
    phase_edges: Array, phase: Array, edges: Array, amplitude: Array, h_plus: Array, h_cross: Array,
) -> None:  # fmt: skip
    top = 1
    for k in range(len(index)):
        top = max(top, abs(index[k, 0]))
    cos_n, sin_n = np.ones((top + 1, _BLOCK)), np.zeros((top + 1, _BLOCK))
    turns, x = np.zeros((3, _BLOCK)), np.zeros(_BLOCK)
    real, imaginary = np.zeros(_BLOCK), np.zeros(_BLOCK)
    piece = knot = 0
    for block in range(len(starts) - 1):
        span = slice(starts[block], starts[block + 1])
        t, plus, cross = times[span], h_plus[span], h_cross[span]
        size = len(t)
        while piece < len(phase_edges) - 2 and t[0] >= phase_edges[piece + 1]:
            piece += 1
        while knot < len(edges) - 2 and t[0] >= edges[knot + 1]:
            knot += 1

        phase_origin, origin = phase_edges[piece], edges[knot]
        for angle in range(3):
            for i in range(size):
                turns[angle, i] = 0.0
            for power in range(len(phase)):
                coefficient = phase[power, piece, angle]
                for i in range(size):
                    turns[angle, i] = turns[angle, i] * (t[i] - phase_origin) + coefficient
        cos_1, sin_1 = cos_n[1], sin_n[1]
        for i in range(size):
            x[i] = t[i] - origin
            cos_1[i], sin_1[i] = cos_sin(turns[0, i], DOUBLE)
        for n in range(2, top + 1):
            cos_old, sin_old, cos_new, sin_new = cos_n[n - 1], sin_n[n - 1], cos_n[n], sin_n[n]
            for i in range(size):
                c, s = cos_old[i], sin_old[i]
                cos_new[i], sin_new[i] = c * cos_1[i] - s * sin_1[i], s * cos_1[i] + c * sin_1[i]

        for k in range(len(index)):
            n, l, m = abs(index[k, 0]), index[k, 1], index[k, 2]
            sign = -1.0 if index[k, 0] < 0 else 1.0
            c3, c2 = amplitude[0, knot, k], amplitude[1, knot, k]
            c1, c0 = amplitude[2, knot, k], amplitude[3, knot, k]
            for i in range(size):
                value = ((c3 * x[i] + c2) * x[i] + c1) * x[i] + c0
                real[i] += value * cos_n[n, i]
                imaginary[i] += sign * value * sin_n[n, i]
            if k + 1 < len(index) and index[k + 1, 1] == l and index[k + 1, 2] == m:
                continue
            a_plus, a_cross = projection[k, 0], projection[k, 1]
            for i in range(size):
                c, s = cos_sin(l * turns[1, i] + m * turns[2, i], DOUBLE)
                re, im = real[i] * c - imaginary[i] * s, real[i] * s + imaginary[i] * c
                plus[i] += a_plus.real * re - a_plus.imag * im
                cross[i] += a_cross.real * re - a_cross.imag * im
                real[i] = imaginary[i] = 0.0
