"""Where three spacecraft are, and how long light takes between them.

Positions are in light seconds, in ecliptic axes centred on the Sun, with xyz on the last axis.
Spacecraft are numbered 0, 1, 2 here.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from emrilab.constants import ASTRONOMICAL_UNIT, ORBITAL_RATE, SOLAR_MASS_SECONDS, SPEED_OF_LIGHT, Array

ORBITS = ("equal", "kepler")


@dataclass(frozen=True)
class Constellation:
    """A triangle that cartwheels around the Sun.

    orbit: "equal" (Rubbo, Cornish and Poujade 2004), or "kepler" ellipses (Nayak et al. 2006)
    arm: the nominal arm in seconds
    kappa: ecliptic longitude of the centre at t = 0
    lambda0: turn of the triangle in its own plane
    """

    orbit: str
    arm: float
    kappa: float
    lambda0: float

    radius: ClassVar[float] = ASTRONOMICAL_UNIT / SPEED_OF_LIGHT
    rate: ClassVar[float] = ORBITAL_RATE

    def angles(self, spacecraft: Array, t: Array) -> tuple[Array, Array]:
        """The longitude of the centre, and a spacecraft's place in the triangle."""
        return self.rate * t + self.kappa, self.lambda0 + 2 * np.pi / 3 * spacecraft

    def position(self, spacecraft: Array, t: Array) -> Array:
        alpha, beta = self.angles(spacecraft, t)
        if self.orbit == "equal":
            size = self.arm / (4 * np.sqrt(3))
            x = self.radius * np.cos(alpha) + size * (np.cos(2 * alpha - beta) - 3 * np.cos(beta))
            y = self.radius * np.sin(alpha) + size * (np.sin(2 * alpha - beta) - 3 * np.sin(beta))
            return np.stack([x, y, -self.arm / 2 * np.cos(alpha - beta)], axis=-1)

        sigma = self.arm / (2 * self.radius)
        nu = np.pi / 3 + 5 * sigma / 8
        e = np.sqrt(1 + 4 / np.sqrt(3) * sigma * np.cos(nu) + 4 / 3 * sigma**2) - 1
        tilt = np.arctan2(sigma * np.sin(nu), np.sqrt(3) / 2 + sigma * np.cos(nu))
        psi = alpha - beta
        for _ in range(3):  # Newton's method on Kepler's equation; e is below 0.01
            psi = psi - (psi - e * np.sin(psi) - alpha + beta) / (1 - e * np.cos(psi))
        p, w = self.radius * (np.cos(psi) - e), self.radius * np.sqrt(1 - e * e) * np.sin(psi)
        x = p * np.cos(tilt) * np.cos(beta) - w * np.sin(beta)
        y = p * np.cos(tilt) * np.sin(beta) + w * np.cos(beta)
        return np.stack([x, y, -p * np.sin(tilt)], axis=-1)

    def emission(self, receiver: Array, sender: Array, t: Array) -> tuple[Array, Array]:
        """The travel time of light that reaches the position `receiver` at t, and where it was sent."""
        flight = np.asarray(self.arm)
        for _ in range(4):  # each round gains four digits
            origin = self.position(sender, t - flight)
            d = np.linalg.norm(receiver - origin, axis=-1)
            radii = np.linalg.norm(receiver, axis=-1) + np.linalg.norm(origin, axis=-1)
            flight = d + 2 * SOLAR_MASS_SECONDS * np.log((radii + d) / (radii - d))
        return flight, origin

    def lead(self, theta: float, phi: float, t: Array) -> Array:
        """How many seconds before the Sun a wave from (θ, φ) passes the constellation's centre."""
        return self.radius * np.sin(theta) * np.cos(self.rate * t + (self.kappa - phi))

    def doppler(self, theta: float, phi: float, t: Array) -> Array:
        """The wave's frequency at the constellation's centre over that at the Sun."""
        return 1 - self.radius * self.rate * np.sin(theta) * np.sin(self.rate * t + (self.kappa - phi))


@dataclass(frozen=True)
class MockConstellation(Constellation):
    """The LISA of the Mock LISA Data Challenges: the "equal" orbit, to second order in its eccentricity."""

    radius: ClassVar[float] = 499.004
    rate: ClassVar[float] = 2 * np.pi / 31_536_000

    def position(self, spacecraft: Array, t: Array) -> Array:
        alpha, beta = self.angles(spacecraft, t)
        x = 3 * np.cos(3 * alpha - 2 * beta) - 10 * np.cos(alpha) - 5 * np.cos(alpha - 2 * beta)
        y = 3 * np.sin(3 * alpha - 2 * beta) - 10 * np.sin(alpha) + 5 * np.sin(alpha - 2 * beta)
        z = 8 * np.sqrt(3) * (1 + np.sin(alpha - beta) ** 2)
        return super().position(spacecraft, t) + self.arm**2 / (96 * self.radius) * np.stack(
            [x, y, z], axis=-1
        )
