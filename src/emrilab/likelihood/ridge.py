"""Coordinates that straighten the ridge along which orbits share their frequencies.

The data fix a few combinations of the orbit's parameters to parts in a million and the others to per
cent, so with all of them free the posterior is a thin, curved sheet. Some parameters, the stiff ones,
are therefore counted from where the ridge has them, given the soft ones. That shear keeps volumes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import qr

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct
from emrilab.likelihood.layout import Panels
from emrilab.likelihood.polynomials import Polynomial, cosine_points
from emrilab.likelihood.template import Template, Viewer
from emrilab.priors import Prior, Priors
from emrilab.waveforms.lines import Lines

PHASES = ("Phi0", "gamma0", "alpha0")
SKY = ("theta_S", "phi_S")
EXTRINSIC = (*PHASES, *SKY, "theta_K", "phi_K", "distance")  # none of these changes the orbit
_PERIODS = {"Phi0": 2 * np.pi, "gamma0": np.pi, "alpha0": 2 * np.pi, "phi_K": 2 * np.pi}
_THIN = 3e-3  # a direction is stiff if the phases confine it to this fraction of the prior


class Tangent(NamedTuple):
    """The ridge at one point.

    dephasing: of any point from the reference lines, scaled so that its norm is that of the change in the template
    slopes: its derivatives, by unit steps in the prior's cube
    """

    priors: Priors
    dephasing: Callable[[Array], Array]
    slopes: Array
    stiff: Array
    soft: Array

    @classmethod
    def at(
        cls, template: Template, product: InnerProduct, panels: Panels, x: Array, reference: Lines
    ) -> Self:
        priors, t = template.priors, panels.times()
        power = (np.abs(Viewer(product, t)(reference).white) ** 2).sum(axis=1) * np.abs(panels.quadrature)[
            :, None
        ]
        metric = np.einsum("tk,ka,kb->tab", power, reference.index, reference.index)
        root = np.linalg.cholesky(metric + 1e-9 * metric.max() * np.eye(3)).swapaxes(1, 2)
        constants = np.linalg.qr(root.reshape(-1, 3))[0]  # the initial phases take these up

        def dephasing(point: Array) -> Array:
            gain = np.einsum(
                "tab,tb->ta", root, template.lines(point, 1).phases(t) - reference.phases(t)
            ).ravel()
            return gain - constants @ (constants.T @ gain)

        orbital = np.flatnonzero(~np.isin(priors.names, EXTRINSIC))
        slopes = np.zeros((3 * len(t), len(x)))
        slopes[:, orbital] = _derivatives(dephasing, x, orbital, priors) * priors.stretch(x)[orbital]
        _, stiffness, directions = np.linalg.svd(slopes[:, orbital], full_matrices=False)
        count = np.sum(stiffness > 1 / _THIN)
        # The stiff parameters are those with the most room to follow the ridge.
        order = orbital[qr(directions[:count], pivoting=True)[2]] if count else orbital
        return cls(priors, dephasing, slopes, np.sort(order[:count]), np.sort(order[count:]))

    @property
    def drift(self) -> Array:
        """How far each stiff parameter moves along the ridge for a step of each soft one, in the cube."""
        return -np.linalg.lstsq(self.slopes[:, self.stiff], self.slopes[:, self.soft])[0]

    def settle(self, x: Array) -> Array:
        """x, with its stiff parameters moved onto the ridge by Gauss–Newton steps."""
        point, width = x.copy(), (self.priors.high - self.priors.low)[self.stiff]
        for _ in range(12 * bool(len(width))):
            slopes = _derivatives(self.dephasing, point, self.stiff, self.priors) * width
            step = np.linalg.lstsq(slopes, self.dephasing(point))[0]
            point[self.stiff] -= step * width
            if np.linalg.norm(slopes @ step) < 0.1:  # the next step would be far smaller still
                break
        return point


def _derivatives(function: Callable[[Array], Array], x: Array, which: Array, priors: Priors) -> Array:
    """By the parameters `which`, from small steps towards the prior's centre."""
    steps = np.diag(np.copysign(1e-5 * (priors.high - priors.low), priors.low + priors.high - 2 * x))[which]
    here = function(x)
    return np.array([(function(x + step) - here) / step.sum() for step in steps]).reshape(-1, len(here)).T


