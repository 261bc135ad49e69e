"""The likelihood of the truncated AK in the LFA, with a known spectrum, over the whole of a wide prior.

The noise-weighted data are cut into segments of about a day, and each segment's Fourier transform is
tabulated finely. Within a segment a line has one frequency, so its product with the data is one look-up.
"""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import fft

from emrilab.constants import GIGAPARSEC_SECONDS, SOLAR_MASS_SECONDS, Array
from emrilab.data.inner_product import InnerProduct
from emrilab.data.series import Data
from emrilab.detectors import low_frequency
from emrilab.kernels import formula, vector_kernel
from emrilab.likelihood.chart import LINES, Chart, cubic
from emrilab.likelihood.lookup import align, between, phasor, short_transforms, sidebands, two_channels
from emrilab.likelihood.population import Population
from emrilab.validation import InputError, choice
from emrilab.waveforms.analytic import truncated_radial

DAY = 86_400.0
DURATIONS = (5 * DAY, 31 * DAY)  # the chart's cubic phases and the search's grids hold over these
_SEGMENT = 75_600.0  # seconds, at most; a medium-mass line strays from a sinusoid by 0.02 rad in one
_OVERSAMPLING = 32
_N, _M = np.resize(LINES, (32, 2)).T.astype(float).copy()  # padded to whole SIMD registers
_PAIRS = np.triu_indices(3)


