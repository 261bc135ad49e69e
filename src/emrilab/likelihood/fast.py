"""The likelihood that users call."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct
from emrilab.data.series import Data
from emrilab.likelihood.exact import Exact
from emrilab.likelihood.region import Region, TooWide
from emrilab.likelihood.table import Table
from emrilab.likelihood.tabulation import PANEL_SECONDS, panel_count, tabulate, tabulate_near
from emrilab.likelihood.template import Template
from emrilab.priors import Priors, Specification
from emrilab.source import Source
from emrilab.validation import InputError

WHOLE_TOLERANCE = 0.1  # the error in ln L aimed at over the prior, at SNR 50 and above
WEAK_TOLERANCE = 0.03  # for a weak signal, whose posterior may fill the prior
ORIENTATION_TOLERANCE = 0.25  # at the worst point of a wide prior on the sky, spin or inclination
NEAR_TOLERANCE = 0.02  # and near a peak
_ORIENTATION = ("theta_S", "phi_S", "theta_K", "phi_K", "iota0")
NEAR_SIGMAS = 9.0


class Likelihood(Exact):
    """ln L = ⟨d, h⟩ − ⟨h, h⟩/2, as a function of the parameters named in `priors`, in that order.

    model: the template's waveform model
    fixed: the parameters that are not sampled; its other fields are ignored
    priors: for each sampled parameter, (low, high), "log-uniform(low, high)", "normal(mean, sd)" or "isotropic"
    band: in Hz; by default 0.1 to 20 mHz, within what the sampling allows
    taper: the fraction of the data in the slopes of the Tukey window; by default 0.02
    harmonics: the highest n of the template; by default that of the largest e0 in the prior
    """

    def __init__(
        self,
        data: Data,
        model: str,
        fixed: Source,
        priors: Mapping[str, Specification],
        band: Sequence[float] | None = None,
        taper: float | None = None,
        harmonics: int | None = None,
    ) -> None:
        self.priors = Priors(priors)
        self.template = Template(model, fixed, self.priors, data.duration, harmonics)
        self.template.check()
        self.product = InnerProduct.of(data, band, taper)
        self.tail: InnerProduct | None = None
        self._near: tuple[Table, ...] = ()
        self.table = self._tabulate_prior(data)

    def __call__(self, x: ArrayLike) -> float | Array:
        """The fast ln L at one point, or at each row of an array. A point outside the prior is an error."""
        points = np.ascontiguousarray(x, dtype=float)
        if points.shape == self.priors.low.shape:
            # The usual call, kept clear of array operations.
            if self._near or self.tail is None:
                value = (self._near[0] if self._near else self.table)(points[None]).item()
                if value == value:
                    return value
            return self.batch(points[None]).item()
        self.priors.check(points)
        return self.batch(points.reshape(-1, len(self.priors))).reshape(points.shape[:-1])

    def batch(self, points: Array) -> Array:
        """As a call, for a C-ordered array of shape (points, parameters)."""
        values, left = np.empty(len(points)), np.arange(len(points))
        for table in self._near:
            values[left] = table(points[left])
            left = left[np.isnan(values[left])]
            if not len(left):
                return values
        values[left] = self.table(points[left])
        if np.isnan(values).any():
            self.priors.check(points)
        if self.tail is not None:
            values[left] += [self.template.ln_l(x, self.tail) for x in points[left]]
        return values

    def near(self, x: ArrayLike, tolerance: float = NEAR_TOLERANCE) -> Self:
        """The same likelihood, faster and more accurate within nine standard deviations of x.

        Further away it answers as this one does.
        """
        point = self._point(x)
        fisher, sigmas = self.fisher(point[None])[0], NEAR_SIGMAS
        if self.tail is not None:  # that Fisher matrix may lack what the plunge adds
            fisher = tabulate_near(self.template, self.product, point, fisher, 0.5, WHOLE_TOLERANCE).fisher(
                point[None]
            )[0]
        other = copy(self)
        other._near = (
            tabulate_near(self.template, self.product, point, fisher, sigmas, tolerance),
            *self._near,
        )
        return other

    def without_tail(self) -> Self:
        """The likelihood of only the data that the prior's table covers: all, unless sources plunge."""
        other = copy(self)
        other.tail, other._near = None, ()
        return other

    def fisher(self, points: Array) -> Array:
        """Fisher matrices in the prior's unit cube, for an array of shape (points, parameters)."""
        result = self.table.fisher(points)
        for table in reversed(self._near):
            inside = np.abs(table.region.coordinates(points)).max(axis=1) <= 1
            result[inside] = table.fisher(points[inside])
        return result

    def _tabulate_prior(self, data: Data) -> Table:
        """The table for the whole prior. Any last stretch that no table can cover is left to the time domain."""
        region, product = Region.whole(self.priors), self.product
        panels = panel_count(product, 64, PANEL_SECONDS)
        tolerance = float(
            np.clip(self.template.snr(product) / 50 * WHOLE_TOLERANCE, WEAK_TOLERANCE, WHOLE_TOLERANCE)
        )
        if any(np.ptp(self.priors.bounds.get(name, 0)) > 0.5 for name in _ORIENTATION):
            tolerance = ORIENTATION_TOLERANCE
        window = product.window
        for _ in range(4):
            try:
                return tabulate(self.template, product, region, panels, tolerance)
            except TooWide as error:
                end = window.start + 0.92 * (error.args[0] - window.start)
            if end < window.start + 10_000:
                break
            head, tail = window.split(end)
            product = InnerProduct(data, self.product.band, head)
            self.tail = InnerProduct(data, self.product.band, tail)
        raise InputError(
            f"the priors on {', '.join(self.names)} are too wide for the fast likelihood: the template changes "
            "too much across them; narrow them, or sample fewer parameters"
        )
