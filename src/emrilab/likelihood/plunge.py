"""The end of a template that stops dead, as the MLDC's do, within the data.

The step spreads power to frequencies far above the lines, where the noise can be a thousand times
weaker, so it has an SNR of its own: about 1 for a source of SNR 30. The last stretch is therefore
summed sample by sample, first in the band of the lines and then, for its last hours, in the whole band.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from emrilab.constants import Array
from emrilab.kernels import formula, vector_kernel
from emrilab.likelihood.long_lines import (
    COMBS,
    SEGMENTS,
    Table,
    f4,
    heard,
    of_line,
    response_at,
    scaled,
    squared,
    turn,
)

_HANDOVER, _MOST = 5760.0, 2048  # seconds, and at most how many samples, from the one band to the other
_LAGS, _LINES = 2**16, 5 * COMBS
_SLOWEST_BEAT = 2e-4  # over the sum of two frequencies: lines that cross at the cut soon chirp apart
_ECHO, _BINS = 480.0, 11  # seconds about the cut that hold the response to a step, and its frequencies

# Samples of the weighted data, by channel, and their times from the `cut`. Then each line there: its
# frequency, its `wave` before the response, and its amplitude by channel and polarization. `echo` holds
# the response by frequency, channel and polarization, and `heard` the data's spectrum. The rest is scratch.
ENDING = np.dtype([
    ("cut", float), ("count", int), ("lag", f4, SEGMENTS), ("data", f4, (4, SEGMENTS)),
    ("f", float, _LINES), ("wave", complex, _LINES), ("line", complex, (_LINES, 4)), ("sum", float, (10, _LINES)),
    ("echo", complex, (_BINS, 4)), ("heard", complex, (_BINS, 2)), ("spectra", complex, 4),
])  # fmt: skip


class Samples(NamedTuple):
    """The weighted data times their step in time: `narrow`, complex, in the band of the lines; and `wide`, real.

    With K the autocorrelation of the weights, `memory` holds ∫ K(τ) exp(−2πifτ) dτ over τ > 0, and the
    same with τK, for f from 0 to the Nyquist frequency.
    """

    narrow: Array
    narrow_step: float
    wide: Array
    dt: float
    memory: Array


def memory(gain: Any, dt: float) -> Array:
    """`Samples.memory` for an inner product 4 Re ∫ gain(f) g̃ h̃* df."""
    causal = fft.irfft(2 * gain(fft.rfftfreq(_LAGS, dt)))[: _LAGS // 2]
    causal *= np.cos(np.pi * np.arange(len(causal)) / _LAGS) ** 2  # the band's edges ring on for ever
    causal[0] /= 2
    return fft.rfft([causal, causal * dt * np.arange(len(causal))], _LAGS)


@formula
def _handover(dt: float) -> float:
    return min(_HANDOVER, _MOST * dt)


@formula
def cut_time(orbit: Any, g: Any, x: float, y: float, dt: float) -> tuple[float, float, float]:
    """Half a step after the detector's last sample of the wave; and that time at the Sun, and its rate."""
    longitude = g.rate * orbit.plunge + g.kappa
    cos, sin = g.radius * np.cos(longitude), g.radius * np.sin(longitude)
    doppler = 1 + g.rate * (y * cos - x * sin)
    cut = (np.ceil((orbit.plunge - (x * cos + y * sin) / doppler) / dt) - 0.5) * dt
    return cut, orbit.plunge + x * cos + y * sin + (cut - orbit.plunge) * doppler, doppler


@vector_kernel
def gather(samples: Samples, each: int, cut: float, ending: Any) -> int:
    """Collect the samples up to the cut, and return how many whole segments of `each` come before them."""
    span, step, dt, j = _handover(samples.dt), samples.narrow_step, samples.dt, 0
    whole = int(max((cut - span) / step - each / 2, 0.0)) // each
    middle = (whole - 0.5) * each - 0.5  # of the last whole segment, whose triangle falls from there
    for i in range(max(int(middle) + 1, 0), min(int(cut / step) + 1, samples.narrow.shape[1])):
        lag = i * step - cut
        fade = turn(f4(min(-lag / span, 1.0) / 4)).imag ** 2 * f4(min((i - middle) / each, 1.0))
        ending.lag[j] = lag
        for c in range(2):
            z = scaled(samples.narrow[c, i], fade)
            ending.data[2 * c, j], ending.data[2 * c + 1, j] = z.real, -z.imag
        j += 1
    for i in range(int(max(cut - span, 0.0) / dt) + 1, min(int(cut / dt) + 1, samples.wide.shape[1])):
        lag = i * dt - cut
        fade = turn(f4(lag / span / 4)).real ** 2
        ending.lag[j] = lag
        for c in range(2):
            ending.data[2 * c, j], ending.data[2 * c + 1, j] = samples.wide[c, i] * fade, 0
        j += 1
    ending.cut, ending.count = cut, j
    return whole


