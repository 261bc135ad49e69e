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

_WELCH_SECONDS = 30_720.0  # 2048 samples of 15 s


def whittle(power: Array, spectrum: Array, channels: int) -> Array:
    """ln L up to a constant, from the residual's periodogram summed over the channels, (..., bins)."""
    return -(channels * np.log(spectrum) + power / spectrum).sum(axis=-1)


def student_t(power: Array, scale: Array, freedom: float, channels: int) -> Array:
    """ln L up to a constant, with the spectrum integrated out."""
    return -(freedom / 2 + channels) * np.log1p(2 * power / (freedom * scale)).sum(axis=-1)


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
        self.scale = _welch(noise, f) / p.detector.psd("A", f)
        self._rows = like.geometry(like.t)
        self._response = like.transfer(f) * like.scale * like.t[1] / 2
        self._empty = self._power(like.white)

    def _power(self, residual: Array) -> Array:
        return (residual.real**2 + residual.imag**2).sum(axis=-2) / (2 * self.like.product.window_power)

    def residual_power(self, states: Array) -> Array:
        """The periodogram of data less template, by fitted state and bin, with A and E added."""
        waves = np.empty((len(states), 2, len(self._rows)), np.complex64)
        _synthesize(
            states, self._rows, self.like.window * 1e20, waves
        )  # scaled into single precision's range
        return self._power(self.like.white - fft.fft(waves)[..., self.like.bins] * (self._response / 1e20))

    def __call__(
        self, u: Array, spectrum: Array | None = None, anchor: float = np.nan
    ) -> tuple[Array, Array]:
        """ln L and ln prior: Whittle's for each point's `spectrum`, or else the Student-t against no signal."""
        states = self.like.fit(u, anchor)
        ln_l, inside = states["ln_l"], states["ln_prior"] > -np.inf
        power = self.residual_power(states[inside])
        if spectrum is None:
            signal, empty = (student_t(x, self.scale, self.freedom, 2) for x in (power, self._empty))
            ln_l[inside] = signal - empty
        else:
            ln_l[inside] = whittle(power, spectrum[inside], 2)
        return ln_l, states["ln_prior"]

    def gibbs(self, u: Array, betas: Array, rng: np.random.Generator) -> Array:
        """A spectrum for each point."""
        return draw_spectrum(self.residual_power(self.like.fit(u)), self.scale, self.freedom, 2, betas, rng)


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
def _synthesize(states: Array, rows: Array, window: Array, waves: Array) -> None:
    """The windowed Michelson strains as complex series, whose real parts are h_I and h_II."""
    radial, pattern = np.empty((len(rows), 5), np.complex128), np.empty((len(rows), 2, 5), np.complex128)
    speed, phases = np.empty((len(rows), 3)), np.empty(5, np.complex128)
    for point in range(len(states)):
        state = states[point]
        factorize(state, rows, radial, pattern, speed)
        for n in range(5):
            phases[n] = phasor((n + 1) * state.Phi + 2 * state.gamma) / state.distance
        for k in range(len(rows)):
            carrier = first = second = 0j
            for i in range(5):
                carrier += radial[k, i] * phases[i]
                first, second = first + pattern[k, 0, i], second + pattern[k, 1, i]
            waves[point, 0, k], waves[point, 1, k] = window[k] * carrier * first, window[k] * carrier * second