@dataclass(frozen=True)
class Ridge:
    """`course` gives the stiff parameters from the soft ones, and `whiten` makes offsets from it standard."""

    priors: Priors
    stiff: Array
    soft: Array
    course: Polynomial
    whiten: Array

    @classmethod
    def through(cls, tangent: Tangent, x: Array) -> Self:
        priors, stiff, soft, stretch = tangent.priors, tangent.stiff, tangent.soft, tangent.priors.stretch(x)
        whiten = np.linalg.qr(tangent.slopes[:, stiff] / stretch[stiff]).R

        def follow(xi: Array) -> Array:
            point = x.copy()
            point[soft] = _from_box(xi, priors, soft)
            point[stiff] += stretch[stiff] * (tangent.drift @ ((point - x) / stretch)[soft])
            return tangent.settle(point)[stiff]

        course = Polynomial.fit(follow, lambda misfit: misfit @ whiten.T, cosine_points(len(soft)), 0.02)
        return cls(priors, stiff, soft, course, whiten)

    def centre(self, x: Array) -> Array:
        """The stiff parameters on the ridge, at the soft ones of points x."""
        return self.course(to_box(x, self.priors, self.soft))

    def coordinates(self, x: Array) -> Array:
        """The soft parameters on [−1, 1], then the offsets from the ridge in standard deviations."""
        return np.c_[to_box(x, self.priors, self.soft), (x[:, self.stiff] - self.centre(x)) @ self.whiten.T]

    def point(self, coordinates: Array, x: Array) -> Array:
        """x, with the orbit that has these coordinates."""
        soft, offsets = np.split(coordinates, [len(self.soft)])
        point = x.copy()
        point[self.soft] = _from_box(soft, self.priors, self.soft)
        point[self.stiff] = self.course(soft[None])[0] + np.linalg.solve(self.whiten, offsets)
        return point


def to_box(x: Array, priors: Priors, which: Array) -> Array:
    return 2 * (x[..., which] - priors.low[which]) / (priors.high - priors.low)[which] - 1


def _from_box(xi: Array, priors: Priors, which: Array) -> Array:
    return priors.low[which] + (priors.high - priors.low)[which] * (xi + 1) / 2


def spans(prior: Prior, period: float) -> bool:
    return prior.kind == "uniform" and abs((prior.high - prior.low) / period - 1) < 1e-3


class Straightened(Priors):
    """The same priors, on a cube in whose middle the ridge lies flat. Points beyond the priors come out as NaN.

    An angle that goes right round has its faces in the widest gap between the `samples`, so that they cut up no peak.
    """

    def __init__(self, ridge: Ridge, samples: Array) -> None:
        vars(self).update(vars(ridge.priors))
        self.periodic = np.array(
            [spans(prior, _PERIODS.get(name, np.inf)) for name, prior in self.each.items()]
        )
        u = np.sort(super().to_unit(samples), axis=0)
        gaps = np.diff(u, axis=0, append=u[:1] + 1)
        self.ridge, self._turn = ridge, (u + gaps / 2)[gaps.argmax(axis=0), range(len(self))] * self.periodic

    def _turned(self, u: Array, way: int) -> Array:
        u = u + way * self._turn
        return u - self.periodic * np.floor(u)

    def _shear(self, x: Array) -> Array:
        on_ridge = x.reshape(-1, len(self)).copy()
        on_ridge[:, self.ridge.stiff] = self.ridge.centre(on_ridge)
        shear = (self._apply(Prior.flatten, on_ridge) - self._start) / self._span - 0.5
        return (shear * np.isin(np.arange(len(self)), self.ridge.stiff)).reshape(x.shape)

    def from_unit(self, u: Array) -> Array:
        u = self._turned(u + self._shear(super().from_unit(u)), 1)
        return np.where(((u >= 0) & (u <= 1)).all(axis=-1, keepdims=True), super().from_unit(u), np.nan)

    def to_unit(self, x: Array) -> Array:
        return self._turned(super().to_unit(x) - self._shear(x), -1)
