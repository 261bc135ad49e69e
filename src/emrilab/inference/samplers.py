"""Three samplers on one posterior: dynesty for the answer, importance sampling and emcee to check it."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import dynesty
import emcee
import numpy as np
from scipy.special import logsumexp, softmax

from emrilab.constants import Array
from emrilab.inference.mixture import Mixture
from emrilab.inference.surface import Surface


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


def run_dynesty(
    ln_l: Callable[[Array], Any], transform: Callable[[Array], Array], dimensions: int, rng: np.random.Generator,
    live_points: int, dynamic: bool, most_calls: int, **options: Any,
) -> Estimate:  # fmt: skip
    """Nested sampling, stopped after about `most_calls` calls. `options` go to dynesty's sampler."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="dynesty")  # an early stop is counted in the error below
        if dynamic:
            sampler = dynesty.DynamicNestedSampler(ln_l, transform, dimensions, rstate=rng, **options)
            sampler.run_nested(
                nlive_init=live_points, nlive_batch=live_points // 2, dlogz_init=0.1,
                n_effective=4 * live_points, maxcall=most_calls, print_progress=False,
            )  # fmt: skip
        else:
            sampler = dynesty.NestedSampler(ln_l, transform, dimensions, live_points, rstate=rng, **options)
            sampler.run_nested(dlogz=0.1, maxcall=most_calls, print_progress=False)
    run = sampler.results
    samples, effective = _resample(run.samples, run.logwt, rng)
    error = run.logzerr[-1]
    if run.ncall.sum() >= most_calls:  # dynesty's error leaves out the scatter among the points still alive
        last = softmax(run.logwt)[-live_points:]
        error = np.hypot(error, np.linalg.norm(last - last.mean()))
    return Estimate(float(run.logz[-1]), float(error), samples, min(effective, live_points))


def nested(
    surface: Surface,
    mixture: Mixture,
    rng: np.random.Generator,
    live_points: int,
    dynamic: bool,
    most_calls: int,
) -> Estimate:
    """dynesty, with the mixture q in the place of the prior π and L π/q in the place of L."""
    like, priors, dimensions = surface.like, surface.like.priors, surface.dimensions

    def transform(cube: Array) -> Array:
        point = cube.copy()
        point[:dimensions] = mixture.transform(cube[None])[0]
        return point

    def ln_l(point: Array) -> Any:
        surface.calls += 1
        u = point[:dimensions]
        return like(priors.from_unit(u)) - mixture.ln_density(u[None])[0]

    # One component gives one smooth peak in the cube. Several give none, so no bound may cut it.
    smooth = len(mixture.weight) == 1
    estimate = run_dynesty(
        ln_l, transform, mixture.cube_dimensions, rng, live_points, dynamic, most_calls,
        sample="unif", bound="single" if smooth else "none", first_update={"min_eff": 50},
    )  # fmt: skip
    return estimate._replace(samples=estimate.samples[:, :dimensions].copy())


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