@vector_kernel
def last_stretch(
    comb: int, m: int, k: int, table: Table, g: Any, work: Any, ending: Any, sums: Array
) -> None:
    """Note line m′ of a comb at the cut, which column k holds, and add those samples to its `sums`.

    The detector turns by a degree a day, so its response goes on as it did from the column before.
    """
    f, bend = of_line(comb, m, work.speed, k), of_line(comb, m, work.chirp, k) * f4(0.5)
    zero: Any = np.complex64(0)
    A = E = early_A = early_E = zero
    for j in range(ending.count):
        lag, data = ending.lag[j], ending.data
        z = turn(lag * (f + bend * lag))
        a, e = z * complex(data[0, j], data[1, j]), z * complex(data[2, j], data[3, j])
        A, E, early_A, early_E = A + a, E + e, early_A + scaled(a, lag), early_E + scaled(e, lag)
    line, before, past = 5 * comb + m + 2, max(k - 1, 0), (ending.cut - g.t[k]) / g.span
    phase, own = complex(work.turn[0, k], work.turn[1, k]), ending.line[line]
    ending.f[line], ending.wave[line] = f, work.amplitude[comb, k] * phase
    for part, (total, early) in enumerate(((A, early_A), (A, early_A), (E, early_E), (E, early_E))):
        slope = (heard(work, part, k) - heard(work, part, before)) * phase
        own[part] = heard(work, part, k) * phase + past * slope
        sums[part % 2] += own[part] * total + slope * early / g.span
    # The stretch's length and its moment about column k, in segments: it fades in from the column before.
    length, moment, gain = past + 1 / 2, past**2 / 2 - 1 / 6, table.gain[work.place[k]]
    _add_norms(gain * (length + moment), k, work, sums)
    _add_norms(-gain * moment, before, work, sums)


@formula
def _add_norms(weight: float, k: int, work: Any, sums: Array) -> None:
    sums[2] += weight * work.gram[0, k]
    sums[3] += weight * work.gram[1, k]
    sums[4] += weight * complex(work.gram[2, k], work.gram[3, k])


@vector_kernel
def silence(
    comb: int, m: int, k: int, least: float, samples: Samples, table: Table, g: Any, work: Any, sums: Array
) -> None:  # fmt: skip
    """Correct a line's `sums` for a dead stop where e falls to `least`, within the triangle of column k."""
    each = table.each
    lived, middle = (work.e[k] - least) / (work.e[k] - work.e[k + 1]), (g.segment[k] + 0.5) * each - 0.5
    turns, A, E = of_line(comb, m, work.speed, k) * f4(samples.narrow_step), np.complex64(0), np.complex64(0)
    for i in range(int(middle) + 1, int(middle) + 1 + each):
        x = (i - middle) / each
        z = scaled(turn(turns * f4(i - middle)), f4((x < lived) + x - 1))
        A, E = A + z * samples.narrow[0, i].conjugate(), E + z * samples.narrow[1, i].conjugate()
    phase = complex(work.turn[0, k], work.turn[1, k])
    for p in range(2):
        sums[p] += (heard(work, p, k) * A + heard(work, 2 + p, k) * E) * phase
    _add_norms((lived - 0.5) * table.gain[work.place[k]], k, work, sums)


