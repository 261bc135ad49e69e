"""The one representation of a waveform: slowly drifting lines on three phases.

A line (n, l, m) has the phase nΦ + lγ + mα and a real amplitude. It belongs to the part of the
second derivative of the mass quadrupole that turns m times about the spin, with m = 0, 1 or 2:
for a body at (ζ = x + iy, z), these are the parts z² − |ζ|²/2, −iζz and ζ².
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline, PPoly
from scipy.special import expit

from emrilab.constants import Array
from emrilab.kernels import formula
from emrilab.orbits.inspiral import Inspiral
from emrilab.source import Source

TAPER_ORBITS = 10


@dataclass(frozen=True)
class Lines:
    """h₊ + i h× at the Sun is the sum of these lines, each weighted by `projection`.

    index: (lines, 3), the integers n, l, m
    phases: Φ, γ, α in radians, as a function of time in seconds
    knots, values: times in seconds, and the amplitudes there, of shape (knots, lines)
    plunge, taper: at the plunge the orbit is frozen, and then it fades out over `taper` seconds
    highest: the highest |n| that sounds between each knot and the next, if some lines fall silent
    """

    source: Source
    index: Array
    phases: PPoly
    knots: Array
    values: Array
    plunge: float
    taper: float
    highest: Array | None = None

    @classmethod
    def along(cls, orbit: Inspiral, source: Source, index: Array, values: Array, initial: Array) -> Self:
        """Lines with these amplitudes, in units of μ/D, at the orbit's knots, and these phases at t = 0."""
        powers, edges, taper = orbit.phases.c.copy(), orbit.phases.x, 0.0
        if orbit.plunge < np.inf:
            rates = orbit.phases(orbit.plunge, 1)
            taper = 2 * np.pi * TAPER_ORBITS / (rates[0] + rates[1])
            frozen = np.zeros_like(powers[:, :1])
            frozen[-2:, 0] = rates, orbit.phases(orbit.plunge)
            edges = np.r_[edges[edges < orbit.plunge], orbit.plunge, orbit.plunge + taper]
            powers = np.concatenate([powers[:, : len(edges) - 2], frozen], axis=1)
        powers[-1] += initial
        values = values * source.strain_scale
        return cls(source, index, PPoly(powers, edges), orbit.knots, values, orbit.plunge, taper)

    @cached_property
    def amplitudes(self) -> PPoly:
        """The amplitudes as a function of time, without the fade after the plunge."""
        spline = CubicSpline(self.knots, self.values)
        if self.highest is not None:
            spline.c *= np.abs(self.index[:, 0]) <= self.highest[:, None]
        if self.plunge == np.inf:
            return spline
        frozen = np.zeros_like(spline.c[:, :1])
        frozen[-1, 0] = self.values[-1]
        return PPoly(np.concatenate([spline.c, frozen], axis=1), np.r_[self.knots, self.plunge + self.taper])

    def envelope(self, t: Array) -> Array:
        """1 until the plunge, then a smooth step down to 0."""
        envelope = (t <= self.plunge).astype(float)
        fading = (t > self.plunge) & (t < self.plunge + self.taper)
        s = (t[fading] - self.plunge) / self.taper
        with np.errstate(divide="ignore"):
            envelope[fading] = expit(1 / s - 1 / (1 - s))
        return envelope

    def frequencies(self, t: Array) -> Array:
        """Each line's frequency in Hz, of either sign, with shape (times, lines)."""
        return self.phases(t, 1) @ self.index.T / (2 * np.pi)

    def select(self, index: Array) -> Self:
        """The lines with these indices, in this order; one that the model lacks has no amplitude."""
        position = {line: k for k, line in enumerate(map(tuple, self.index.tolist()))}
        columns = [position.get(line, -1) for line in map(tuple, index.tolist())]
        return replace(self, index=index, values=np.c_[self.values, np.zeros(len(self.knots))][:, columns])

    @cached_property
    def projection(self) -> Array:
        """The constants a_p, of shape (lines, 2), such that h_p = Re Σ a_p × amplitude × exp(i phase).

        The transverse axes are θ̂ and −φ̂ at the source: the ecliptic polarization basis.
        """
        s = self.source
        return projections(s.theta_S, s.phi_S, s.theta_K, s.phi_K)[self.index[:, 2]]


def projections(theta_S: Any, phi_S: Any, theta_K: Any, phi_K: Any) -> Array:
    """`Lines.projection` by m and polarization, and then by source if the angles are arrays."""
    _, theta_hat, phi_hat = spherical_axes(theta_S, phi_S)
    spin, spin_theta, spin_phi = spherical_axes(theta_K, phi_K)
    # ζ is real along the descending node at α = 0, so no axis depends on the line of sight.
    x, y, z = (np.array([spin_phi, -spin_theta, spin]) * (theta_hat - 1j * phi_hat)).sum(axis=1)
    forward, backward = np.array(helicities(x, y, z))
    return np.stack([forward + backward, -1j * (forward - backward)], axis=1)


@formula
def helicities(x: complex, y: complex, z: complex) -> tuple[Any, Any]:
    """The two circular polarizations of m = 0, 1, 2, where θ̂ − iφ̂ is (x, y, z) in the spin's axes."""
    plus, minus = (x - 1j * y) * 0.5, (x + 1j * y) * 0.5
    forward = z * z, 2j * plus * z, plus * plus
    return forward, (np.conj(z * z), np.conj(-2j * minus * z), np.conj(minus * minus))


def spherical_axes(theta: Any, phi: Any) -> Array:
    """The unit vectors r̂, θ̂ and φ̂, as rows, at a colatitude and longitude."""
    st, ct, sp, cp = np.sin(theta), np.cos(theta), np.sin(phi), np.cos(phi)
    return np.array([[st * cp, st * sp, ct], [ct * cp, ct * sp, -st], [-sp, cp, 0 * sp]])