class ShortFourierLikelihood:
    """ln L = ⟨d, h⟩ − ⟨h, h⟩/2 at points of `chart`, for A and E of the mldc detector."""

    def __init__(self, data: Data, population: Population, response: str = "lfa") -> None:
        data = two_channels(data)
        if not DURATIONS[0] <= data.duration <= DURATIONS[1]:
            raise InputError(
                f"duration = {data.duration / DAY:.4g} days is outside {DURATIONS[0] / DAY:g} to "
                f"{DURATIONS[1] / DAY:g} days; take longer data a part at a time, with data.stretch(start, duration)"
            )
        self.response = choice("response", response, low_frequency.FORMS)
        self.product = p = InnerProduct.of(data)
        self.chart = Chart(population, data.detector.constellation, data.duration)
        if p.band[1] < 0.6 * self.chart.top:
            raise InputError(
                f"dt = {data.dt:g} s is too coarse for lines of up to {0.6 * self.chart.top:.2g} Hz"
            )
        self.bins = slice(p.bins.start, min(p.bins.stop, int(self.chart.top / p.df)))
        self.white = p.data[:, : self.bins.stop - self.bins.start]
        self.scale = p.scale[0, : self.white.shape[1]]

        # Complex samples need only be as dense as the band is wide.
        segments = max(12, int(np.ceil(data.duration / _SEGMENT)))
        each = fft.next_fast_len(int(1.02 * self.chart.top / p.df / segments) + 1)
        self.t = np.arange(segments * each) / (segments * each * p.df)
        self.window = p.window(self.t)
        self._shape = segments, each
        self._tabulate()

    def without(self, spectra: Array) -> Self:
        """The same likelihood, for the data less these whitened spectra."""
        other = copy(self)
        other.white = self.white - spectra[:, : self.white.shape[1]]
        other._tabulate()
        return other

    def series(self, spectra: Array) -> Array:
        """Σ spectra × exp(2πift) at the times `t`, for spectra over `bins`."""
        return fft.ifft(np.pad(spectra, ((0, 0), (self.bins.start, 0))), len(self.t), norm="forward")

    def transfer(self, f: Array) -> Array:
        return low_frequency.transfer_function(self.response, self.product.detector.constellation.arm, f)

    def geometry(self, t: Array) -> Array:
        """A row for each time: s; the centre's offset in s and its velocity; the two tensors' upper triangles."""
        detector, half = self.product.detector, self.chart.half
        before, after = (
            low_frequency.rigid_positions(detector.constellation, t + x).mean(axis=1) for x in (-1, 1)
        )
        tensors = (low_frequency.tensors(detector, "AE", t) * (2 - np.eye(3)))[:, :, *_PAIRS]
        offset = ((before + after) / 2 - self.chart.frame[3]) / half
        return np.ascontiguousarray(
            np.c_[t / half - 1, offset, (after - before) / 2, tensors.reshape(len(t), 12)]
        )

    def _tabulate(self) -> None:
        segments, each = self._shape
        p, step = self.product, self.t[1]
        weighted = (self.series(self.white * self.scale / 2) * self.window * step).reshape(2, segments, each)
        f, transform = short_transforms(weighted, step, _OVERSAMPLING * each)
        heard = (f > p.band[0]) & (f < self.bins.stop * p.df)
        transfer = heard * self.transfer(f)
        transform *= transfer[:, None]
        self._table = transform.view(np.float32)
        self._gain = np.abs(transfer) / np.sqrt(p.detector.psd("A", np.maximum(f, f[1])))
        self._spacing = f[1] * self.chart.half  # in turns per unit of s

        # The window's square rises like a step blurred over 0.16 of its slope, at 5/8 of the way up.
        w = p.window
        edges = np.array([w.start + 0.625 * w.slope, w.stop - 0.625 * w.slope])
        self._rows = self.geometry(np.r_[self.t.reshape(segments, each).mean(axis=1), edges])
        self._weights = step * (self.window**2).reshape(segments, each).sum(axis=1)
        self._blur = 2 * np.pi * 0.16 * w.slope / self.chart.half

    def fit(self, u: Array, anchor: float = np.nan, peak: bool = False) -> Array:
        """The chart's states with their phases, distance and ln L. With `peak`, those that fit best."""
        states = self.chart.place(u, anchor)
        _fit(
            np.ascontiguousarray(u), states, self._rows, self._table, self._gain, self._weights,
            self._spacing, self._blur, *self.chart.population.distance, peak,
        )  # fmt: skip
        return states

    def loudest_line(self, point: Array) -> float:
        """The frequency in Hz of the line that has the highest SNR at this point."""
        count = len(self._rows)
        radial, pattern = np.empty((count, 5), complex), np.empty((count, 2, 5), complex)
        factorize(self.chart.place(point[None])[0], self._rows, radial, pattern, np.empty((count, 3)))
        f = self.chart.frequencies(point[None])[0]
        gain = np.interp(f * self.chart.half / self._spacing, np.arange(len(self._gain)), self._gain)
        return float(
            f[
                np.argmax(
                    np.outer(abs(radial[count // 2]), np.linalg.norm(pattern, axis=(0, 1))).ravel() * gain
                )
            ]
        )

    def __call__(self, u: Array, anchor: float = np.nan) -> tuple[Array, Array]:
        """ln L and ln prior, as the sampler wants them."""
        states = self.fit(u, anchor)
        return states["ln_l"], states["ln_prior"]

    def peak(self, u: Array) -> Array:
        """ln L, maximized over Φ, γ and the distance."""
        return self.fit(u, peak=True)["ln_l"]


@vector_kernel
def factorize(state: Any, rows: Array, radial: Array, pattern: Array, speed: Array) -> None:
    """Fill in the lines at 1 Gpc: at row k, channel c holds Re Σ radial[k, n − 1] × pattern[k, c, m′ + 2].

    speed[k] gets the rates of Φ, γ and α, in turns per unit of s.
    """
    path, axes, view = state.path, state.axes, state.facing
    scale = state.mu * SOLAR_MASS_SECONDS / GIGAPARSEC_SECONDS
    left, right = sidebands(state.Y, view)
    x, y, z = (
        complex(axes[1, 0], -axes[2, 0]),
        complex(axes[1, 1], -axes[2, 1]),
        complex(axes[1, 2], -axes[2, 2]),
    )
    squares = (x * x, x * y, x * z, y * y, y * z, z * z)
    for k in range(len(rows)):
        s, doppler = rows[k, 0], 1.0
        for i in range(3):
            s += axes[0, i] * rows[k, 1 + i]
            doppler += axes[0, i] * rows[k, 4 + i]
        for i in range(3):
            speed[k, i] = doppler * (path[i, 1] + s * (2 * path[i, 2] + 3 * s * path[i, 3]))
        orbit, node = phasor(cubic(path[0], s)), phasor(cubic(path[2], s))
        carrier = scale * cubic(path[4], s) * phasor(2 * cubic(path[1], s))
        harmonics = truncated_radial(cubic(path[3], s))
        for n in range(5):
            carrier *= orbit
            radial[k, n] = complex(harmonics[n] * carrier.real, harmonics[n] * carrier.imag)
        nodes = (np.conj(node * node), np.conj(node), 1.0 + 0j, node, node * node)
        for c in range(2):
            plus = cross = 0.0
            for i in range(6):
                plus += rows[k, 7 + 6 * c + i] * squares[i].real
                cross += rows[k, 7 + 6 * c + i] * squares[i].imag
            for m in range(5):
                even, odd = left[m] + right[m], right[m] - left[m]
                seen = complex(plus * even.real - cross * odd.imag, plus * even.imag + cross * odd.real)
                pattern[k, c, m] = seen * nodes[m]


@formula
def _norm(
    state: Any, rows: Array, pattern: Array, gain: Array, weights: Array, spacing: float, blur: float, heard: Array
) -> float:  # fmt: skip
    """⟨h, h⟩ at 1 Gpc: each line with itself, and with the others of its harmonic, which beat against it."""
    path, first, last = state.path, len(weights), len(weights) + 1
    harmonics = truncated_radial(path[3, 0])
    scale = path[4, 0] * state.mu * SOLAR_MASS_SECONDS / GIGAPARSEC_SECONDS
    for n in range(5):
        for m in range(5):
            x = ((n + 1) * path[0, 1] + 2 * path[1, 1] + (m - 2) * path[2, 1]) / spacing
            x = min(max(x, 0.0), len(gain) - 2)
            j = int(x)
            heard[m, n] = scale * harmonics[n] * (gain[j] + (x - j) * (gain[j + 1] - gain[j]))
    total = duration = 0.0
    for weight in weights:
        duration += weight
    half_sweep = np.pi * (cubic(path[2], rows[last, 0]) - cubic(path[2], rows[first, 0]))
    for gap in range(5):
        # ∫ g(t) exp(i gap α) dt, with g a straight line between its values at the window's two edges.
        z = gap * half_sweep + 1e-4
        turn = phasor(z / (2 * np.pi))
        edge = complex(turn.imag / z, (turn.imag - z * turn.real) / (z * z)) * np.conj(turn)
        edge *= duration * np.exp(-0.5 * (gap * path[2, 1] * blur) ** 2)
        for m in range(5 - gap):
            power = shared = 0.0
            for n in range(5):
                shared += heard[m, n] * heard[m + gap, n]
            for c in range(2):
                if gap:
                    power += (pattern[last, c, m + gap] * np.conj(pattern[last, c, m]) * edge).real
                    power += (np.conj(pattern[first, c, m + gap]) * pattern[first, c, m] * edge).real
                else:
                    for k in range(first):
                        power += weights[k] * (pattern[k, c, m].real ** 2 + pattern[k, c, m].imag ** 2)
            total += shared * power
    return total


@vector_kernel
def _fit(
    u: Array, states: Array, rows: Array, table: Array, gain: Array, weights: Array,
    spacing: float, blur: float, nearest: float, furthest: float, peak: bool,
) -> None:  # fmt: skip
    segments, end = len(weights), table.shape[1] - 2
    radial, pattern = np.empty((len(rows), 5), np.complex128), np.empty((len(rows), 2, 5), np.complex128)
    speed, sums, heard = np.empty((len(rows), 3)), np.empty(5, np.complex128), np.empty((5, 5))
    place, beyond = np.empty((segments, len(_N)), np.int32), np.empty((segments, len(_N)), np.float32)
    for point in range(len(states)):
        state = states[point]
        if state.ln_prior == -np.inf:
            continue
        factorize(state, rows, radial, pattern, speed)
        sums[:] = 0
        for k in range(segments):  # first all the places in the table, so that the look-ups do not wait
            orbit, apse, node = speed[k, 0] / spacing, 2 * speed[k, 1] / spacing, speed[k, 2] / spacing
            for line in range(len(_N)):
                x = min(max(_N[line] * orbit + apse + _M[line] * node, 0.0), end)
                place[k, line], beyond[k, line] = np.int32(x), x - np.int32(x)
        for k in range(segments):
            for n in range(5):
                total = 0j
                for m in range(5):
                    j, ahead = np.uint32(place[k, 5 * n + m]), beyond[k, 5 * n + m]
                    total += pattern[k, 0, m] * between(table, k, j, 0, ahead) + pattern[k, 1, m] * between(
                        table, k, j, 2, ahead
                    )
                sums[n] += radial[k, n] * total
        norm = _norm(state, rows, pattern, gain, weights, spacing, blur, heard)
        align(u[point], state, sums, np.sqrt(max(norm, 1e-300)), nearest, furthest, peak)
