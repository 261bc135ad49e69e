"""Whittle's likelihood when the noise spectrum is unknown, after Röver, Meyer and Christensen (2011).

Each frequency bin has its own S, shared by A and E, with a scaled inverse-χ² prior whose scale comes
from another stretch of data. S is either drawn by Gibbs steps or integrated out. Powers and spectra
are in units of the detector's model spectrum, which cancels from every result.
"""

import numpy as np
from scipy import fft

from emrilab.constants import Array
from emrilab.data.series import Data
from emrilab.kernels import vector_kernel
from emrilab.likelihood.short_fourier import ShortFourierLikelihood, factorize, phasor
from emrilab.validation import InputError, number

_BLOCK = 64  # samples, some hours, over which a line keeps its amplitude and frequency
_UNIT = 1e-20  # of strain, so that it fits single precision
_WELCH_SECONDS = 30_720.0  # 2048 samples of 15 s


def whittle(power: Array, spectrum: Array, channels: int) -> Array:
    """ln L up to a constant, from the residual's periodogram summed over the channels, (..., bins)."""
    return -(channels * np.log(spectrum) + power / spectrum).sum(axis=-1, dtype=float)


def student_t(power: Array, scale: Array, freedom: float, channels: int) -> Array:
    """ln L up to a constant, with the spectrum integrated out."""
    return -(freedom / 2 + channels) * np.log1p(2 * power / (freedom * scale)).sum(axis=-1, dtype=float)


def draw_spectrum(
    power: Array, scale: Array, freedom: float, channels: int, beta: Array, rng: np.random.Generator
) -> Array:
    """The Gibbs step, for chains whose Whittle likelihood is raised to the powers beta."""
    b = beta[:, None]
    return (freedom * scale + 2 * b * power) / rng.chisquare(freedom + 2 * b * channels, power.shape)


class UnknownSpectrum:
    """The likelihood of `like`'s data at points of its chart, with a spectrum learned from `noise`.

    noise: A and E from a stretch that does not overlap the data
    freedom: the prior's degrees of freedom; the more, the more the estimate is trusted
    """

    def __init__(self, like: ShortFourierLikelihood, noise: Data, freedom: float = 2.0) -> None:
        self.like, self.freedom = like, number("freedom", freedom, 0, 1e9, "(]")
        p = like.product
        f = np.arange(like.bins.start, like.bins.stop) * p.df
        self.scale = (_welch(noise, f) / p.detector.psd("A", f)).astype(np.float32)
        self._rows = like.geometry(like.t[::_BLOCK] + like.t[_BLOCK // 2])
        to_periodogram = 1 / np.sqrt(2 * p.window_power)
        self._response = (like.transfer(f) * like.scale * like.t[1] / 2 * _UNIT * to_periodogram).astype(
            np.complex64
        )
        self._data = (like.white * to_periodogram).astype(np.complex64)
        self._empty = student_t(_power(self._data), self.scale, self.freedom, 2)

    def residual_power(self, states: Array) -> Array:
        """The periodogram of data less template, by fitted state and bin, with A and E added."""
        waves = np.empty((len(states), 2, len(self.like.t)), np.complex64)
        _synthesize(
            states, self._rows, self.like.t[1] / self.like.chart.half, self.like.window / _UNIT, waves
        )
        return _power(self._data - fft.fft(waves, overwrite_x=True)[..., self.like.bins] * self._response)

    def __call__(
        self, u: Array, spectrum: Array | None = None, anchor: float = np.nan
    ) -> tuple[Array, Array]:
        """ln L and ln prior: Whittle's for each point's `spectrum`, or else the Student-t against no signal."""
        states = self.like.fit(u, anchor)
        ln_l, inside = states["ln_l"], states["ln_prior"] > -np.inf
        power = self.residual_power(states[inside])
        if spectrum is None:
            ln_l[inside] = student_t(power, self.scale, self.freedom, 2) - self._empty
        else:
            ln_l[inside] = whittle(power, spectrum[inside], 2)
        return ln_l, states["ln_prior"]

    def gibbs(self, u: Array, betas: Array, rng: np.random.Generator) -> Array:
        """A spectrum for each point."""
        power = self.residual_power(self.like.fit(u))
        return draw_spectrum(power, self.scale, self.freedom, 2, betas, rng).astype(np.float32)


def _power(residual: Array) -> Array:
    return (np.abs(residual) ** 2).sum(axis=-2)


def _welch(noise: Data, f: Array) -> Array:
    """The spectrum of A and E at f, from half-overlapping Hann windows."""
    channels, size = noise.independent(), round(_WELCH_SECONDS / noise.dt)
    if not {"A", "E"} <= set(channels) or noise.samples < 4 * size or f[-1] > 0.5 / noise.dt:
        raise InputError(
            f"noise must hold A and E for at least {4 * _WELCH_SECONDS:g} s, with dt below {0.5 / f[-1]:.4g} s"
        )
    from scipy.signal import welch  # slow to import, and needed only here

    bins, spectra = welch(np.array([channels["A"], channels["E"]]), 1 / noise.dt, nperseg=size)
    if not spectra[:, 1:].all():
        raise InputError("noise has no power: a spectrum cannot be estimated from it")
    return np.exp(np.interp(f, bins[1:], np.log(spectra[:, 1:].mean(axis=0))))


@vector_kernel
def _synthesize(states: Array, rows: Array, step: float, window: Array, waves: Array) -> None:
    """The windowed Michelson strains as complex series, whose real parts are h_I and h_II.

    `rows` holds the middle of each block of samples, which are `step` apart in s.
    """
    radial, pattern = np.empty((len(rows), 5), np.complex128), np.empty((len(rows), 2, 5), np.complex128)
    speed, now, turn = (
        np.empty((len(rows), 3)),
        np.empty((3, 5), np.complex128),
        np.empty((2, 5), np.complex128),
    )
    for point in range(len(states)):
        state = states[point]
        factorize(state, rows, radial, pattern, speed)
        for k in range(len(rows)):
            for i in range(5):
                orbit, node = ((i + 1) * speed[k, 0] + 2 * speed[k, 1]) * step, (i - 2) * speed[k, 2] * step
                turn[0, i], turn[1, i], back = phasor(orbit), phasor(node), phasor(-node * _BLOCK / 2)
                now[0, i], now[1, i] = pattern[k, 0, i] * back, pattern[k, 1, i] * back
                now[2, i] = radial[k, i] * phasor((i + 1) * state.Phi + 2 * state.gamma - orbit * _BLOCK / 2)
            for j in range(k * _BLOCK, min((k + 1) * _BLOCK, len(window))):
                carrier = first = second = 0j
                for i in range(5):
                    first, second, carrier = first + now[0, i], second + now[1, i], carrier + now[2, i]
                    now[0, i] *= turn[1, i]
                    now[1, i] *= turn[1, i]
                    now[2, i] *= turn[0, i]
                carrier *= window[j] / state.distance
                waves[point, 0, j], waves[point, 1, j] = carrier * first, carrier * second
