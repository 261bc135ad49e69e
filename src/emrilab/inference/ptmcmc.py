"""Parallel-tempered MCMC for any dimension and any likelihood that takes a batch of points.

Walkers live in the unit cube, where the prior is uniform unless the target says otherwise. Each
temperature holds an ensemble, moved by differential evolution (ter Braak 2006) and by Student-t steps.
Between calls to `adapt`, `adapt_ladder` and `retarget`, every move obeys detailed balance.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from emrilab.constants import Array

# (points, dimensions) in the unit cube -> ln L, or the pair (ln L, ln prior). The prior is never tempered.
LogLikelihood = Callable[..., Array | tuple[Array, Array]]
Jump = Callable[[Array, np.random.Generator], Array]
Gibbs = Callable[[Array, Array, np.random.Generator], Array]

_DEGREES_OF_FREEDOM = 3
_JUMPS = 0.2  # the share of proposals that are jumps, if there are any
_SURROGATE_STEPS = 12
_STATE = ("u", "betas", "shape", "accepted", "swapped", "ln_l", "ln_prior")


class Density(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Array: ...

    def ln_density(self, u: Array) -> Array: ...


class PTMCMC:
    """Walkers `start`, of shape (temperatures, walkers, dimensions), at inverse temperatures `betas`.

    periodic: which dimensions wrap around
    evolution: the share of proposals that are differential evolution
    jump: proposes distant points for (points, dimensions), as likely forwards as backwards
    discrete: how many of the last dimensions only jumps may change
    gibbs: draws nuisance parameters, (points, any), given the points and their betas. Each step then
        starts with such a draw, and ln_l gets it as a second argument.

    Setting `surrogate` to a cheap likeness of ln_l makes each proposal the end of several steps on it (Liu 2001).
    Setting `densities`, one like the posterior at each temperature, also offers each walker a fresh draw every step.
    """

    def __init__(
        self,
        ln_l: LogLikelihood,
        start: Array,
        betas: Array,
        rng: np.random.Generator,
        periodic: Array | bool = False,
        evolution: float = 0.5,
        jump: Jump | None = None,
        discrete: int = 0,
        gibbs: Gibbs | None = None,
    ) -> None:
        self.u, self.betas, self.rng = np.array(start, dtype=float), np.array(betas, dtype=float), rng
        self.dimensions = self.u.shape[2] - discrete
        self.periodic = np.broadcast_to(periodic, self.u.shape[2])[: self.dimensions]
        self.evolution, self.jump, self.gibbs = evolution, jump, gibbs
        self.surrogate: LogLikelihood | None = None
        self.densities: Sequence[Density] = ()
        self.calls = 0
        self.reset_rates()
        self.retarget(ln_l)
        self.adapt()

    def retarget(self, ln_l: LogLikelihood) -> None:
        """Carry on from the present positions with another likelihood."""
        self.target, self.nuisance = ln_l, None
        if self.gibbs:
            betas = np.repeat(self.betas, self.u.shape[1])
            drawn = self.gibbs(self.u.reshape(len(betas), -1), betas, self.rng)
            self.nuisance = drawn.reshape(*self.u.shape[:2], -1)
        self.ln_l, self.ln_prior = self._evaluate(self.u, slice(None))

    def reset_rates(self) -> None:
        """Count steps, and accepted moves and swaps, from now on."""
        self.steps, self.accepted, self.swapped = 0, np.zeros(len(self.betas)), np.zeros(len(self.betas) - 1)

    def adapt(self, shape: Array | None = None) -> None:
        """Set the Student-t steps: a square root of their scale matrix, for all walkers or for each.

        By default it comes from the spread of each ensemble. Use this during burn-in only.
        """
        if shape is None:
            u = self.u[..., : self.dimensions]
            circular = np.angle(np.exp(2j * np.pi * u).sum(axis=1, keepdims=True)) / (2 * np.pi)
            offsets = self._shortest(u - np.where(self.periodic, circular, u.mean(axis=1, keepdims=True)))
            spread = offsets.swapaxes(1, 2) @ offsets / self.u.shape[1]
            shape = np.linalg.cholesky(spread + np.eye(self.dimensions) * (1e-12 * spread + 1e-300))[:, None]
        self.shape = np.broadcast_to(shape, (*self.u.shape[:2], self.dimensions, self.dimensions)).copy()

    def adapt_ladder(self) -> None:
        """Move the inner temperatures towards equal swap rates (Vousden et al. 2016). For burn-in only."""
        gaps = -np.diff(np.log(self.betas))
        wider = gaps * np.exp(self.swap_rate)
        self.betas[1:] = self.betas[0] * np.exp(-np.cumsum(wider * gaps.sum() / (wider.sum() + 1e-300)))
        self.reset_rates()

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Facts and arrays from which `restore` carries on exactly as this sampler would."""
        facts = {"steps": self.steps, "calls": self.calls, "rng": self.rng.bit_generator.state}
        return facts, {name: getattr(self, name) for name in _STATE}

    def restore(self, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self.steps, self.calls, self.rng.bit_generator.state = facts["steps"], facts["calls"], facts["rng"]
        for name in _STATE:
            setattr(self, name, arrays[name].copy())

    def run(self, steps: int) -> Array:
        """Advance, and return the coldest ensemble after each step."""
        chain = np.empty((steps, *self.u.shape[1:]))
        first, second = slice(0, self.u.shape[1] // 2), slice(self.u.shape[1] // 2, None)
        for step in range(steps):
            if self.gibbs:  # a fresh draw follows every swap, so the nuisances need not be swapped too
                self.retarget(self.target)
            self._move(first, second)
            self._move(second, first)
            if self.densities:
                self._redraw()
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

    def _shortest(self, offset: Array) -> Array:
        return offset - self.periodic * np.rint(offset)

    def _evaluate(self, u: Array, walkers: slice) -> tuple[Array, Array]:
        self.calls += int(((u >= 0) & (u <= 1)).all(axis=-1).sum())
        return _inside_cube(self.target, u, *() if self.nuisance is None else (self.nuisance[:, walkers],))

    def _move(self, moving: slice, resting: slice) -> None:
        u, bias = self.u[:, moving], 0.0
        if self.surrogate:
            proposal, bias = self._walk(self.surrogate, u.copy(), moving, resting)
        else:
            proposal = self._propose(u, moving, resting)
        self.accepted += self._offer(proposal, moving, bias)

    def _redraw(self) -> None:
        proposal, bias = self.u.copy(), np.empty(self.ln_l.shape)
        for rung, density in enumerate(self.densities):
            old, new = self.u[rung, :, : self.dimensions].copy(), density.draw(self.u.shape[1], self.rng)
            proposal[rung, :, : self.dimensions] = new
            bias[rung] = density.ln_density(new) - density.ln_density(old)
        self._offer(proposal, slice(None), bias)

    def _offer(self, proposal: Array, moving: slice, bias: Array | float) -> Array:
        """How many walkers at each temperature take a proposal that is exp(bias) times likelier than its reverse."""
        ln_l, ln_prior = self._evaluate(proposal, moving)
        u, old_ln_l, old_ln_prior = self.u[:, moving], self.ln_l[:, moving], self.ln_prior[:, moving]
        accept = self._accept(self.betas[:, None], ln_l, old_ln_l, ln_prior - bias, old_ln_prior)
        for old, new in ((u, proposal), (old_ln_l, ln_l), (old_ln_prior, ln_prior)):
            old[accept] = new[accept]
        return accept.sum(axis=1)

    def _walk(self, surrogate: LogLikelihood, u: Array, moving: slice, resting: slice) -> tuple[Array, Any]:
        """Where Metropolis steps on the surrogate lead from u, and how much higher its density is there."""

        def density(points: Array) -> Array:
            ln_l, ln_prior = _inside_cube(surrogate, points)
            return self.betas[:, None] * ln_l + ln_prior

        first = last = density(u)
        for _ in range(_SURROGATE_STEPS):
            proposal = self._propose(u, moving, resting)
            accept = self._accept(np.ones(1), new := density(proposal), last)
            u[accept], last = proposal[accept], np.where(accept, new, last)
        return u, last - first

    def _propose(self, u: Array, moving: slice, resting: slice) -> Array:
        proposal = u.copy()
        smooth = proposal[..., : self.dimensions]
        smooth += self._step(moving, self.u[:, resting, : self.dimensions])
        smooth -= self.periodic * np.floor(smooth)
        if self.jump:
            jumping = self.rng.random(u.shape[:2]) < _JUMPS
            proposal[jumping] = self.jump(u[jumping], self.rng)
        return proposal

    def _step(self, moving: slice, others: Array) -> Array:
        rng, shape, dimensions = self.rng, self.shape[:, moving], self.dimensions
        size, optimal = (*shape.shape[:2], 1), 2.38 / np.sqrt(dimensions)

        # Student-t steps go in all directions at once, or further along a single axis, as a ridge needs.
        z = rng.standard_normal(shape.shape[:3]) * optimal * 10 ** rng.uniform(-0.4, 0, size)
        axis = np.arange(dimensions) == rng.integers(dimensions, size=size)
        z *= np.where(rng.random(size) < 0.5, 1, axis * 10 ** rng.uniform(0.3, 1.3, size))
        z *= np.sqrt(_DEGREES_OF_FREEDOM / rng.chisquare(_DEGREES_OF_FREEDOM, size))
        student = np.einsum("twij,twj->twi", shape, z)

        one = rng.integers(others.shape[1], size=size)
        another = (one + rng.integers(1, others.shape[1], size=size)) % others.shape[1]
        rung = np.arange(len(others))[:, None]
        difference = self._shortest(others[rung, one[..., 0]] - others[rung, another[..., 0]])
        # A whole difference jumps between modes; a small part of one follows a curved ridge.
        scale = np.where(rng.random(size) < 0.15, 1, optimal * 10 ** rng.uniform(-1.2, 0, size))
        return np.where(rng.random(size) < self.evolution, scale * difference + 0.01 * student, student)

    def _swap(self) -> None:
        for cold in range(len(self.betas) - 2, -1, -1):
            hot, partner = cold + 1, self.rng.permutation(self.u.shape[1])
            gap = self.betas[cold] - self.betas[hot]
            swap = np.flatnonzero(self._accept(gap, self.ln_l[hot, partner], self.ln_l[cold]))
            partner = partner[swap]
            for state in (self.u, self.ln_l, self.ln_prior):
                state[cold, swap], state[hot, partner] = state[hot, partner], state[cold, swap]
            self.swapped[cold] += len(swap)

    def _accept(self, beta: Array, new: Array, old: Array, new_prior: Any = 0, old_prior: Any = 0) -> Array:
        with np.errstate(invalid="ignore"):  # NaN, from two impossible points or β = 0, is a refusal
            return beta * (new - old) + (new_prior - old_prior) > -self.rng.exponential(size=new.shape)


def _inside_cube(target: LogLikelihood, u: Array, *given: Array) -> tuple[Array, Array]:
    """ln L and ln prior at points of shape (..., dimensions); the target sees only those in the cube."""
    ln_l, ln_prior = np.full(u.shape[:-1], -np.inf), np.zeros(u.shape[:-1])
    inside = ((u >= 0) & (u <= 1)).all(axis=-1)
    values = target(u[inside], *(each[inside] for each in given))
    ln_l[inside], ln_prior[inside] = values if isinstance(values, tuple) else (values, 0)
    return ln_l, ln_prior
