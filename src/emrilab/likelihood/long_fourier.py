"""The likelihood of an AK that may plunge, over months or years, with a known spectrum.

It tabulates short Fourier transforms as `short_fourier` does, but follows the whole inspiral, keeps all
its harmonics and the full response, and sums the plunge sample by sample. Segments are as long as
the fastest chirp of the mass class allows: rough ones for the search, and fine ones for the posterior.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from emrilab.constants import Array
from emrilab.data.inner_product import TAPER, InnerProduct, ramp
from emrilab.data.series import Data
from emrilab.detectors.low_frequency import transfer_function
from emrilab.likelihood import chart, long_lines, long_sums
from emrilab.likelihood.long_chart import LongChart, scratch
from emrilab.likelihood.long_lines import WORK, Table
from emrilab.likelihood.long_near import NOWHERE, heterodyned
from emrilab.likelihood.long_sums import UNIT
from emrilab.likelihood.lookup import short_transforms, two_channels
from emrilab.likelihood.plunge import ENDING, Samples, memory
from emrilab.likelihood.population import YEAR, Plunging
from emrilab.likelihood.short_fourier import DAY, DURATIONS
from emrilab.threads import share
from emrilab.validation import InputError

LONGEST = 4.1 * YEAR
_SLOPE = 3.5 * DAY  # of the window, at least: neighbouring lines then beat several times as they fade in
# Radians by which the fastest chirp may leave a sinusoid in one segment; the longest segment; oversampling.
_ROUGH, _FINE = (0.8, 8 * DAY, 6), (0.012, 0.85 * DAY, 12)
_SHORTEST = 12_000.0  # seconds; a chirp that would need less lasts only for days
SEARCHED = (2, 5)  # harmonics


def long_product(data: Data) -> InnerProduct:
    """The inner product for A and E of these data."""
    if not DURATIONS[1] <= data.duration <= LONGEST:
        raise InputError(
            f"duration = {data.duration / DAY:.4g} days is outside {DURATIONS[1] / DAY:g} to {LONGEST / DAY:.0f} "
            "days; take longer data a part at a time, with data.stretch(start, duration)"
        )
    taper = 2 * _SLOPE / data.duration
    return InnerProduct.of(two_channels(data), taper=taper if taper > TAPER else None)


def _overlapping(series: Array) -> Array:
    """Segments twice as long, under triangles that add up to one: a line's amplitude then has no steps."""
    each = series.shape[2]
    length, padded = each + each // 2 * 2, np.pad(series.reshape(2, -1), ((0, 0), (each // 2, each // 2)))
    triangle = 1 - np.abs(np.arange(length) - (length - 1) / 2) / each
    return sliding_window_view(padded, length, axis=1)[:, ::each] * triangle.astype(np.float32)


