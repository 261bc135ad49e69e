"""The numerical kludge (Babak et al. 2007): the flat-space quadrupole of a body on a Kerr geodesic.

Instead of stepping through every orbit, the quadrupole is expanded on the orbital torus, in the
angles that advance uniformly in coordinate time. This differs from integrating the osculating
equations of motion only by oscillations of the order of the mass ratio.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.optimize import brentq

from emrilab.constants import Array
from emrilab.orbits.geodesics import Geodesic, geodesic, polar_motion, radial_motion
from emrilab.orbits.inspiral import kerr_inspiral
from emrilab.source import Source
from emrilab.validation import InputError
from emrilab.waveforms.lines import Lines

MAX_ECCENTRICITY = 0.9  # the number of lines grows as (1 − e)^(−3/2)
_FAINTEST = 2e-7  # lines below this fraction of the brightest are left out
_MAX_REACH = 2000
_POLAR_POINTS = 32
_L, _M = (grid.ravel() for grid in np.meshgrid(np.arange(-6, 7, 2), np.arange(3)))


class _Cycle(NamedTuple):
    """One period of the radial or polar motion, on a uniform grid of its angle.

    weight, t_rate: dλ/d(angle) over its mean, and this motion's part of dt/dλ, in Mino time λ
    mino_rate, mean_t_rate, mean_node_rate: means over λ of the rates of the angle, of t and of the node
    wobble: Fourier sine coefficients of the periodic parts of (Mino angle, t, node)
    """

    weight: Array
    t_rate: Array
    mino_rate: Array
    mean_t_rate: Array
    mean_node_rate: Array
    wobble: Array

    @classmethod
    def of(cls, angle_rate: Array, t_rate: Array, node_rate: Array) -> "_Cycle":
        mino_rate = 1 / np.mean(1 / angle_rate, axis=-1, keepdims=True)
        weight = mino_rate / angle_rate
        mean_t, mean_node = (np.mean(weight * rate, axis=-1, keepdims=True) for rate in (t_rate, node_rate))
        slopes = np.array([weight, (t_rate - mean_t) / angle_rate, (node_rate - mean_node) / angle_rate])
        cosines = fft.rfft(slopes, norm="forward").real[..., 1:]
        return cls(
            weight, t_rate, mino_rate, mean_t, mean_node, 2 * cosines / np.arange(1, cosines.shape[-1] + 1)
        )

    def wobble_at(self, angle: Array) -> Array:
        return self.wobble @ np.sin(np.outer(np.arange(1, self.wobble.shape[-1] + 1), angle))


class _Torus:
    """A column of geodesics, each sampled around its radial and polar cycles."""

    def __init__(self, g: Geodesic, radial_points: int) -> None:
        self.g = g
        self.psi = np.linspace(0, 2 * np.pi, radial_points, endpoint=False)
        self.chi = np.linspace(0, 2 * np.pi, _POLAR_POINTS, endpoint=False)
        self.radial = _Cycle.of(*radial_motion(g, np.cos(self.psi)))
        self.polar = _Cycle.of(*polar_motion(g, np.cos(self.chi)))
        self.gamma = self.radial.mean_t_rate + self.polar.mean_t_rate
        self.omega_r, self.omega_theta = self.radial.mino_rate / self.gamma, self.polar.mino_rate / self.gamma
        self.omega_node = (self.radial.mean_node_rate + self.polar.mean_node_rate) / self.gamma

    def angles(self, psi: Array, chi: Array) -> tuple[Array, Array]:
        """The parts of the uniform angles (radial, polar, node) that go with ψ, and with χ."""
        mino, t, node = self.radial.wobble_at(psi)
        by_psi = [psi + mino + self.omega_r * t, self.omega_theta * t, self.omega_node * t - node]
        mino, t, node = self.polar.wobble_at(chi)
        # The polar angle starts at the descending node, a quarter turn after the top of the orbit.
        by_chi = [self.omega_r * t, chi - np.pi / 2 + mino + self.omega_theta * t, self.omega_node * t - node]
        return np.array(by_psi), np.array(by_chi)

    def amplitudes(self, k: Array) -> Array:
        """Line amplitudes by orbit, radial harmonic k = n − l, and the pairs in (_L, _M)."""
        g = self.g
        by_psi, by_chi = self.angles(self.psi, self.chi)
        radius = g.p / (1 + g.e * np.cos(self.psi))
        zeta = g.Lz / np.sqrt(g.Z - g.beta) * np.cos(self.chi) * -1j + np.sin(self.chi)
        z = np.sqrt(np.maximum(g.z_minus, 0)) * np.cos(self.chi)
        shape = np.stack([1.5 * z * z - 0.5, -1j * zeta * z, zeta * zeta], axis=-1)[..., _M]

        def project(angles: Array, function: Array, cycle: _Cycle) -> tuple[Array, Array]:
            """Means over Mino time, without and with dt/dλ; real, as the motion is even in time."""
            right = function * np.exp(-1j * (angles[1][..., None] * _L + angles[2][..., None] * _M))
            right *= cycle.weight[..., None] / angles.shape[-1]
            both = np.concatenate([right, right * cycle.t_rate[..., None]], axis=-1)
            means = np.array(
                [_harmonics(angle, k[-1], part) for angle, part in zip(angles[0], both, strict=True)]
            )
            return means[..., : len(_L)], means[..., len(_L) :]

        r_plain, r_timed = project(by_psi, radius[..., None] ** 2, self.radial)
        z_plain, z_timed = project(by_chi, shape, self.polar)
        omega = k[:, None] * self.omega_r[..., None] + (_L * self.omega_theta + _M * self.omega_node)[:, None]
        return -(omega**2) * (r_timed * z_plain + r_plain * z_timed) / self.gamma[..., None]


def _harmonics(angle: Array, reach: int, values: Array) -> Array:
    """Re Σ_i values[i] exp(−ik angle[i]) for k from −reach to reach, if values are even about angle[0]."""
    half = len(angle) // 2 + 1
    values = values[:half] * np.r_[1, np.full(half - 2, 2), 1 + len(angle) % 2][:, None]
    phasors = np.cumprod(np.broadcast_to(np.exp(1j * angle[:half]), (reach, half)), axis=0)
    even, odd = phasors.real @ values.real, phasors.imag @ values.imag
    return np.concatenate([(even - odd)[::-1], values.real.sum(axis=0, keepdims=True), even + odd])


def nk(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """The lines of the numerical kludge; by default all that matter at one part in a million."""
    if source.e0 > MAX_ECCENTRICITY:
        raise InputError(f"e0 = {source.e0:g} is above {MAX_ECCENTRICITY}, the most that the nk takes")
    orbit = kerr_inspiral(source, start, stop)
    p, e, Y = orbit.elements(orbit.knots).T[..., None]
    spectra = [
        _spectrum(geodesic(source.a, *orbits), harmonics) for orbits in _batches(p, e, np.clip(Y, -1, 1))
    ]
    reach = max(spectrum.shape[1] for spectrum in spectra) // 2
    padded = [np.pad(part, [(0, 0), (reach - part.shape[1] // 2,) * 2, (0, 0)]) for part in spectra]
    k, values = np.arange(-reach, reach + 1), np.concatenate(padded).reshape(len(p), -1)

    n, l, m = (k[:, None] + _L).ravel(), np.tile(_L, len(k)), np.tile(_M, len(k))
    brightness = np.abs(values).max(axis=0)
    keep = (m > 0) | (n > 0) | ((n == 0) & (l > 0))  # for m = 0 the other half are the conjugates
    keep &= (brightness > _FAINTEST * brightness.max()) & (np.abs(n) <= (harmonics or np.inf))
    return Lines.along(orbit, source, np.c_[n, l, m][keep], values[:, keep], initial_phases(source))


def _batches(*columns: Array) -> Iterator[tuple[Array, ...]]:
    """A few orbits at a time, since those near a plunge need far more harmonics than the rest."""
    return zip(*(np.array_split(column, 1 + len(column) // 20) for column in columns), strict=True)


def _resolving_points(g: Geodesic) -> int:
    """Points in ψ that follow the radial motion, which is sharp near the separatrix and as e → 1."""
    nearest = np.min(np.minimum(g.p / g.r3 - 1, 1) / (np.abs(g.e) + 1e-9))
    return 16 + int(36 / np.arccosh(max(nearest, 1.00001)))


def _spectrum(g: Geodesic, harmonics: int | None) -> Array:
    """Amplitudes for radial harmonics from −reach to reach, with the reach doubled until they die away."""
    coarse = _Torus(g, _resolving_points(g))
    # How fast the uniform angles run ahead of ψ, at worst, sets how finely each harmonic must be sampled.
    slowness = coarse.radial.weight * (coarse.radial.t_rate + coarse.polar.mean_t_rate) / coarse.gamma
    whirl = np.max(g.L * ((1 + g.e) / g.p) ** 2 / coarse.omega_r * np.minimum(1, 4 * np.abs(g.e)) ** 0.5)
    reach, most = 6 + int(7 * whirl), _MAX_REACH if harmonics is None else harmonics + 6
    while True:
        reach = min(reach, most)
        turns = (reach + 4 * np.max(coarse.omega_theta / coarse.omega_r)) * slowness.max()
        points = fft.next_fast_len(len(coarse.psi) + int(1.1 * turns), real=True)
        values = _Torus(g, points).amplitudes(np.arange(-reach, reach + 1))
        if reach == most or np.abs(values[:, [0, -1]]).max() < 5 * _FAINTEST * np.abs(values).max():
            return values
        reach *= 2


def initial_phases(source: Source) -> Array:
    """Φ, γ and α on the torus, for a body placed where Kepler's formulae put it."""
    e, Y = source.e0, np.cos(source.iota0)
    mean = source.Phi0
    eccentric = brentq(lambda x: x - e * np.sin(x) - mean, mean - 1, mean + 1, xtol=1e-14)
    psi = eccentric + 2 * np.arctan2(e * np.sin(eccentric), 1 + np.sqrt(1 - e * e) - e * np.cos(eccentric))

    # On a great circle of inclination ι the polar angle would be χ̃. The Kerr orbit reaches a slightly
    # lower latitude, so the same height needs cos χ = κ cos χ̃, or the top if that is out of reach.
    g = geodesic(source.a, *np.array([source.p0, e, Y])[:, None, None])
    excess = (g.beta * Y * Y / (g.Z - g.beta)).item()  # κ² − 1
    circle = source.gamma0 + psi + np.pi / 2
    cos, sin = np.cos(circle), np.sin(circle)
    turned = np.sqrt(1 + excess) * cos + 1j * np.copysign(
        np.sqrt(max(sin * sin - excess * cos * cos, 0)), sin
    )
    chi = circle + np.angle(turned * np.exp(-1j * circle))
    tilt = (g.Lz / np.sqrt(g.Z - g.beta)).item()
    # The node is turned to give the same azimuth too, except over the pole, where there is none.
    twist = (Y * cos + 1j * sin) * (tilt * turned.real - 1j * turned.imag)
    node = source.alpha0 + np.angle(twist + 1e-6)

    radial, polar, nodal = np.sum(
        _Torus(g, _resolving_points(g)).angles(np.array([psi]), np.array([chi])), axis=0
    ).ravel()
    return np.array([radial, polar - radial, node + nodal])
