"""The fast likelihood over one region: a sum over lines, panels and nodes.

With ρ the ratio of a line's amplitude to the reference's and ΔΦ its gain in phase,

    ln L = Re Σ_rows Σ_panels ρ Σ_nodes weight × exp(i ΔΦ) − norm/2.

The first rows are the lines of ⟨d, h⟩ and the others the overlaps between lines in ⟨h, h⟩. ρ, the
phases and the norm are polynomials in the parameters, so a call integrates no orbit.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from emrilab.constants import Array
from emrilab.kernels import SINGLE, cos_sin, vector_kernel
from emrilab.likelihood.polynomials import design
from emrilab.likelihood.region import Region

_SEARCHED_POWER = 0.97  # a search sums only the brightest lines, which hold this much of ⟨h, h⟩


class Arrays(NamedTuple):
    """What the kernel reads."""

    limits: Array  # rows: the prior's low and high, the region's reciprocal and origin, then its matrix
    powers: Array  # (terms, parameters)
    coefficients: Array  # (terms, 1 + phase rank + ratio rank); the first column is the norm
    phase_basis: Array  # (rank, 9 × panels): powers 0, 1, 2 of a panel's own time, by angle, in turns
    ratio_basis: Array  # (rank, rows × 2 × panels): real and imaginary parts of ρ − 1
    rows: Array  # (rows, 5): n, l, m, and the range of its nodes
    nodes: Array  # on [−1, 1]
    weights: Array  # (nodes, 2, panels)


@dataclass(frozen=True)
class Table:
    """`norms` is the reference's ⟨h, h⟩ by line and panel, and `fold` makes the weights of other data."""

    region: Region
    arrays: Arrays
    norms: Array
    fold: Callable[[Array], Array]
    _metrics: dict[int, Array] = field(default_factory=dict, repr=False)

    def __call__(self, x: Array) -> Array:
        """ln L at points x, of shape (points, parameters); NaN outside the region."""
        return _evaluate(x, len(self.arrays.rows), 0, *self.arrays)

    def rough(self, x: Array, segments: int) -> Array:
        """A statistic for searching, from the brightest lines alone.

        With segments > 0, each line's phase is marginalized in each of so many stretches of time.
        """
        power = np.cumsum(self.norms.sum(axis=1))
        bright = min(len(power), int(np.searchsorted(power, _SEARCHED_POWER * power[-1])) + 1)
        return _evaluate(x, bright, segments, *self.arrays)

    def matches(self, x: Array, weights: Array) -> Array:
        """⟨d, h⟩ by point and data set, given what `fold` made of the sets: for many, one matrix product."""
        a, (lines, panels) = self.arrays, self.norms.shape
        amount = design(self.region.coordinates(x), a.powers) @ a.coefficients[:, 1:]
        of_phase, of_ratio = np.hsplit(amount, [len(a.phase_basis)])
        turns = a.rows[:lines, :3] @ (of_phase @ a.phase_basis).reshape(len(x), 3, 3, panels)
        turns[:, 0] %= 1
        row = np.repeat(np.arange(lines), a.rows[:lines, 4] - a.rows[:lines, 3])
        offset, slope, curve = (2 * np.pi * turns).astype(np.float32).swapaxes(0, 1)[:, :, row]
        time = a.nodes[: len(row), None]
        angle = (curve * time + slope) * time + offset
        rho = (of_ratio.astype(np.float32) @ a.ratio_basis).reshape(len(x), -1, 2, panels)
        departure = (1 + rho[:, :, 0] + 1j * rho[:, :, 1])[:, row] * (np.cos(angle) + 1j * np.sin(angle))
        folded = weights[:, : len(row)].conj().astype(np.complex64)
        return (
            departure.view(np.float32).reshape(len(x), -1)
            @ folded.view(np.float32).reshape(len(folded), -1).T
        )

    def fisher(self, x: Array, segments: int = 0) -> Array:
        """Fisher matrices in the prior's unit cube, at points x, for ln L or for `rough`."""
        region, a = self.region, self.arrays
        step = 1e-6 / np.abs(region.matrix).max(axis=0)
        slope = np.where(
            region.reciprocal, -1 / np.where(region.reciprocal, x, 1) ** 2, 1
        ) * region.priors.stretch(x)
        xi, nudge = region.coordinates(x)[:, None], (region.matrix * step).T
        change = (design(xi + nudge, a.powers) - design(xi - nudge, a.powers)) @ a.coefficients[:, 1:]
        gradient = change * (slope / (2 * step))[:, :, None]
        # Phases weigh as the template's norm, while the change of ρ is measured on the reference.
        gain = np.abs(design(xi, a.powers) @ a.coefficients[:, :1]) / (self.norms.sum() + 1e-300)
        gradient[:, :, : len(a.phase_basis)] *= np.sqrt(gain)
        if segments not in self._metrics:
            self._metrics[segments] = self._metric(segments)
        return gradient @ self._metrics[segments] @ gradient.swapaxes(1, 2)

    def _metric(self, segments: int) -> Array:
        """Inner products of the changes that the rows of the two bases make to the template."""
        a, (lines, panels) = self.arrays, self.norms.shape
        c0, c1, c2 = 2 * np.pi * (a.rows[:lines, :3] @ a.phase_basis.reshape(-1, 3, 3, panels)).swapaxes(0, 1)
        ratio = a.ratio_basis.reshape(len(a.ratio_basis), -1, 2, panels)[:, :lines].astype(float)
        mean = np.r_[c0 + c2 / 3, ratio[:, :, 1]]
        if segments:
            segment = np.arange(panels) * segments // panels
            member = segment[:, None] == np.arange(segments)
            mean -= ((mean * self.norms) @ member / (self.norms @ member + 1e-300))[..., segment]
        parts = [mean, np.r_[0 * c0, ratio[:, :, 0]], np.r_[c1 / np.sqrt(3), 0 * ratio[:, :, 0]]]
        scaled = (np.stack(parts, axis=1) * np.sqrt(self.norms)).reshape(len(mean), -1)
        return scaled @ scaled.T


