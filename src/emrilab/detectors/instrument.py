"""A detector: a constellation, a TDI generation and noise levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.interpolate import CubicSpline

from emrilab.constants import ORBITAL_RATE, SPEED_OF_LIGHT, Array
from emrilab.detectors import response
from emrilab.detectors.constellation import ORBITS, Constellation, MockConstellation
from emrilab.detectors.noise import (
    GALAXY_YEARS,
    MockNoiseLevels,
    NoiseLevels,
    equal_arm_psd,
    galactic_psd,
    unequal_arm_psd,
)
from emrilab.detectors.tdi import CHANNELS, MLDC_CHANNELS, SINGLE_LINKS, Combination, Geometry, combination
from emrilab.source import parameter
from emrilab.validation import InputError, choice, number

# Arm in metres, longitude at t = 0 with the Earth at zero, and noise (LISA's are its science requirements).
MISSIONS = {
    "taiji": (3e9, np.radians(20), NoiseLevels(8e-12, 3e-15)),
    "lisa": (2.5e9, np.radians(-20), NoiseLevels(15e-12, 3e-15)),
    "mldc": (5e9, 0.0, MockNoiseLevels(1.8e-37, 2.5e-48)),
}


@dataclass(frozen=True)
class Detector:
    """Make one with `detector`. Waves are in the basis of `polarizations`; output is fractional frequency."""

    name: str
    constellation: Constellation
    tdi: int
    levels: NoiseLevels
    galaxy: bool = False
    years: float = GALAXY_YEARS[0]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `detector` that make this one."""
        c = self.constellation
        orbit = {"orbit": c.orbit, "kappa": c.kappa, "lambda0": c.lambda0}
        return {"name": self.name, **orbit, "tdi": self.tdi, "galaxy": self.galaxy, "years": self.years}

    def later(self, seconds: float) -> "Detector":
        """The same detector, with its clock set to zero that many seconds from now."""
        c = self.constellation
        return replace(self, constellation=replace(c, kappa=c.kappa + c.rate * seconds))

    @property
    def first_null(self) -> float:
        """The lowest frequency, in Hz, at which TDI cancels both signal and noise."""
        return 1 / (2 * self.tdi * self.constellation.arm)

    def weights(self, channels: Sequence[str]) -> Array:
        """The channels in terms of X, Y and Z. The MLDC's A and E are not those of later challenges."""
        table = MLDC_CHANNELS if self.name == "mldc" else CHANNELS
        return np.array([table[name] for name in channel_names(channels)])

    def combination(self, channels: Sequence[str]) -> Combination:
        return combination(self._sign * self.weights(channels), self.tdi)

    @property
    def _sign(self) -> float:
        """The MLDC counts a link's frequency shift with the opposite sign."""
        return -1.0 if self.name == "mldc" else 1.0

    def geometry(self, channels: Sequence[str], t: Array) -> Geometry:
        return Geometry(self.constellation, self.combination(channels), t)

    def links(self, wave: response.Wave, theta_S: float, phi_S: float, t: ArrayLike) -> Array:
        """The links 12, 23, 31, 13, 32, 21 (receiver first), for wave(t) -> (h₊, h×) at the Sun."""
        return self._sign * self._respond(SINGLE_LINKS, wave, theta_S, phi_S, t)

    def xyz(self, wave: response.Wave, theta_S: float, phi_S: float, t: ArrayLike) -> Array:
        """X, Y and Z, for wave(t) -> (h₊, h×) at the Sun, from colatitude theta_S and longitude phi_S."""
        return self.channels("XYZ", wave, theta_S, phi_S, t)

    def channels(
        self, names: Sequence[str], wave: response.Wave, theta_S: float, phi_S: float, t: ArrayLike
    ) -> Array:
        """As `xyz`, for any of X, Y, Z, A, E and T."""
        return self._respond(self.combination(names), wave, theta_S, phi_S, t)

    def _respond(
        self, beams: Combination, wave: response.Wave, theta: float, phi: float, t: ArrayLike
    ) -> Array:
        times, sky = np.asarray(t, dtype=float), (parameter("theta_S", theta), parameter("phi_S", phi))
        flat, job = times.ravel(), (self.constellation, beams, wave, sky)
        if not np.isfinite(flat).all():
            raise InputError("t holds NaN or infinite times")
        dt = (flat[-1] - flat[0]) / (len(flat) - 1) if len(flat) > 10_000 else 0
        if 0 < dt <= 240 and np.allclose(flat, flat[0] + dt * np.arange(len(flat)), rtol=0, atol=1e-7):
            # The wave's bandwidth is not known, so the filter must prove itself on a sample of times.
            sample = np.linspace(0, len(flat) - 1, 1000).astype(int)
            wanted = response.direct(*job, flat[sample])
            for highest in (1 / 60, 1 / 20):
                result = response.filtered(*job, flat[0], dt, len(flat), highest)
                if np.abs(result[:, sample] - wanted).max() <= 3e-7 * np.abs(wanted).max():
                    return result.reshape(-1, *times.shape)
        return response.direct(*job, flat).reshape(len(beams.mixing), *times.shape)

    def psd(self, channel: str, f: ArrayLike) -> Array:
        """A channel's one-sided noise spectrum in 1/Hz, for f > 0. Flexing arms are averaged over a year."""
        choice("channel", channel, CHANNELS)
        f = np.asarray(f, dtype=float)
        arm = self.constellation.arm
        galaxy = galactic_psd(self.name, self.years, channel, self.tdi, arm, f) if self.galaxy else 0.0
        if self.constellation.orbit == "equal":
            psd = equal_arm_psd(self.levels, channel, self.tdi, arm, f) + galaxy
            return psd * np.round(np.sum(self.weights(channel) ** 2), 15)
        spline = _flexing_psd(self, channel)
        return np.exp(spline(np.clip(np.log(f), spline.x[0], spline.x[-1]))) + galaxy

    def noise(self, channels: Sequence[str], samples: int, dt: float, seed: int) -> Array:
        """Stationary Gaussian noise by channel. A channel's draw does not depend on which others are asked for."""
        # Cut from a longer series, so that like real data it is not periodic.
        length = fft.next_fast_len(samples + samples // 16 + 64, real=True)
        f = fft.rfftfreq(length, dt)[1:]
        mixing = self.weights(channels) @ np.linalg.inv(self.weights("AET"))
        result = np.zeros((len(mixing), samples))
        for stream, (part, weights) in enumerate(zip("AET", mixing.T, strict=True)):
            if np.abs(weights).max() > 1e-12:
                white = np.random.default_rng([seed, stream]).standard_normal(2 * len(f)).view(complex)
                spectrum = np.r_[0, white * np.sqrt(self.psd(part, f) * length / (4 * dt))]
                result += np.round(weights, 14)[:, None] * fft.irfft(spectrum, length)[:samples]
        return result


@cache
def _flexing_psd(instrument: Detector, channel: str) -> CubicSpline:
    """ln S against ln f, from 1 µHz to 1 Hz."""
    f, spacecraft, c = np.geomspace(1e-6, 1, 6000), np.arange(3), instrument.constellation
    spectra = []
    for t in np.arange(6)[:, None] * np.pi / (3 * ORBITAL_RATE):
        flight, _ = c.emission(c.position(spacecraft, t)[:, None], spacecraft, t)
        spectra.append(unequal_arm_psd(instrument.levels, instrument.combination(channel), flight, f)[0])
    return CubicSpline(np.log(f), np.log(np.mean(spectra, axis=0)))


def channel_names(channels: Sequence[str]) -> tuple[str, ...]:
    """("A", "E") from "AE" or from a list, in either letter case."""
    names = tuple(choice("channel", str(name).upper(), CHANNELS) for name in channels)
    if not names or len(set(names)) < len(names):
        raise InputError(f"channels must name at least one channel, and each once, not {channels!r}")
    return names


def detector(
    name: str,
    orbit: str = "equal",
    kappa: float | None = None,
    lambda0: float = 0.0,
    tdi: float | None = None,
    galaxy: bool = False,
    years: float = GALAXY_YEARS[0],
) -> Detector:
    """Taiji, LISA, or the LISA of the Mock LISA Data Challenges ("mldc").

    orbit: "equal" arms, or "kepler" ellipses whose arms flex by about 1%; "mldc" has its own
    kappa: ecliptic longitude at t = 0, in radians; by default +20° for Taiji, −20° for LISA, 0 for "mldc"
    lambda0: turn of the triangle in its own plane, in radians
    tdi: the generation, 1 or 2 (the default); "mldc" has the first, with flexing delays, also called 1.5
    galaxy: whether the noise includes the unresolved Galactic binaries
    years: for Taiji and LISA, how long the mission has been resolving and removing those, from 0.5 to 4
    """
    arm, longitude, levels = MISSIONS[choice("detector", name, MISSIONS)]
    mock = name == "mldc"
    constellation = (MockConstellation if mock else Constellation)(
        choice("orbit", orbit, ORBITS[:1] if mock else ORBITS),
        arm / SPEED_OF_LIGHT,
        number("kappa", longitude if kappa is None else kappa),
        number("lambda0", lambda0),
    )
    generations = (1.5, 1) if mock else (1, 2)
    generation = int(choice("tdi", generations[-1] if tdi is None else tdi, generations))
    galaxy, years = bool(choice("galaxy", galaxy, (False, True))), number("years", years, *GALAXY_YEARS)
    return Detector(name, constellation, generation, levels, galaxy, years)
