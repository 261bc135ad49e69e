"""What the likelihoods of weeks and of years share: tables of short transforms, and the fit of Φ, γ and distance."""

from typing import Any

import numpy as np
from scipy import fft

from emrilab.constants import Array
from emrilab.data.series import Data
from emrilab.kernels import DOUBLE, cos_sin, formula
from emrilab.likelihood.chart import GAMMA, LN_SNR, LOUDNESS, PHI
from emrilab.validation import InputError
from emrilab.waveforms.analytic import angular
from emrilab.waveforms.lines import helicities


def two_channels(data: Data) -> Data:
    """A and E of the mldc detector, and nothing of what was injected."""
    if data.detector.name != "mldc":
        raise InputError(f"detector must be mldc for this likelihood, not {data.detector.name}")
    channels = data.independent()
    if not {"A", "E"} <= set(channels):
        raise InputError(f"channels must hold A and E, or X, Y and Z, not {', '.join(data.channels)}")
    return Data({c: channels[c] for c in "AE"}, data.dt, data.detector)


def short_transforms(segments: Array, step: float, size: int) -> tuple[Array, Array]:
    """So many frequencies, and the conjugate transform of each (channel, segment, sample) about its middle.

    Its axes are segment, frequency and channel, as `between` wants them once they are viewed as floats.
    """
    each = segments.shape[-1]
    f, lag = np.arange(size) / (size * step), (np.arange(each) - (each - 1) / 2) * step
    # Dividing by sinc² undoes the mean loss of linear interpolation.
    sharpened = (segments / np.sinc(lag * f[1]) ** 2).astype(np.complex64)
    transform = fft.fft(sharpened.transpose(1, 2, 0), size, axis=1)
    transform *= np.exp(-2j * np.pi * f * lag[0]).astype(np.complex64)[:, None]
    return f, np.ascontiguousarray(np.conj(transform, out=transform))


@formula
def between(table: Array, k: int, j: int, part: int, ahead: float) -> complex:
    re, im, above = table[k, j, part], table[k, j, part + 1], np.uint32(j + 1)
    return complex(re + ahead * (table[k, above, part] - re), im + ahead * (table[k, above, part + 1] - im))


@formula
def phasor(turns: float) -> complex:
    cos, sin = cos_sin(turns, DOUBLE)
    return complex(cos, sin)


@formula
def sidebands(Y: float, view: float, turning: int = 1) -> tuple[Any, Any]:
    """The two circular polarizations of the lines m′ = −2 to 2, where `view` is the spin along the line of sight.

    `turning` is 1 for lines with 2γ in their phase, and 0 for those without.
    """
    (flat, tilted, full), plus, minus = angular(Y), 1 + turning, 1 - turning
    forward, backward = helicities(complex(view), -1j, complex(-np.sqrt(1 - view * view)))
    # The line (n, 2, −m) is the conjugate of (−n, −2, m), which exchanges the two helicities.
    left = (
        full[minus] * np.conj(backward[2]), tilted[minus] * np.conj(backward[1]),
        flat[plus] * forward[0], tilted[plus] * forward[1], full[plus] * forward[2],
    )  # fmt: skip
    right = (
        full[minus] * np.conj(forward[2]), tilted[minus] * np.conj(forward[1]),
        flat[plus] * backward[0], tilted[plus] * backward[1], full[plus] * backward[2],
    )  # fmt: skip
    return left, right


@formula
def _moments(sums: Array, Phi: float) -> tuple[complex, complex, complex]:
    """Σ sums[n − 1] exp(2πinΦ), with the weights 1, n and n²."""
    turn, total, first, second = phasor(Phi), 0j, 0j, 0j
    for n in range(len(sums), 0, -1):
        term = sums[n - 1]
        total, first, second = (
            (total + term) * turn,
            (first + n * term) * turn,
            (second + n * n * term) * turn,
        )
    return total, first, second


@formula
def align(
    u: Array, state: Any, sums: Array, unit: float, nearest: float, furthest: float, peak: bool
) -> None:
    """Set Φ, γ, the distance and ln L, from each harmonic's product with the data and the SNR at 1 Gpc."""
    beat = 0j  # neighbouring harmonics agree when Φ is its phase
    for n in range(len(sums) - 1):
        beat += sums[n] * np.conj(sums[n + 1])
    Phi = np.arctan2(beat.imag, beat.real) / (2 * np.pi)
    total, first, second = _moments(sums, Phi)  # then one step of Newton's method on |total|²
    bend = max((second * np.conj(total)).real - first.real**2 - first.imag**2, 1e-300)
    Phi += min(max((total * np.conj(first)).imag / bend, -0.3), 0.3) / (2 * np.pi)
    state.Phi = Phi + (0.0 if peak else u[PHI] - 0.5)
    total = _moments(sums, state.Phi)[0]
    offset, match = 0.0 if peak else u[GAMMA] - 0.5, np.sqrt(total.real**2 + total.imag**2) / unit
    state.gamma = (offset - np.arctan2(total.imag, total.real) / (2 * np.pi)) / 2
    if peak:
        state.snr = min(max(match, unit / furthest), unit / nearest)
    else:
        state.snr = np.exp(LN_SNR[0] + u[LOUDNESS] * (LN_SNR[1] - LN_SNR[0]))
    state.distance = unit / state.snr
    if peak or nearest <= state.distance <= furthest:
        state.ln_l = state.snr * (match * phasor(offset).real - state.snr / 2)
    else:
        state.ln_prior = -np.inf
