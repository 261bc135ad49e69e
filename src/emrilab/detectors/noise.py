"""Instrument and Galactic noise: one-sided spectra of fractional frequency, in 1/Hz."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial.polynomial import polyval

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


# Liu, Ruan and Guo (2023), for Taiji after ½, 1, 2 and 4 years: ln S as a polynomial in ln(f/mHz).
_TAIJI_GALAXY = np.array([
    (-85.3498, -2.64899, -0.0699707, -0.478447, -0.334821, 0.0658353),
    (-85.4336, -2.46276, -0.183175, -0.884147, -0.427176, 0.128666),
    (-85.3919, -2.69735, -0.749294, -1.15302, -0.302761, 0.175521),
    (-85.5448, -3.23671, -1.64187, -1.14711, 0.0325887, 0.187854),
])  # fmt: skip
GALAXY_YEARS = (0.5, 4.0)  # the observing times that the fits cover


def confusion(mission: str, years: float, f: Array) -> Array:
    """The strain of the binaries that Taiji or LISA has not resolved after so many years, in 1/Hz.

    It adds to the sensitivity of the whole constellation. LISA's fit is from Babak, Hewitson and Petiteau (2021).
    """
    if mission == "lisa":
        fall, knee = 10**-2.7 * years**-0.25, 10**-2.47 * years**-0.27
        return 0.57e-44 * f ** (-7 / 3) * np.exp(-((f / fall) ** 1.8)) * (1 + np.tanh((knee - f) / 0.31e-3))
    coefficients = [np.interp(np.log2(years), (-1, 0, 1, 2), column) for column in _TAIJI_GALAXY.T]
    fitted = np.clip(f, 1e-4, 1e-2)
    return np.where(f == fitted, np.exp(polyval(np.log(fitted / 1e-3), coefficients)), 0)


def galactic_psd(mission: str, years: float, channel: str, generation: int, arm: float, f: Array) -> Array:
    """What the Galaxy adds to a channel, with A, E and T normalized as X is."""
    x = 2 * np.pi * f * arm
    if mission == "mldc":
        log_f = np.log10(f)
        _, level, slope = np.moveaxis(_GALAXY[np.searchsorted(_GALAXY[1:, 0], log_f, "right")], -1, 0)
        seen = np.where((log_f >= -4) & (log_f <= -2), 4 * 10 ** (level + slope * log_f), 0)
    else:  # twice the sky-averaged response
        seen = 6 / 5 / (1 + 0.6 * x * x) * confusion(mission, years, f)
    delays = 4 * np.sin(x) ** 2 * (1 if generation == 1 else 4 * np.sin(2 * x) ** 2)
    return {"A": 1.5, "E": 1.5, "T": 0.0}.get(channel, 1.0) * delays * x * x * seen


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