class LongLikelihood:
    """ln L = ⟨d, h⟩ − ⟨h, h⟩/2 at points of `chart`, for the model "ak" or "tak", computed in `threads`."""

    def __init__(self, product: InnerProduct, population: Plunging, threads: int = 1) -> None:
        self.product, self.threads, self.white = product, threads, product.data
        self._near = NOWHERE
        self.chart = LongChart(population, product.samples * product.dt)
        if product.band[1] < 0.5 * self.chart.top:
            raise InputError(
                f"dt = {product.dt:g} s is too coarse for lines of up to {0.5 * self.chart.top:.2g} Hz"
            )
        self.top = min(self.chart.top, product.band[1])
        # The chirp of the fourth harmonic, a day before the lightest hole swallows the heaviest body.
        place = np.array([[0, 1, 0.5, 0, 0.5, 1.0]])
        u = self.chart.at(place, np.full((1, chart.COORDINATES), 0.5))
        speed = self.chart.tracks(u, population.plunge[1] - np.array([[2 * DAY, DAY]]))[0][0]
        self.chirp = float((speed[1] - speed[0]) @ (4, 2, 0) / DAY)

    def without(self, spectra: Array) -> Self:
        """The same likelihood, for the data less these whitened spectra."""
        other = copy(self)
        other.white, other._near = self.white - spectra, NOWHERE
        for name in ("rough", "fine"):
            other.__dict__.pop(name, None)
        return other

    def near(self, points: Array, model: str) -> Self:
        """The same likelihood, but far quicker among these points. The first should be near the peak."""
        near = heterodyned(points, self.chart, long_lines.harmonics(model), self.fine[0])
        other = copy(self)
        other._near = near
        return other

    def gain(self, f: Array) -> Array:
        """The weight of Michelson strain at each frequency, in units of UNIT."""
        p, f = self.product, np.maximum(f, 1e-6)
        transfer = np.abs(self._transfer(f)) * (f > p.band[0]) * (f < p.band[1])
        return transfer**2 / p.detector.psd("A", np.minimum(f, p.band[1]))

    def _transfer(self, f: Array) -> Array:
        return UNIT * transfer_function("lfa", self.product.detector.constellation.arm, f)

    def _passed(self, f: Array) -> Array:
        return ramp((1 - f / self.top) / 0.05)

    def _weighted(self, top: float) -> tuple[Array, Array]:
        """Frequencies from 0 to `top`, and the spectra whose sum with a Michelson strain's is ⟨d, h⟩."""
        p = self.product
        f = np.arange(min(int(top / p.df), p.bins.stop)) * p.df
        part = slice(len(f) - p.bins.start)
        coarse = np.linspace(0, top, 4096)
        transfer = np.interp(f[p.bins], coarse, self._transfer(coarse).conj() / (coarse + 1e-30) ** 2)
        spectra = self.white[:, part] * (p.scale[0, part] * transfer * f[p.bins] ** 2)
        return f, np.pad(spectra.astype(np.complex64), ((0, 0), (p.bins.start, 0)))

    def segments(self, longest: float, white: bool = False) -> tuple[Array, float, Array]:
        """The weighted data in the band of the lines by channel, segment and sample; their step; and GEOMETRY.

        With `white` they are weighted only so far that the noise is the same at all frequencies.
        """
        p, (f, spectra) = self.product, self._weighted(self.top)
        count = int(np.clip(np.ceil(1 / (p.df * longest)), 8, 0.9 * long_lines.SEGMENTS))
        count = fft.next_fast_len(count)
        each = fft.next_fast_len(int(1.02 * self.top / p.df / count) + 1)
        t = np.arange(count * each) / (count * each * p.df)
        window, weights = p.window(t), self._passed(f) * t[1] / 2
        if white:
            weights /= np.sqrt(np.interp(f, f[::64], self.gain(f[::64])) + 1e-30)
        series = fft.ifft(spectra * weights.astype(np.float32), len(t), norm="forward", workers=self.threads)
        series *= window.astype(np.float32)
        middles, weight = (
            t.reshape(count, each).mean(axis=1),
            t[1] * (window**2).reshape(count, each).sum(axis=1),
        )
        return series.reshape(2, count, each), t[1], long_lines.geometry(p.detector, middles, weight)

    def _tabulate(
        self, stray: float, longest: float, oversampling: int, exact: bool
    ) -> tuple[Table, Samples]:
        p = self.product
        series, step, geometry = self.segments(
            np.clip(np.sqrt(4 * stray / (np.pi * self.chirp)), _SHORTEST, longest)
        )
        each = series.shape[2]
        with fft.set_workers(self.threads):
            f, transforms = short_transforms(
                _overlapping(series) if exact else series, step, oversampling * each
            )
            wide = np.zeros((2, 1), np.float32)
            if exact:
                wide = fft.irfft(self._weighted(p.band[1])[1], p.length, norm="forward")[:, : p.samples]
                wide = wide * p.sampled_window.astype(np.float32) / np.float32(2)
        f = f + f[1] / 2  # a look-up takes the weight in the middle of its cell
        table = Table(
            transforms.view(np.float32), (self.gain(f) * self._passed(f)).astype(np.float32),
            f[1] - f[0], each, geometry,
        )  # fmt: skip
        return table, Samples(series.reshape(2, -1), step, wide, p.dt, memory(self.gain, p.dt))

    @cached_property
    def rough(self) -> tuple[Table, Samples]:
        return self._tabulate(*_ROUGH, exact=False)

    @cached_property
    def fine(self) -> tuple[Table, Samples]:
        return self._tabulate(*_FINE, exact=True)

    def statistic(self, u: Array, span: float, snr: float, stiffness: float) -> Array:
        """The search's statistic, coherent over `span` seconds, less `stiffness` times the orbit's excess."""
        u, result, table = np.ascontiguousarray(u), np.empty(len(u)), self.rough[0]
        block = max(round(span / table.geometry["span"][0]), 1)
        given = (
            self.chart.bounds,
            long_lines.harmonics("smooth", *SEARCHED),
            table,
            block,
            float(snr),
            float(stiffness),
        )
        share(
            lambda part: long_sums.statistic(u[part], *given, result[part], scratch(WORK)),
            len(u),
            self.threads,
        )
        return result

    def fit(
        self, u: Array, model: str, peak: bool = False, stiffness: float = np.inf, faded: bool = False
    ) -> Array:
        """The states with their phases, distance and ln L. With `peak`, those that fit best.

        The model "smooth" is the search's: its four harmonics, in rough segments. Its plunge is always
        `faded` over a segment, which is less accurate, but leaves ln L a smooth function of that time.
        """
        u, states, exact = np.ascontiguousarray(u), np.empty(len(u), chart.STATE), model != "smooth"
        w, harmonics = self.product.window, long_lines.harmonics(model, *(() if exact else SEARCHED))
        given = (
            self.chart.bounds, harmonics, *((*self.fine, self._near) if exact else (*self.rough, NOWHERE)),
            np.array([w.start, w.stop, w.slope]), exact, exact and not faded, *self.chart.population.distance,
            peak, float(stiffness),
        )  # fmt: skip
        share(
            lambda part: long_sums.fit(u[part], *given, states[part], scratch(WORK, ENDING)),
            len(u),
            self.threads,
        )
        return states

    def __call__(self, u: Array, model: str, faded: bool = False) -> tuple[Array, Array]:
        """ln L and ln prior, as the sampler wants them."""
        states = self.fit(u, model, faded=faded)
        return states["ln_l"], states["ln_prior"]

    def peak(self, u: Array, model: str, stiffness: float = np.inf) -> Array:
        """ln L, maximized over Φ, γ and the distance."""
        return self.fit(u, model, True, stiffness)["ln_l"]
