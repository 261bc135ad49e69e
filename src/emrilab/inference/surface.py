"""The likelihood as the samplers see it: on the prior's unit cube, counting its calls."""

from typing import Generic, TypeVar

import numpy as np

from emrilab.constants import Array
from emrilab.likelihood.exact import Exact
from emrilab.likelihood.fast import Likelihood

PRIOR_PRECISION = 12.0  # the inverse variance of a uniform prior on [0, 1]
Kind = TypeVar("Kind", bound=Exact)


class Surface(Generic[Kind]):
    def __init__(self, like: Kind) -> None:
        self.like, self.dimensions, self.calls = like, len(like.priors), 0

    def __call__(self, u: Array) -> Array:
        """ln L at points of shape (..., dimensions); −∞ outside the cube."""
        values = np.full(u.shape[:-1], -np.inf)
        inside = ((u >= 0) & (u <= 1)).all(axis=-1)
        self.calls += int(inside.sum())
        values[inside] = self.like.batch(self.like.priors.from_unit(u[inside]))
        return values

    def rough(self: "Surface[Likelihood]", u: Array, segments: int) -> Array:
        """The search statistic, for points inside the cube."""
        self.calls += len(u)
        return self.like.table.rough(self.like.priors.from_unit(u), segments)

    def precision(self: "Surface[Likelihood]", u: Array, segments: int | None = None) -> Array:
        """The Fisher matrix, of ln L or of the search statistic, plus that of the prior."""
        x = self.like.priors.from_unit(u.reshape(-1, self.dimensions))
        fisher = self.like.fisher(x) if segments is None else self.like.table.fisher(x, segments)
        return (fisher + PRIOR_PRECISION * np.eye(self.dimensions)).reshape(*u.shape, self.dimensions)


def square_root_of_inverse(precision: Array) -> Array:
    """Matrices R with R Rᵀ = precision⁻¹, whose columns are the principal axes."""
    curvature, axes = np.linalg.eigh(precision)
    return axes / np.sqrt(curvature)[..., None, :]
