"""A box in parameter space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from emrilab.constants import Array
from emrilab.priors import Priors

# Frequencies go as 1/M and amplitudes as 1/distance, so polynomials in these converge faster.
_RECIPROCAL = ("M", "distance")


class TooWide(Exception):
    """No table of a sensible size covers the region after the time in args[0], in seconds."""


@dataclass(frozen=True)
class Region:
    """The part of the prior where ξ = matrix (y − origin) lies in [−1, 1]; y is x, or 1/x if `reciprocal`."""

    priors: Priors
    reciprocal: Array
    origin: Array
    matrix: Array
    centre: Array

    @classmethod
    def whole(cls, priors: Priors) -> Self:
        reciprocal = np.isin(priors.names, _RECIPROCAL)
        low, high = _flip(priors.low, reciprocal), _flip(priors.high, reciprocal)
        origin = (low + high) / 2
        return cls(priors, reciprocal, origin, np.diag(2 / (high - low)), _flip(origin, reciprocal))

    @classmethod
    def about(cls, priors: Priors, x: Array, fisher: Array, sigmas: float) -> Self:
        """So many standard deviations along each axis of a Fisher matrix, given in the unit cube."""
        reciprocal = np.isin(priors.names, _RECIPROCAL)
        curvature, axes = np.linalg.eigh(fisher / sigmas**2 + np.eye(len(x)))  # never wider than the prior
        y = _flip(x, reciprocal)
        slope = np.where(reciprocal, -y * y, 1) * priors.stretch(x)
        return cls(priors, reciprocal, y, np.sqrt(curvature)[:, None] * axes.T / slope, x)

    def coordinates(self, x: Array) -> Array:
        return (_flip(x, self.reciprocal) - self.origin) @ self.matrix.T

    def points(self, count: int, corners: bool = False) -> Array:
        """A fixed sequence of points, denser towards the faces as a polynomial fit needs, or of corners."""
        rng, d, found = np.random.default_rng(0), len(self.origin), []
        inverse = np.linalg.inv(self.matrix)
        for _ in range(64):
            xi = np.cos(np.pi * rng.random((4096, d)))
            if corners:
                xi = np.sign(xi)[np.sort(np.unique(np.sign(xi), axis=0, return_index=True)[1])] * (1 - 1e-9)
            x = _flip(self.origin + xi @ inverse.T, self.reciprocal)
            found += list(x[((x >= self.priors.low) & (x <= self.priors.high)).all(axis=1)])
            if corners or len(found) >= count:
                break
        return np.array(found[:count]).reshape(-1, d)


def _flip(x: Array, reciprocal: Array) -> Array:
    return np.divide(1, x, out=np.array(x, dtype=float), where=reciprocal)
