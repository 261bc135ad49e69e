"""Chebyshev polynomials in several variables, fitted to a stated accuracy."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from emrilab.constants import Array
from emrilab.likelihood.region import TooWide

_MAX_DEGREE, MAX_TERMS = 40, 1500
_ROUNDING = 0.3  # the most error in ln L that is put down to rounding
_EVEN_TERMS = 80  # up to this many terms, all parameters get the same degree
MAX_NUMBERS = 25_000_000  # held in the fit, or in the weights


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
    return chebvander(xi, powers.max(initial=0))[..., np.arange(powers.shape[1]), powers].prod(axis=-1)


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


def converge(
    value_at: Callable[[int], Array], error: Callable[[Array], Array], xi: Array, fewest: int, tolerance: float,
    edges: Array,
) -> tuple[Array, LeastSquares, Array]:  # fmt: skip
    """Add terms, and points from `xi`, until the value at each point is predicted well by the others."""
    values, powers = [value_at(i) for i in range(fewest)], powers_up_to(2, xi.shape[1])
    most = min(MAX_TERMS, MAX_NUMBERS // max(2 * len(values[0]), 1), len(xi) // 2 - 2)
    previous, first_bad = np.inf, 0
    while len(powers) <= most and powers.max() <= _MAX_DEGREE:
        values += [value_at(i) for i in range(len(values), 2 * len(powers) + 4)]
        table, fits = np.array(values), LeastSquares(design(xi[: len(values)], powers))
        worst = error(fits.misfit(table)).max(axis=0)  # up to the end of each panel
        # A small error that more terms do not lower is the model's own rounding, which no fit can follow.
        if worst[-1] < tolerance or 0.7 * previous < worst[-1] < _ROUNDING:
            return powers, fits, table
        previous, first_bad = worst[-1], int(np.argmax(worst >= tolerance))
        everything = powers_up_to(int(powers.sum(axis=1).max()) + 1, xi.shape[1], _EVEN_TERMS)
        powers = (
            everything if len(everything) else grown(powers, error(fits.inverse @ table)[:, -1] / tolerance)
        )
    raise TooWide(edges[first_bad])


def cosine_points(dimensions: int) -> Array:
    """A fixed sequence of points in [−1, 1], denser towards the faces as a fit needs."""
    return np.cos(np.pi * np.random.default_rng(0).random((2 * MAX_TERMS + 40, dimensions)))


class Polynomial(NamedTuple):
    """Many quantities as polynomials of ξ, of shape (points, dimensions)."""

    powers: Array
    coefficients: Array

    @classmethod
    def fit(
        cls, function: Callable[[Array], Array], cost: Callable[[Array], Array], xi: Array, tolerance: float
    ) -> Self:
        """Fit function(one ξ) at as many of `xi` as keep the norm of cost(misfits) below the tolerance."""
        if not xi.shape[1]:
            return cls(np.zeros((1, 0), int), function(xi[0])[None])
        powers, fits, table = converge(
            lambda i: function(xi[i]), lambda misfit: np.linalg.norm(cost(misfit), axis=1)[:, None], xi, 1, tolerance,
            np.zeros(1),
        )  # fmt: skip
        return cls(powers, fits.inverse @ table)

    def __call__(self, xi: Array) -> Array:
        return design(xi, self.powers).astype(self.coefficients.real.dtype) @ self.coefficients