@vector_kernel
def _step_norm(samples: Samples, ending: Any) -> float:
    """What the cut adds to ⟨h, h⟩: the lines beat against each other, and each spreads to other frequencies."""
    f, b, total = ending.f, ending.sum, 0.0
    for j in range(len(f)):
        if b[0, j] == 0:
            continue
        p = q = r = s = 0.0
        for k in range(len(f)):
            below, above = f[j] - f[k], f[j] + f[k]
            minus, plus = below / (below * below + (_SLOWEST_BEAT * above) ** 2), 1 / above
            p, q = p + b[0, k] * (plus + minus), q + b[1, k] * (plus - minus)
            r, s = r + b[2, k] * (plus + minus), s + b[3, k] * (plus - minus)
        x = min(f[j] * samples.dt * _LAGS, _LAGS // 2 - 1)
        at = int(x)
        kept = samples.memory[0, at] + (x - at) * (samples.memory[0, at + 1] - samples.memory[0, at])
        beats = complex(b[0, j], b[1, j]) * complex(p, q) + complex(b[2, j], b[3, j]) * complex(r, s)
        power = b[0, j] ** 2 + b[1, j] ** 2 + b[2, j] ** 2 + b[3, j] ** 2
        total += (beats * kept).imag / (2 * np.pi) - power * samples.memory[1, at].real / 2
    return total


@formula
def _bins(dt: float) -> int:
    return min(_BINS, int(_ECHO / (2 * dt)))


@vector_kernel
def echo(samples: Samples, g: Any, k: int, work: Any, ending: Any) -> None:
    """Note the response and the data's spectrum at the cut, in column k, at the frequencies of a step."""
    dt, middle, half = samples.dt, int(ending.cut / samples.dt) + 1, int(_ECHO / 2 / samples.dt)
    for j in range(_bins(dt)):
        f, past = (j + 0.5) / _ECHO, (ending.cut - g.t[k]) / g.span
        now, before = response_at(f4(f), g, k, work), response_at(f4(f), g, max(k - 1, 0), work)
        for part in range(4):
            ending.echo[j, part] = now[part] + past * (now[part] - before[part])
        A = E = np.complex64(0)
        for i in range(max(middle - half, 0), min(middle + half, samples.wide.shape[1])):
            lag = i * dt - ending.cut
            z = scaled(turn(f4(f * lag)), turn(f4(lag / (2 * _ECHO))).real ** 2)
            A, E = A + scaled(z, samples.wide[0, i]), E + scaled(z, samples.wide[1, i])
        ending.heard[j, 0], ending.heard[j, 1] = A, E


@formula
def _pole(f: float, dt: float) -> float:
    """A step's spectrum over i, at f from its line. It is blunted there, where the two responses agree anyway."""
    sin = turn(f4(f * dt / 2)).imag
    return dt * sin / (sin * sin + (np.pi * dt / (4 * _ECHO)) ** 2) / 2


@vector_kernel
def step_terms(samples: Samples, weights: Array, ending: Any) -> tuple[float, float]:
    """What the cut adds to ⟨d, h⟩ and to ⟨h, h⟩. `weights` holds each line's coefficients of + and ×.

    The sums so far gave all that a line spreads the response at its own frequency. This puts that right.
    """
    b, dt, spectra = ending.sum, samples.dt, ending.spectra
    for line in range(_LINES):
        for i in range(2):
            z = weights[line, 0] * ending.line[line, 2 * i] + weights[line, 1] * ending.line[line, 2 * i + 1]
            w = weights[line, i] * ending.wave[line]
            b[2 * i, line], b[2 * i + 1, line], b[2 * i + 4, line], b[2 * i + 5, line] = (
                z.real,
                z.imag,
                w.real,
                w.imag,
            )
    match, norm = 0.0, _step_norm(samples, ending)
    for j in range(_bins(dt)):
        f = (j + 0.5) / _ECHO
        for line in range(_LINES):
            below, above = _pole(f - ending.f[line], dt), _pole(f + ending.f[line], dt)
            b[8, line], b[9, line] = below + above, below - above
        for i in range(4):  # A and E as they were summed, then + and × before any response
            real = imaginary = 0.0
            for line in range(_LINES):
                real, imaginary = (
                    real - b[2 * i + 1, line] * b[9, line],
                    imaginary + b[2 * i, line] * b[8, line],
                )
            spectra[i] = complex(real, imaginary)
        gain = samples.memory[0, int(f * dt * _LAGS)].real
        for c in range(2):
            true = ending.echo[j, 2 * c] * spectra[2] + ending.echo[j, 2 * c + 1] * spectra[3]
            match += ((true - spectra[c]) * ending.heard[j, c]).real / _ECHO
            norm += (squared(true) - squared(spectra[c])) * gain / _ECHO
    return match, norm
