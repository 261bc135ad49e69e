"""The low-frequency approximation (LFA) of the mldc detector: Michelson interferometers at its centre.

Their strains, h_I for A and h_II for E, are not yet TDI data. With u = 2πfL, fractional frequency is
4u sin u exp(−2iu) times the strain. Ali et al. left that step out, and took the bare strain, or a
third of it, for the MLDC's "equivalent strain". Each of these forms is a short sum over delays.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from emrilab.constants import Array
from emrilab.detectors.constellation import Constellation
from emrilab.detectors.instrument import Detector
from emrilab.detectors.response import Sky, Wave
from emrilab.waveforms.lines import spherical_axes

# Equivalent strain as Σ weight × h(t − delay), with the delays in arm lengths: (delay, weight).
FORMS = {"lfa": ((1, -1.0), (3, 1.0)), "lfa-bare": ((0, 1.0),), "lfa-third": ((0, 1 / 3),)}
_STEP = 1.0  # seconds, of the central difference that turns equivalent strain into fractional frequency
_PATTERN_SPACING = 50_000.0  # seconds; a cubic follows the yearly antenna patterns to 1e-8


def _taps(form: str, arm: float) -> list[tuple[float, float]]:
    """Delays in seconds and weights that take the Michelson strain to fractional frequency."""
    return [
        (delay * arm - side * _STEP / 2, side * weight * 2 * arm / _STEP)
        for delay, weight in FORMS[form]
        for side in (1, -1)
    ]


def transfer_function(form: str, arm: float, f: Array) -> Array:
    """Fractional frequency over Michelson strain, for a wave exp(2πift)."""
    return np.sum([weight * np.exp(-2j * np.pi * f * delay) for delay, weight in _taps(form, arm)], axis=0)


def rigid_positions(constellation: Constellation, t: Array) -> Array:
    """The corners of the rigid, equilateral triangle, by time, spacecraft and axis."""
    return Constellation.position(constellation, np.arange(3), t[:, None])


def tensors(detector: Detector, channels: Sequence[str], t: Array) -> Array:
    """D by time, channel and two ecliptic axes, such that the Michelson strain is D : h."""
    corners = rigid_positions(detector.constellation, t)
    arms = (np.roll(corners, -1, axis=1) - corners) / detector.constellation.arm
    squares = arms[..., :, None] * arms[..., None, :]
    return np.einsum("cs,tsij->tcij", detector.weights(channels), (squares - np.roll(squares, 1, axis=1)) / 2)


def respond(form: str, detector: Detector, channels: Sequence[str], wave: Wave, sky: Sky, t: Array) -> Array:
    """The channels in fractional frequency at increasing times t, in one of the FORMS."""
    _, theta_hat, phi_hat = spherical_axes(*sky)
    axis = theta_hat - 1j * phi_hat
    knots = np.linspace(t[0], t[-1], 4 + int((t[-1] - t[0]) / _PATTERN_SPACING))
    pattern = CubicSpline(knots, tensors(detector, channels, knots) @ axis @ axis)(t).T  # F₊ + iF×
    tau = t + detector.constellation.lead(*sky, t)
    taps = _taps(form, detector.constellation.arm)
    plus, cross = np.sum([weight * np.array(wave(tau - delay)) for delay, weight in taps], axis=0)
    return pattern.real * plus + pattern.imag * cross