@vector_kernel
def _evaluate(
    points: Array, row_count: int, segments: int, limits: Array, powers: Array, coefficients: Array,
    phase_basis: Array, ratio_basis: Array, rows: Array, nodes: Array, weights: Array,
) -> Array:  # fmt: skip
    dimensions, panels = points.shape[1], weights.shape[2]
    result, degree = np.empty(len(points)), 0
    for power in powers.flat:
        degree = max(degree, power)
    chebyshev = np.empty((dimensions, degree + 2))
    amount, phase = np.empty(coefficients.shape[1]), np.empty(9 * panels)
    ratio, work = np.empty(2 * row_count * panels, np.float32), np.empty((5, panels), np.float32)
    offset, slope, curve, real, imaginary = work[0], work[1], work[2], work[3], work[4]
    for point in range(len(points)):
        inside = True
        for i in range(dimensions):
            xi = 0.0
            for j in range(dimensions):
                x = points[point, j]
                xi += limits[4 + i, j] * ((1 / x if limits[2, j] else x) - limits[3, j])
            inside &= abs(xi) < 1.000001 and limits[0, i] <= points[point, i] <= limits[1, i]
            chebyshev[i, 0], chebyshev[i, 1] = 1.0, xi
            for k in range(2, chebyshev.shape[1]):
                chebyshev[i, k] = 2 * xi * chebyshev[i, k - 1] - chebyshev[i, k - 2]
        if not inside:
            result[point] = np.nan
            continue

        for k in range(len(amount)):
            amount[k] = 0.0
        for term in range(len(powers)):
            value = 1.0
            for i in range(dimensions):
                value *= chebyshev[i, powers[term, i]]
            for k in range(len(amount)):
                amount[k] += value * coefficients[term, k]
        for i in range(len(phase)):
            phase[i] = 0.0
        for k in range(len(phase_basis)):
            value = amount[1 + k]
            for i in range(len(phase)):
                phase[i] += value * phase_basis[k, i]
        for i in range(len(ratio)):
            ratio[i] = 0.0
        for k in range(len(ratio_basis)):
            single = np.float32(amount[1 + len(phase_basis) + k])
            for i in range(len(ratio)):
                ratio[i] += single * ratio_basis[k, i]

        total, turns, rho = -amount[0] / 2, phase.reshape(9, panels), ratio.reshape(2 * row_count, panels)
        for row in range(row_count):
            n, l, m = float(rows[row, 0]), float(rows[row, 1]), float(rows[row, 2])
            for p in range(panels):
                whole = n * turns[0, p] + l * turns[1, p] + m * turns[2, p]
                offset[p] = whole - np.rint(whole)  # single precision is enough once whole turns are gone
                slope[p] = n * turns[3, p] + l * turns[4, p] + m * turns[5, p]
                curve[p] = n * turns[6, p] + l * turns[7, p] + m * turns[8, p]
            for p in range(panels):
                real[p] = imaginary[p] = 0.0
            for node in range(rows[row, 3], rows[row, 4]):
                time = nodes[node]
                for p in range(panels):
                    cos, sin = cos_sin((curve[p] * time + slope[p]) * time + offset[p], SINGLE)
                    w_re, w_im = weights[node, 0, p], weights[node, 1, p]
                    real[p] += w_re * cos - w_im * sin
                    imaginary[p] += w_re * sin + w_im * cos
            if segments == 0:
                for p in range(panels):
                    total += real[p] + np.float64(
                        rho[2 * row, p] * real[p] - rho[2 * row + 1, p] * imaginary[p]
                    )
                continue
            z_re = z_im = 0.0
            due = segments
            for p in range(panels):
                z_re += (1 + rho[2 * row, p]) * real[p] - rho[2 * row + 1, p] * imaginary[p]
                z_im += (1 + rho[2 * row, p]) * imaginary[p] + rho[2 * row + 1, p] * real[p]
                if due >= panels:
                    total += np.sqrt(4 + z_re * z_re + z_im * z_im) - 2  # close to ln I₀(|z|)
                    z_re = z_im = 0.0
                    due -= panels
                due += segments
        result[point] = total
    return result
