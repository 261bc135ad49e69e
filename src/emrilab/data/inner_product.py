"""The noise-weighted inner product, with the window and the band that make it safe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from emrilab.constants import Array
from emrilab.data.series import Data
from emrilab.validation import InputError, number

BLANK = 750.0  # seconds ignored at each end, where TDI output depends on strain outside the data
TAPER = 0.02  # the fraction of the data in the two slopes of the Tukey window
SHORTEST_SLOPE = 10_000.0  # seconds; a steeper one smears lines over a changing noise spectrum
PASSBAND = 0.8  # of the Nyquist frequency; simulated signals are filtered above it


def ramp(x: Array) -> Array:
    """A smooth step from 0 at x ≤ 0 to 1 at x ≥ 1."""
    return np.sin(np.pi / 2 * np.clip(x, 0, 1)) ** 2


@dataclass(frozen=True)
class Window:
    """A Tukey window, in seconds, or its part before (side −1) or after (side +1) a handover.

    `slope` is the duration of each of its edges, and `crossfade` that of the handover.
    """

    start: float
    stop: float
    slope: float
    side: int = 0
    handover: float = 0.0
    crossfade: float = np.inf

    def __call__(self, t: Array) -> Array:
        window = ramp(np.minimum(t - self.start, self.stop - t) / self.slope)
        if self.side:  # the squares of the two parts add up to the square of the whole
            window *= np.sin(np.pi / 2 * ramp(0.5 + self.side * (t - self.handover) / self.crossfade))
        return window

    @property
    def span(self) -> tuple[float, float]:
        """Where the window is not zero."""
        if not self.side:
            return self.start, self.stop
        edge = self.handover - self.side * self.crossfade / 2
        return (edge, self.stop) if self.side > 0 else (self.start, edge)

    @property
    def sharpest(self) -> float:
        """The duration of its quickest edge."""
        return min(self.slope, self.crossfade)

    def split(self, end: float) -> tuple[Self, Self]:
        """A head that ends at `end`, and the tail that takes over from it."""
        crossfade = min(max(self.slope / 4, 2 * SHORTEST_SLOPE), (end - self.start) / 2)
        head = replace(self, side=-1, handover=end - crossfade / 2, crossfade=crossfade)
        return head, replace(head, side=1)


class InnerProduct:
    """⟨g, h⟩ = 4 Δf Re Σ g̃ h̃*/S over channels and band, with one window on both g and h.

    It covers `samples` samples from `start` seconds: all the data, unless the window is a part.
    """

    def __init__(self, data: Data, band: tuple[float, float], window: Window) -> None:
        self.detector, self.dt, self.band, self.window = data.detector, data.dt, band, window
        channels = data.independent()
        self.channels = tuple(channels)
        first, last = (int(t / self.dt) for t in window.span) if window.side else (0, data.samples - 1)
        self.start, self.samples = first * self.dt, last + 1 - first
        self.length = fft.next_fast_len(self.samples, real=True)  # zeros follow the window anyway
        self.df = 1 / (self.length * self.dt)
        self.bins = slice(int(np.ceil(band[0] / self.df)), int(band[1] / self.df) + 1)
        self.data = self.whiten(np.array([x[first : last + 1] for x in channels.values()]))

    @classmethod
    def of(cls, data: Data, band: Sequence[float] | None = None, taper: float | None = None) -> Self:
        """The inner product over all the data. The band, in Hz, stops short of the first TDI null."""
        top = analysis_band(data.detector.first_null, data.dt, band)
        blank = np.ceil(BLANK / data.dt) * data.dt
        start, stop = blank, data.duration - data.dt - blank
        if taper is None:
            slope = max(TAPER * (stop - start) / 2, min(SHORTEST_SLOPE, (stop - start) / 4))
        else:
            slope = number("taper", taper, 1e-3, 1) * (stop - start) / 2
        return cls(data, top, Window(start, stop, slope))

    def psd(self, f: Array) -> Array:
        """The noise spectra at frequencies of shape (..., channels, any)."""
        return np.stack(
            [self.detector.psd(name, f[..., c, :]) for c, name in enumerate(self.channels)], axis=-2
        )

    @cached_property
    def scale(self) -> Array:
        """√(4Δf/S) by channel and bin."""
        f = np.arange(self.bins.start, self.bins.stop) * self.df
        return np.sqrt(4 * self.df / self.psd(np.broadcast_to(f, (len(self.channels), len(f)))))

    @cached_property
    def sampled_window(self) -> Array:
        return self.dt * self.window(self.start + self.dt * np.arange(self.samples))

    @cached_property
    def window_power(self) -> float:
        """The mean square of the window, over the data and the zeros that pad them: the noise power that it keeps."""
        return float(np.sum(self.sampled_window**2) / self.dt * self.df)

    def whiten(self, series: Array) -> Array:
        """Spectra of (channels, samples) series, scaled so that `dot` is the inner product."""
        return fft.rfft(series * self.sampled_window, self.length)[:, self.bins] * self.scale


def dot(g: Array, h: Array) -> float:
    """The inner product of two whitened spectra."""
    return float(np.einsum("ij,ij", g.view(float), h.view(float)))  # no BLAS: the same sum on any cores


def overlap(g: Array, h: Array) -> float:
    """⟨g, h⟩/√(⟨g, g⟩⟨h, h⟩) of two whitened spectra."""
    return dot(g, h) / np.sqrt(dot(g, g) * dot(h, h))


def analysis_band(first_null: float, dt: float, band: Sequence[float] | None = None) -> tuple[float, float]:
    """By default 0.1 to 20 mHz, or as much of that as the sampling allows."""
    ceiling = min(0.93 * first_null, PASSBAND / (2 * dt))
    if band is None:
        return 1e-4, min(0.02, ceiling)
    if np.shape(band) != (2,):
        raise InputError(f"band must be (low, high) in Hz, not {band!r}")
    low = number("band (low)", band[0], 1e-5, ceiling, "[)")
    return low, number(
        "band (high), which must stay below the TDI null and Nyquist,", band[1], low, ceiling, "(]"
    )
