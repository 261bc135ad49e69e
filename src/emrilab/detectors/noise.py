"""Instrument and Galactic noise: one-sided spectra of fractional frequency, in 1/Hz."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emrilab.constants import SPEED_OF_LIGHT, Array
from emrilab.detectors.tdi import Combination


@dataclass(frozen=True)
class NoiseLevels:
    """Optical metrology in m/√Hz and test-mass acceleration in m s⁻²/√Hz."""

    metrology: float
    acceleration: float

    def spectra(self, f: Array) -> tuple[Array, Array]:
        """The noise of one link and of one test mass."""
        omega, f2 = 2 * np.pi * f, f * f
        link = (self.metrology * omega / SPEED_OF_LIGHT) ** 2 * (1 + (2e-3**2 / f2) ** 2)
        mass = (
            (self.acceleration / (omega * SPEED_OF_LIGHT)) ** 2
            * (1 + 4e-4**2 / f2)
            * (1 + (f2 / 8e-3**2) ** 2)
        )
        return link, mass


@dataclass(frozen=True)
class MockNoiseLevels(NoiseLevels):
    """The noise of the Mock LISA Data Challenges: here the levels are spectra of fractional frequency at 1 Hz."""

    def spectra(self, f: Array) -> tuple[Array, Array]:
        return self.metrology * f * f, self.acceleration * (1 + (1e-4 / f) ** 2) / (f * f)


# The MLDC's fit to the unresolved binaries: from each log₁₀ f, log₁₀ S = level + slope × log₁₀ f.
_GALAXY = np.array([(-4, -44.62, -2.3), (-3, -50.92, -4.4), (-2.7, -62.8, -8.8), (-2.4, -89.68, -20)])


def galactic_psd(channel: str, arm: float, f: Array) -> Array:
    """What the Galaxy adds to a first-generation channel, with A, E and T normalized as X is."""
    log_f, u = np.log10(f), 2 * np.pi * f * arm
    _, level, slope = np.moveaxis(_GALAXY[np.searchsorted(_GALAXY[1:, 0], log_f, "right")], -1, 0)
    strain = np.where((log_f >= -4) & (log_f <= -2), 10 ** (level + slope * log_f), 0)
    return {"A": 1.5, "E": 1.5, "T": 0.0}.get(channel, 1.0) * (4 * u * np.sin(u)) ** 2 * strain


def equal_arm_psd(levels: NoiseLevels, channel: str, generation: int, arm: float, f: Array) -> Array:
    """A channel's spectrum for three arms of `arm` seconds."""
    link, mass = levels.spectra(f)
    dip = 2 * np.sin(np.pi * f * arm) ** 2  # 1 − cos x, with x = 2πfL
    cos, sin2 = 1 - dip, dip * (2 - dip)
    common = 4 * sin2 if generation == 1 else 64 * (sin2 * cos) ** 2
    if channel in "XYZ":
        return 4 * common * (link + 2 * (1 + cos * cos) * mass)
    if channel in "AE":
        return 2 * common * ((2 + cos) * link + 4 * (1 + cos + cos * cos) * mass)
    return 4 * common * dip * (link + 2 * dip * mass)


def unequal_arm_psd(levels: NoiseLevels, combination: Combination, flight: Array, f: Array) -> Array:
    """Spectra by channel, for light travel times flight[receiver, sender] in seconds."""
    delay = np.exp(-2j * np.pi * flight[:, :, None] * f)
    by_link = np.zeros((len(combination.mixing), 3, 3, len(f)), complex)
    for beam, signs in zip(combination.beams, combination.mixing.T, strict=True):
        so_far = np.ones(len(f), complex)
        for receiver, sender in pairwise(beam):
            by_link[:, receiver, sender] += signs[:, None] * so_far
            so_far = so_far * delay[receiver, sender]
    by_mass = by_link + (delay * by_link).swapaxes(1, 2)
    link, mass = levels.spectra(f)
    return (link * np.abs(by_link) ** 2 + mass * np.abs(by_mass) ** 2).sum(axis=(1, 2))
