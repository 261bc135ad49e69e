"""Parallel-tempered MCMC for any dimension and any likelihood that takes a batch of points.

Walkers live in the unit cube, where the prior is uniform. Each temperature holds an ensemble, moved
by differential evolution (ter Braak 2006) and by Student-t steps. Between calls to `adapt` and
`retarget`, every move obeys detailed balance.
"""

from collections.abc import Callable

import numpy as np

from emrilab.constants import Array

LogLikelihood = Callable[[Array], Array]  # (points, dimensions) in the unit cube -> ln L

_DEGREES_OF_FREEDOM = 3


class PTMCMC:
    """Walkers `start`, of shape (temperatures, walkers, dimensions), at inverse temperatures `betas`.

    periodic: which dimensions wrap around
    evolution: the share of proposals that are differential evolution
    """

    def __init__(
        self,
        ln_l: LogLikelihood,
        start: Array,
        betas: Array,
        rng: np.random.Generator,
        periodic: Array | bool = False,
        evolution: float = 0.5,
    ) -> None:
        self.u, self.betas, self.rng = np.array(start, dtype=float), np.array(betas, dtype=float), rng
        self.periodic, self.evolution = periodic, evolution
        self.calls = self.steps = 0
        self.accepted, self.swapped = np.zeros(len(betas)), np.zeros(len(betas) - 1)
        self.retarget(ln_l)
        self.adapt()

    def retarget(self, ln_l: LogLikelihood) -> None:
        """Carry on from the present positions with another likelihood."""
        self.target = ln_l
        self.ln_l = self._evaluate(self.u)

    def adapt(self, shape: Array | None = None) -> None:
        """Set the Student-t steps: a square root of their scale matrix, for all walkers or for each.

        By default it comes from the spread of each ensemble. Use this during burn-in only.
        """
        if shape is None:
            offsets = self.u - self.u.mean(axis=1, keepdims=True)
            spread = offsets.swapaxes(1, 2) @ offsets / self.u.shape[1]
            shape = np.linalg.cholesky(spread * (1 + 1e-12 * np.eye(self.u.shape[2])) + 1e-300)[:, None]
        self.shape = np.broadcast_to(shape, (*self.u.shape, self.u.shape[2])).copy()

    def run(self, steps: int) -> Array:
        """Advance, and return the coldest ensemble after each step."""
        chain = np.empty((steps, *self.u.shape[1:]))
        first, second = slice(0, self.u.shape[1] // 2), slice(self.u.shape[1] // 2, None)
        for step in range(steps):
            self._move(first, second)
            self._move(second, first)
            self._swap()
            chain[step] = self.u[0]
            self.steps += 1
        return chain

    @property
    def acceptance(self) -> Array:
        """The share of moves accepted, by temperature."""
        return self.accepted / (self.steps * self.u.shape[1])

    @property
    def swap_rate(self) -> Array:
        """The share of swaps accepted, between each temperature and the next."""
        return self.swapped / (self.steps * self.u.shape[1])

    def _evaluate(self, u: Array) -> Array:
        values = np.full(u.shape[:-1], -np.inf)
        inside = ((u >= 0) & (u <= 1)).all(axis=-1)
        values[inside] = self.target(u[inside])
        self.calls += int(inside.sum())
        return values

    def _move(self, moving: slice, resting: slice) -> None:
        rng, u, others = self.rng, self.u[:, moving], self.u[:, resting]
        temperatures, walkers, dimensions = u.shape
        size, optimal = (temperatures, walkers, 1), 2.38 / np.sqrt(dimensions)

        # Student-t steps go in all directions at once, or further along a single axis, as a ridge needs.
        z = rng.standard_normal(u.shape) * optimal * 10 ** rng.uniform(-0.4, 0, size)
        axis = np.arange(dimensions) == rng.integers(dimensions, size=size)
        z *= np.where(rng.random(size) < 0.5, 1, axis * 10 ** rng.uniform(0.3, 1.3, size))
        z *= np.sqrt(_DEGREES_OF_FREEDOM / rng.chisquare(_DEGREES_OF_FREEDOM, size))
        student = np.einsum("twij,twj->twi", self.shape[:, moving], z)

        one = rng.integers(others.shape[1], size=size)
        another = (one + rng.integers(1, others.shape[1], size=size)) % others.shape[1]
        difference = np.take_along_axis(others, one, 1) - np.take_along_axis(others, another, 1)
        # A whole difference jumps between modes; a small part of one follows a curved ridge.
        scale = np.where(rng.random(size) < 0.15, 1, optimal * 10 ** rng.uniform(-1.2, 0, size))
        proposal = u + np.where(
            rng.random(size) < self.evolution, scale * difference + 0.01 * student, student
        )
        proposal = np.where(self.periodic, proposal % 1, proposal)

        ln_l = self._evaluate(proposal)
        accept = self._accept(self.betas[:, None], ln_l, self.ln_l[:, moving])
        u[accept], self.ln_l[:, moving][accept] = proposal[accept], ln_l[accept]
        self.accepted += accept.sum(axis=1)

    def _swap(self) -> None:
        for cold in range(len(self.betas) - 2, -1, -1):
            hot, partner = cold + 1, self.rng.permutation(self.u.shape[1])
            gap = self.betas[cold] - self.betas[hot]
            swap = np.flatnonzero(self._accept(gap, self.ln_l[hot, partner], self.ln_l[cold]))
            for state in (self.u, self.ln_l):
                state[cold, swap], state[hot, partner[swap]] = state[hot, partner[swap]], state[cold, swap]
            self.swapped[cold] += len(swap)

    def _accept(self, beta: Array, new: Array, old: Array) -> Array:
        with np.errstate(invalid="ignore"):  # NaN, from two impossible points or β = 0, is a refusal
            return beta * (new - old) > -self.rng.exponential(size=new.shape)
