"""The first stage of the long search: power summed along the tracks of an orbit's lines, up to its plunge.

The tracks of one orbit slide together in frequency, so it stands for many. Its best line is the anchor,
and the other lines then add their power over a grid of the two spacings. No angle enters.
"""

from typing import Any

import numpy as np
from scipy import fft

from emrilab.constants import Array
from emrilab.kernels import formula, vector_kernel
from emrilab.likelihood import long_lines
from emrilab.likelihood.chart import LABEL, LINES, cubic
from emrilab.likelihood.long_chart import EPOCH, ROUGH, locate, piece_at, scratch, settle
from emrilab.likelihood.long_fourier import SEARCHED, LongLikelihood
from emrilab.likelihood.long_lines import WORK, f4, share_of
from emrilab.likelihood.long_sums import EXPECTED_SNR, fading
from emrilab.threads import share

_SWEEP, _ROW = 8.0, 1.5  # bins that the fastest line sweeps in a segment, and between dechirped rows
_SHORTEST = 160_000.0  # seconds; shorter segments would hold too little of a signal to show it
_LEVELS, _LINEAR = 8, 16  # a byte holds the power in eighths up to 16, and its logarithm beyond
_SLIDE, _RADIAL, _NODAL = 128, 24, 8  # in half-bins: the anchor's range, and the spacings' either way
_PAD = 3 * _RADIAL + 4 * _NODAL
_FAINTEST = 0.01  # a line with a smaller expected share of the power is left out
_PROMISING = 6.5  # the anchor's score that earns a look at the other lines
_LOW, _HIGH = SEARCHED
_SCORES = np.dtype([("sum", f4, _SLIDE), ("score", f4, (len(LINES), _SLIDE + 2 * _PAD))])


def segment_length(like: LongLikelihood) -> float:
    """Of the spectrogram, in seconds, at most."""
    return min(max(np.sqrt(_SWEEP / like.chirp), _SHORTEST), like.chart.duration / 8)


class Tracks:
    """A spectrogram of the data, whose segments last `span` seconds."""

    def __init__(self, like: LongLikelihood) -> None:
        self.like = like
        series, step, self.geometry = like.segments(segment_length(like), white=True)
        _, count, each = series.shape
        self.span, lag = each * step, (np.arange(each) - (each - 1) / 2) * step
        chirps = np.arange(0.5, 1.3 * like.chirp * self.span**2 / _ROW + 0.5) * _ROW / self.span**2
        self.power = np.empty((count, len(chirps), 2 * each), np.uint8)
        noise = 2 * self.geometry["weight"][0, :count, None] + f4(1e-3 * self.span)
        for row, chirp in enumerate(chirps):
            straight = series * np.exp(-1j * np.pi * chirp * lag**2).astype(np.complex64)
            power = (np.abs(fft.fft(straight, 2 * each, workers=like.threads)) ** 2).sum(axis=0) / noise
            loud = power > _LINEAR
            power[loud] = _LINEAR + 4 * np.log(power[loud] / _LINEAR)
            self.power[:, row] = np.minimum(power * _LEVELS + 0.5, 255)
        self.gain = like.gain(np.arange(2 * each) / (2 * self.span)).astype(f4)

    def scan(self, u: Array) -> tuple[Array, Array, Array]:
        """Each orbit's score, about −ln of its chance in noise, and the orbit anchored on its best line.

        Last come the shifts in Hz of the anchor, ν and the nodal rate that give this score.
        """
        u, score, shifts = u.copy(), np.full(len(u), -np.inf), np.zeros((len(u), 3))
        given = (
            self.like.chart.bounds,
            long_lines.harmonics("smooth", *SEARCHED),
            self.geometry,
            self.gain,
            self.power,
        )
        share(
            lambda part: _scan(u[part], *given, score[part], shifts[part], scratch(WORK, _SCORES)),
            len(u),
            self.like.threads,
        )
        return score, u, shifts / (2 * self.span)


