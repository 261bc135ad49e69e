"""The numerical kludge (Babak et al. 2007): the flat-space quadrupole of a body on a Kerr geodesic.

Instead of stepping through every orbit, the quadrupole is expanded on the orbital torus, in the
angles that advance uniformly in coordinate time. This differs from integrating the osculating
equations of motion only by oscillations of the order of the mass ratio.
"""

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
            left = np.exp(-1j * k[:, None] * angles[0][:, None]) * cycle.weight[:, None] / angles.shape[-1]
            right = function * np.exp(-1j * (angles[1][..., None] * _L + angles[2][..., None] * _M))
            return (left @ right).real, (left @ (right * cycle.t_rate[..., None])).real

        r_plain, r_timed = project(by_psi, radius[..., None] ** 2, self.radial)
        z_plain, z_timed = project(by_chi, shape, self.polar)
        omega = k[:, None] * self.omega_r[..., None] + (_L * self.omega_theta + _M * self.omega_node)[:, None]
        return -(omega**2) * (r_timed * z_plain + r_plain * z_timed) / self.gamma[..., None]


def nk(source: Source, start: float, stop: float, harmonics: int | None) -> Lines:
    """The lines of the numerical kludge; by default all that matter at one part in a million."""
    if source.e0 > MAX_ECCENTRICITY:
        raise InputError(f"e0 = {source.e0:g} is above {MAX_ECCENTRICITY}, the most that the nk takes")
    orbit = kerr_inspiral(source, start, stop)
    p, e, Y = orbit.elements(orbit.knots).T[..., None]
    g = geodesic(source.a, p, e, np.clip(Y, -1, 1))

    # The spectrum reaches some multiple of the angular speed at pericentre, in units of Ω_r.
    coarse = _Torus(g, 128)
    whirl = np.max(g.L * ((1 + e) / p) ** 2 / coarse.omega_r * np.minimum(1, 4 * np.abs(e)) ** 0.5)
    reach = min(6 + int(7 * whirl), 1500)
    k = np.arange(-reach, reach + 1) if harmonics is None else np.arange(-harmonics - 6, harmonics + 7)
    # ψ moves slowest at apocentre, so the fastest integrand turns more often than its harmonic says.
    stretch = np.max((1 + e) ** 0.5 / (1 - e) ** 1.5)
    points = fft.next_fast_len(int(32 + min(k[-1], reach) * (stretch + 0.3)), real=True)
    chunks = np.array_split(np.arange(len(p)), 1 + len(p) * len(k) * points // 2_000_000)
    orbits = (geodesic(source.a, p[c], e[c], g.Y[c]) for c in chunks if len(c))
    values = np.concatenate([_Torus(chunk, points).amplitudes(k) for chunk in orbits]).reshape(len(p), -1)

    n, l, m = (k[:, None] + _L).ravel(), np.tile(_L, len(k)), np.tile(_M, len(k))
    brightness = np.abs(values).max(axis=0)
    keep = (m > 0) | (n > 0) | ((n == 0) & (l > 0))  # for m = 0 the other half are the conjugates
    keep &= (brightness > _FAINTEST * brightness.max()) & (np.abs(n) <= (harmonics or np.inf))
    keep &= np.abs(n - l) <= reach
    return Lines.along(orbit, source, np.c_[n, l, m][keep], values[:, keep], initial_phases(source))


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
    node = source.alpha0 + np.angle((Y * cos + 1j * sin) * (tilt * turned.real - 1j * turned.imag))

    radial, polar, nodal = np.sum(_Torus(g, 256).angles(np.array([psi]), np.array([chi])), axis=0).ravel()
    return np.array([radial, polar - radial, node + nodal])
