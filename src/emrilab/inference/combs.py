"""The first stage of the blind search: combs of lines in a dechirped periodogram.

An EMRI's lines lie at f + iν + jf_α. Each of the highest peaks is tried as every bright line in turn,
and the power at the other teeth is summed over a grid of the two spacings. No angle enters.
"""

import numpy as np
from scipy import fft

from emrilab.constants import SOLAR_MASS_SECONDS, Array
from emrilab.kernels import vector_kernel
from emrilab.likelihood.chart import ANCHOR, COORDINATES, LABEL, LINES, NODAL, RADIAL
from emrilab.likelihood.population import Population
from emrilab.likelihood.short_fourier import ShortFourierLikelihood
from emrilab.orbits.keplerian import rates, schwarzschild_clearance

_OVERSAMPLING = 4
_ANCHORS, _COMBS_PER_LABEL, _ORBITS = 6, 4, 400
BRIGHT_LABELS = np.flatnonzero(np.isin(LINES[:, 0], (2, 3, 4)))  # that the brightest lines can have
# A tooth of power P scores P²/(P + doubt): a faint peak counts for less where a line is seldom bright.
_DOUBT = np.array([30.0, 4.0, 5.0, 12.0])[:, None]


def combs(like: ShortFourierLikelihood, count: int, rng: np.random.Generator) -> Array:
    """The most promising combs, best first, as points with only their frequencies and label set."""
    orbits = _Orbits(like.chart.population, rng)
    power, df, chirps = _periodogram(like, orbits.fastest_chirp())
    highest, found = power.max(axis=0), []
    for _ in range(_ANCHORS):
        peak = int(highest.argmax())
        highest[max(peak - 2 * _OVERSAMPLING, 0) : peak + 2 * _OVERSAMPLING] = 0
        chirp = chirps[power[:, peak].argmax()]
        for label, nu, ratio in orbits.through(peak * df):
            n, m = LINES[label]
            # 2γ̇ grows about as ν², so the lines of harmonic n drift in proportion to n + 4γ̇/(2πν).
            apse = 2 * (peak * df / nu.mean() - n)
            rows = np.abs(chirps - chirp * (np.arange(1, 5)[:, None] + apse) / (n + apse)).argmin(axis=1)
            radial = np.arange(int(0.99 * nu.min() / df), int(1.01 * nu.max() / df) + 1)
            nodal = np.arange(0.97 * (nu * ratio).min() / df, 1.03 * (nu * ratio).max() / df + 0.5, 0.5)
            grid = _comb(
                power[rows] ** 2 / (power[rows] + _DOUBT).astype(np.float32), peak, n, m, radial, nodal
            )
            for _ in range(_COMBS_PER_LABEL):
                j, i = np.unravel_index(grid.argmax(), grid.shape)
                found.append((grid[j, i], peak, radial[i], nodal[j], label))
                grid[max(j - 6, 0) : j + 7, max(i - 4, 0) : i + 5] = 0
    best = np.array(sorted(found, reverse=True)[:count]).reshape(-1, 5)
    u = np.zeros((len(best), COORDINATES))
    u[:, [ANCHOR, RADIAL, NODAL]] = best[:, 1:4] * df / like.chart.top
    u[:, LABEL] = (best[:, 4] + 0.5) / len(LINES)
    return u


class _Orbits:
    """Random masses, spins and shapes from the prior, to bound what the combs can look like."""

    def __init__(self, prior: Population, rng: np.random.Generator) -> None:
        # Drawn towards the edges, since only the extremes matter.
        self.M, self.a, self.e, self.Y = (
            low + (high - low) * rng.beta(0.4, 0.4, _ORBITS)
            for low, high in (prior.M, prior.a, prior.e0, (-1, 1))
        )
        self.prior, self.hertz = prior, 1 / (2 * np.pi * self.M * SOLAR_MASS_SECONDS)

    def _line(self, p: Array, e: Array, n: Array | int, m: Array | int) -> Array:
        *_, radial, periastron, nodal = rates(self.a, p, e, self.Y)
        return (n * radial + 2 * periastron + m * nodal) * self.hertz

    def fastest_chirp(self) -> float:
        """In Hz/s, of the fourth harmonic just before the plunge."""
        p, step = 6 + 2 * self.e, 1e-3
        p_dot, e_dot = rates(self.a, p, self.e, self.Y)[:2]
        change = self._line(p + step * p_dot, self.e + step * e_dot, 4, 0) - self._line(p, self.e, 4, 0)
        return float(np.max(change / step * 2 * np.pi * self.hertz * self.prior.mu[1] / self.M))

    def through(self, f: float) -> list[tuple[int, Array, Array]]:
        """For each label that a line at f can have: the label, and samples of ν and of f_α/ν."""
        n, m = LINES[BRIGHT_LABELS].T[:, :, None]
        p = np.full((len(n), _ORBITS), 8.0)
        for _ in range(6):  # a line's frequency falls about as p⁻²
            p = np.maximum(p * np.sqrt(self._line(p, self.e, n, m) / max(f, 1e-5)), 5)
        *_, radial, _, nodal = rates(self.a, p, self.e, self.Y)
        nu, (low, high) = radial * self.hertz, self.prior.nu0
        allowed = (schwarzschild_clearance(p, self.e) > 0) & (nu > 0.97 * low) & (nu < 1.03 * high)
        rows = zip(BRIGHT_LABELS.tolist(), allowed, nu, nodal / radial, strict=True)
        return [(label, nus[keep], ratios[keep]) for label, keep, nus, ratios in rows if keep.any()]


def _periodogram(like: ShortFourierLikelihood, fastest: float) -> tuple[Array, float, Array]:
    """Power by chirp and mid-time frequency, with mean 2 in noise; its frequency step; and the chirps."""
    white, half = like.series(like.white).astype(np.complex64), like.chart.half
    step, size = 1 / (2 * half) ** 2, _OVERSAMPLING * len(like.t)
    chirps = np.arange(0, fastest + step, step)
    power = np.empty((len(chirps), size), np.float32)
    for row, chirp in zip(power, chirps, strict=True):
        sweep = np.exp(-1j * np.pi * chirp * (like.t - half) ** 2).astype(np.complex64)
        row[:] = (np.abs(fft.fft(white * sweep, size, norm="forward") * _OVERSAMPLING) ** 2).sum(axis=0)
    return power / np.float32(2 * like.product.window_power), like.product.df / _OVERSAMPLING, chirps


@vector_kernel
def _comb(score: Array, peak: int, n: int, m: int, radial: Array, nodal: Array) -> Array:
    """The score of harmonics 1 to 4, by nodal and radial spacing in bins, if line (n, m′) lies at `peak`."""
    grid = np.zeros((len(nodal), len(radial)), np.float32)
    for j in range(len(nodal)):
        for harmonic in range(1, 5):
            stride = harmonic - n
            for tooth in range(-2, 3):
                first = peak + stride * radial[0] + int(np.rint((tooth - m) * nodal[j]))
                last = first + stride * (len(radial) - 1)
                if min(first, last) >= 0 and max(first, last) < score.shape[1]:
                    for i in range(len(radial)):
                        grid[j, i] += score[harmonic - 1, np.uint64(first + stride * i)]
    return grid