@vector_kernel
def _slide(
    n: int, m: int, least: float, span: float, count: int, power: Array, work: Any, scores: Any
) -> None:
    """The weighted sum of the power along line (n, m′), for each of its shifts."""
    _, rows, size = power.shape
    flat = power.reshape(-1)
    for i in range(_SLIDE):
        scores.sum[i] = 0
    for k in range(count):
        weight = work.power[n - 1, k]
        if weight > least:
            f = n * work.speed[0, k] + work.speed[1, k] + m * work.speed[2, k]
            chirp = n * work.chirp[0, k] + work.chirp[1, k] + m * work.chirp[2, k]
            row = min(max(int(chirp * span * span * (1 / _ROW)), 0), rows - 1)
            first = min(max(int(2 * span * f + 0.5) - _SLIDE // 2, 0), size - _SLIDE)
            start = np.uint64((k * rows + row) * size + first)
            for i in range(np.uint64(_SLIDE)):
                scores.sum[i] += weight * f4(flat[start + i])


@formula
def _comb(
    scores: Any, active: Array, label: int, shift: int, radial: int, nodal: int
) -> tuple[float, int, int]:
    """The best total of all the lines, with the changes in the two spacings that give it."""
    best = (-np.inf, 0, 0)
    for j in range(-nodal, nodal + 1):
        for i in range(2 * radial + 1):
            scores.sum[i] = 0
        for line in active:
            stride = LINES[line, 0] - LINES[label, 0]
            first = _PAD + shift + (LINES[line, 1] - LINES[label, 1]) * j - stride * radial
            for i in range(2 * radial + 1):
                scores.sum[i] += scores.score[line, np.uint64(first + stride * i)]
        for i in range(2 * radial + 1):
            if scores.sum[i] > best[0]:
                best = (float(scores.sum[i]), i - radial, j)
    return best


@vector_kernel
def _scan(
    points: Array, bounds: Array, model: Array, geometry: Array, gain: Array, power: Array,
    result: Array, shifts: Array, records: Any,
) -> None:  # fmt: skip
    state, orbit, work, scores = records
    scores.score[:], active, g = 0, np.empty(len(LINES), np.int64), geometry[0]
    for point in range(len(points)):
        u = points[point]
        if not locate(u, bounds, ROUGH, state, orbit):
            continue
        count = fading(orbit, g, 0.0, 0.0, work)
        total = long_lines.amplitudes(model, g, gain, 0.5 / g.span, count, work)
        lines, top, label, shift, cost = 0, 0.0, 0, 0, 0.0
        for n in range(_LOW, _HIGH + 1):
            least, first, second = 0.2 * work.power[n - 1, :count].sum() / count, 0.0, 1e-300
            for weight in work.power[n - 1, :count]:
                if weight > least:
                    first, second = first + weight, second + float(weight) ** 2
            shape = 2 * first * first / second  # of the gamma distribution that the sum nearly has in noise
            for m in range(-2, 3):
                part, line = first / (total + 1e-30) * share_of(m, state.Y), 5 * n + m - 3
                if not part > _FAINTEST:
                    continue
                _slide(n, m, least, g.span, count, power, work, scores)
                expected = (EXPECTED_SNR**2 * part) ** 2 / (4 * shape)  # (excess/its deviation in noise)²
                scale, trust, highest = (
                    f4(1 / (2 * _LEVELS * first)),
                    f4(shape * expected / (1 + expected) / 2),
                    0,
                )
                for i in range(_SLIDE):
                    y = max(scores.sum[i] * scale - f4(1), f4(0))
                    scores.score[line, _PAD + i] = value = trust * y * y / (f4(1) + f4(0.6) * y)
                    highest += 1 if value > max(top, _PROMISING) else 0
                if highest:
                    shift = int(scores.score[line].argmax()) - _PAD
                    top, label = scores.score[line, _PAD + shift], line
                active[lines], lines, cost = line, lines + 1, cost + np.log1p(expected) / 8
        if top:
            radial = min(int(0.1 * g.span * work.speed[0, count // 2]), _RADIAL)
            nodal = min(int(0.4 * g.span * work.speed[2, count // 2]), _NODAL)
            best, shifts[point, 1], shifts[point, 2] = _comb(
                scores, active[:lines], label, shift, radial, nodal
            )
            result[point], shifts[point, 0] = best - cost, shift - _SLIDE // 2
            epoch, u[LABEL] = u[EPOCH] * bounds[6, 1], (label + 0.5) / len(LINES)
            piece = piece_at(orbit, epoch, orbit.first)
            c, s = orbit.cubics[piece], epoch - orbit.origin[piece]
            settle(u, bounds, state, cubic(c[4], s), cubic(c[3], s))
