"""Three samplers on one posterior: dynesty for the answer, importance sampling and emcee to check it."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import dynesty
import emcee
import numpy as np
from scipy.special import logsumexp, softmax

from emrilab.constants import Array
from emrilab.inference.checkpoints import resumable
from emrilab.inference.mixture import Mixture
from emrilab.inference.surface import Surface
from emrilab.likelihood.fast import Likelihood


class Estimate(NamedTuple):
    """An evidence, and equally weighted samples in the unit cube worth `effective` independent ones."""

    ln_z: float
    error: float
    samples: Array
    effective: float


def _resample(points: Array, ln_weight: Array, rng: np.random.Generator) -> tuple[Array, float]:
    weight = softmax(ln_weight)
    effective = 1 / (weight**2).sum()
    count = max(int(effective), 500)
    chosen = np.searchsorted(np.cumsum(weight)[:-1], (rng.random() + np.arange(count)) / count)
    return points[rng.permutation(chosen)], effective


class Problem(Protocol):
    """What dynesty samples. It must pickle, to be checkpointed."""

    @property
    def dimensions(self) -> int: ...

    def transform(self, cube: Array) -> Array: ...

    def ln_l(self, point: Array) -> Any: ...


def run_dynesty(
    problem: Problem, rng: np.random.Generator, live_points: int, dynamic: bool, most_calls: int,
    checkpoints: Path | None, **options: Any,
) -> tuple[Estimate, Any]:  # fmt: skip
    """Nested sampling, stopped after about `most_calls` calls. Also gives dynesty's own sampler."""
    seed = rng.integers(2**63)
    target = problem.ln_l, problem.transform, problem.dimensions
    identity = problem, seed, live_points, dynamic, most_calls, options
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="dynesty")  # an early stop is counted in the error below
        kind = dynesty.DynamicNestedSampler if dynamic else dynesty.NestedSampler
        fresh = kind(*target, live_points, rstate=np.random.default_rng(seed), **options)
        with resumable(fresh, checkpoints, *identity) as (sampler, saving):
            if dynamic:
                sampler.run_nested(
                    nlive_batch=live_points // 2, dlogz_init=0.1, n_effective=4 * live_points,
                    maxcall=most_calls, print_progress=False, **saving,
                )  # fmt: skip
            else:  # here dynesty counts calls from where it resumes
                sampler.run_nested(
                    dlogz=0.1, maxcall=most_calls - sampler.ncall, print_progress=False, **saving
                )
    run = sampler.results
    samples, effective = _resample(run.samples, run.logwt, rng)
    error = run.logzerr[-1]
    if sampler.ncall >= most_calls:  # dynesty's error leaves out the scatter among the points still alive
        last = softmax(run.logwt)[-live_points:]
        error = np.hypot(error, np.linalg.norm(last - last.mean()))
    return Estimate(float(run.logz[-1]), float(error), samples, min(effective, live_points)), sampler


class _UnderMixture(NamedTuple):
    """The same evidence, with the mixture q in the place of the prior π and L π/q in the place of L."""

    like: Likelihood
    mixture: Mixture

    @property
    def dimensions(self) -> int:
        return self.mixture.cube_dimensions

    def transform(self, cube: Array) -> Array:
        point = cube.copy()
        point[: len(self.like.priors)] = self.mixture.transform(cube[None])[0]
        return point

    def ln_l(self, point: Array) -> Any:
        u = point[: len(self.like.priors)]
        return self.like(self.like.priors.from_unit(u)) - self.mixture.ln_density(u[None])[0]


def nested(
    surface: Surface, mixture: Mixture, rng: np.random.Generator, live_points: int, dynamic: bool,
    most_calls: int, checkpoints: Path | None,
) -> Estimate:  # fmt: skip
    """dynesty over the mixture, which holds every mode that matters."""
    # One component gives one smooth peak in the cube. Several give none, so no bound may cut it.
    estimate, sampler = run_dynesty(
        _UnderMixture(surface.like, mixture), rng, live_points, dynamic, most_calls, checkpoints,
        sample="unif", bound="single" if len(mixture.weight) == 1 else "none", first_update={"min_eff": 50},
    )  # fmt: skip
    surface.calls += int(sampler.ncall)
    return estimate._replace(samples=estimate.samples[:, : surface.dimensions].copy())


def importance(
    surface: Surface, mixture: Mixture, rng: np.random.Generator, fewest: int, most: int
) -> Estimate:
    """The mean of L π/q over fresh draws from q: `most` of them, unless `fewest` are nearly even."""
    u, ln_weight = np.empty((0, surface.dimensions)), np.empty(0)
    while True:
        more = mixture.draw(max(fewest, min(3 * len(u), most - len(u))), rng)
        u, ln_weight = np.r_[u, more], np.r_[ln_weight, surface(more) - mixture.ln_density(more)]
        samples, effective = _resample(u, ln_weight, rng)
        if effective > fewest / 4 or len(u) >= most:
            error = np.sqrt(max(1 / effective - 1 / len(u), 0))
            return Estimate(float(logsumexp(ln_weight) - np.log(len(u))), float(error), samples, effective)


def ensemble(surface: Surface, mixture: Mixture, start: Array, rng: np.random.Generator, steps: int) -> Array:
    """An emcee chain of shape (steps, walkers, parameters), after burn-in."""

    def jump(walkers: Array, _: Any) -> tuple[Array, Array]:
        """Fresh draws from the mixture, which carry walkers between modes."""
        fresh = mixture.draw(len(walkers), rng)
        return fresh, mixture.ln_density(np.ascontiguousarray(walkers)) - mixture.ln_density(fresh)

    moves = [(emcee.moves.StretchMove(), 0.4), (emcee.moves.DEMove(), 0.45), (emcee.moves.MHMove(jump), 0.15)]
    sampler = emcee.EnsembleSampler(*start.shape, surface, moves=moves, vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    sampler.run_mcmc(state, steps + steps // 4, skip_initial_state_check=True)
    return sampler.get_chain(discard=steps // 4)
