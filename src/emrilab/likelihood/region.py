"""A box in parameter space, and polynomials fitted over it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from emrilab.constants import Array
from emrilab.priors import Priors

# Frequencies go as 1/M and amplitudes as 1/distance, so polynomials in these converge faster.
_RECIPROCAL = ("M", "distance")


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


def powers_up_to(degree: int, dimensions: int, most: float = np.inf) -> Array:
    """The orders, (terms, dimensions), of all products of Chebyshev polynomials up to a total degree.

    None, if they would be more than `most`.
    """
    if comb(degree + dimensions, degree) > most:
        return np.empty((0, dimensions), int)
    factors = combinations_with_replacement(range(dimensions + 1), degree)
    return np.array([np.bincount(term, minlength=dimensions + 1)[1:] for term in factors])


def grown(powers: Array, sizes: Array) -> Array:
    """These terms and the next ones after each whose size matters, on a scale where errors must stay below 1."""
    known, steps = set(map(tuple, powers.tolist())), np.eye(powers.shape[1], dtype=int)
    for threshold in 0.1, 0.01, -1:
        large = powers[sizes > threshold][:, None]
        # Two steps as well as one, along parameters already of high degree: a function may be even or odd.
        candidates = np.concatenate([large + steps, large + steps * np.where(large > 2, 2, 1)]).reshape(
            -1, len(steps)
        )
        if new := sorted(set(map(tuple, candidates.tolist())) - known):
            break
    return np.r_[powers, new]


def design(xi: Array, powers: Array) -> Array:
    """Those products at points ξ, with the term on the last axis."""
    return chebvander(xi, powers.max())[..., np.arange(powers.shape[1]), powers].prod(axis=-1)


class Fit(NamedTuple):
    """values ≈ design @ coefficients @ basis, where the basis has only a few rows."""

    coefficients: Array
    basis: Array


class LeastSquares:
    """Fits of many quantities at one set of points."""

    def __init__(self, matrix: Array) -> None:
        self.matrix, self.inverse = matrix, np.linalg.pinv(matrix)
        self.freedom = 1 - np.einsum("ij,ji->i", matrix, self.inverse)[:, None]

    def misfit(self, values: Array) -> Array:
        """How far each row of values lies from a fit to the other rows."""
        return (values - self.matrix @ (self.inverse @ values)) / self.freedom

    def compress(self, values: Array, scale: Array, good: Callable[[Array], bool]) -> Fit:
        """The fit of lowest rank that leaves out only what is `good`. Columns matter as their `scale`."""
        coefficients = self.inverse @ values
        weighted = coefficients * scale
        directions = np.linalg.eigh(weighted @ weighted.T)[1][:, ::-1]
        basis = directions.T @ coefficients
        left_out, rank = self.matrix @ coefficients, 0
        while rank < len(basis) and (rank == 0 or not good(left_out)):
            left_out -= np.outer(self.matrix @ directions[:, rank], basis[rank])
            rank += 1
        return Fit(directions[:, :rank].copy(), basis[:rank])
