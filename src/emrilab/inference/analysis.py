"""The posterior and the evidence over every mode that matters, with checks, and more work if one fails."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from emrilab.constants import Array
from emrilab.data.inner_product import dot
from emrilab.inference import checks, samplers
from emrilab.inference.climb import climb
from emrilab.inference.mixture import Mixture, enclose
from emrilab.inference.modes import SEARCHES, Mode, Modes, merge, search
from emrilab.inference.result import Result
from emrilab.inference.surface import Surface
from emrilab.likelihood.fast import NEAR_TOLERANCE, Likelihood
from emrilab.progress import progress
from emrilab.validation import InputError, whole_number

LIVE_POINTS = 800
RETRIES = 2
_NEAR_MODES = 3  # the largest modes get a likelihood of their own
_EXACT_CALLS = 6  # shared among the modes
_BUDGET = 200_000  # calls for each sampler if the signal is too weak to localise


def analyse(
    like: Likelihood,
    seed: int = 0,
    modes: Sequence[Mode] | None = None,
    live_points: int = LIVE_POINTS,
    dynamic: bool = False,
    retries: int = RETRIES,
    effort: int = 1,
    checkpoints: str | Path | None = None,
) -> Result:
    """Search, unless given `modes`, then sample with dynesty, static or `dynamic`, and check the answer.

    If a check fails, search again and repeat with twice the `effort`, up to `retries` times. With a
    folder for `checkpoints`, an interrupted call resumes its nested sampling when it is repeated.
    """
    start, seed = time.process_time(), whole_number("seed", seed)
    if modes is not None and (not len(modes) or any(mode.x.shape != like.priors.low.shape for mode in modes)):
        raise InputError(f"modes must come from a search over {', '.join(like.names)}")
    found, calls = list(modes or ()), 0
    if isinstance(modes, Modes):
        calls, start = modes.calls, start - modes.seconds

    def prepare(work: int, rng: np.random.Generator) -> Target:
        nonlocal found, calls
        if work > effort or modes is None:
            more = search(like, seed, SEARCHES * work // max(work // 2, 1), work)
            found, calls = merge(like, [*found, *more]), calls + more.calls
        surface, peaks, resolved = _zoom(like, found, work)
        # A call that leaves the tables for the time domain costs a hundred times as much.
        budget = _BUDGET * work // (1 if like.tail is None else 10)
        mixture = enclose(surface, peaks, rng, budget if like.tail is None else budget // 10)
        return Target(surface, mixture, peaks, resolved, budget)

    result = persevere(prepare, seed, live_points, dynamic, retries, effort, checkpoints)
    return replace(result, calls=result.calls + calls, seconds=time.process_time() - start)


class Target(NamedTuple):
    """What to sample: the modes by evidence, how many the surface resolves, and the calls for each sampler."""

    surface: Surface
    mixture: Mixture
    modes: list[Mode]
    resolved: int
    budget: int


def persevere(
    prepare: Callable[[int, np.random.Generator], Target], seed: int, live_points: int, dynamic: bool, retries: int,
    effort: int, checkpoints: str | Path | None,
) -> Result:  # fmt: skip
    """Sample and check prepare(effort, rng), and again with twice the effort while a check fails."""
    live_points = whole_number("live_points", live_points, 50, 1e5)
    effort, calls = whole_number("effort", effort, 1, 1024), 0
    retried: list[list[str]] = []
    for attempt in range(whole_number("retries", retries, 0, 6) + 1):
        work = effort * 2**attempt
        rng, folder = np.random.default_rng([seed, work, 2**31]), Path(checkpoints) if checkpoints else None
        with progress("evidence", total=5) as bar:
            target = prepare(work, rng)
            result = _attempt(target, rng, _Options(live_points * work, dynamic, work, folder), bar.update)
        like, calls = target.surface.like, calls + result.calls
        if result.converged or attempt == retries:
            break
        retried.append(result.failed)
    settings = {
        "model": like.template.model,
        "priors": like.priors.specifications,
        "fixed": {
            name: value for name, value in like.template.centre.values.items() if name not in like.names
        },
        "harmonics": like.template.harmonics,
        "detector": like.product.detector.settings,
        "channels": "".join(like.product.channels),
        "band": list(like.product.band),
        "window": [like.product.window.start, like.product.window.stop, like.product.window.slope],
        "live_points": live_points,
        "dynamic": dynamic,
        "retries": retries,
        "effort": work,
    }
    return replace(result, retried=retried, settings=settings, seed=seed, calls=calls)


class _Options(NamedTuple):
    live_points: int
    dynamic: bool
    effort: int
    checkpoints: Path | None


def _attempt(target: Target, rng: np.random.Generator, options: _Options, tick: Callable[[], None]) -> Result:
    surface, mixture, modes, resolved, budget = target
    like, (live_points, dynamic, effort, checkpoints) = surface.like, options
    tick()
    nested = samplers.nested(surface, mixture, rng, live_points, dynamic, budget, checkpoints)
    tick()
    weighted = samplers.importance(surface, mixture, rng, 6000 * effort, budget)
    tick()
    chain = samplers.ensemble(
        surface, mixture, weighted.samples[: 8 * max(4, len(like.names))], rng, 400 * effort
    )
    tick()

    membership = _membership(like, modes, nested.samples)
    exact = _correct(surface, nested.samples, np.where(membership < resolved, membership, -1), effort)
    tick()
    best = max(modes[:resolved], key=lambda mode: mode.ln_l)
    h = like.whitened(best.x)
    match, norm = dot(like.product.data, h), dot(h, h)
    # The parameters themselves, and the peak's principal axes, along which it can be a thousand times thinner.
    axes = np.c_[np.eye(len(like.names)), np.linalg.eigh(best.precision)[1]]
    table = pd.DataFrame([mode.x for mode in modes], columns=list(like.names)).assign(
        ln_l=[mode.ln_l for mode in modes],
        found_by=[mode.found_by for mode in modes],
        share=np.bincount(membership + 1, minlength=len(modes) + 1)[1:] / len(membership),
    )
    return Result(
        ln_z=nested.ln_z + exact.correction,
        ln_z_error=float(np.hypot(nested.error, exact.error)),
        samples=pd.DataFrame(like.priors.from_unit(nested.samples), columns=list(like.names)),
        effective_samples=nested.effective,
        modes=table,
        best=dict(zip(like.names, best.x.tolist(), strict=True)),
        ln_l_max=match - norm / 2,
        snr={
            "template_norm": norm**0.5,
            "matched_filter": match / (norm**0.5 + 1e-300),
            "sqrt_dh": max(match, 0) ** 0.5,
        },
        ln_z_importance=weighted.ln_z + exact.correction,
        ln_z_importance_error=weighted.error,
        correction=exact.correction,
        checks={
            "searches": checks.searches_agree(modes, nested.ln_z),
            "importance": checks.evidences_agree(nested.ln_z, nested.error, weighted.ln_z, weighted.error),
            "precision": checks.evidences_are_precise(nested.error, weighted.error),
            "emcee": checks.posteriors_agree(nested.samples @ axes, nested.effective, chain @ axes),
            "exact_peak": checks.likelihoods_agree(best.ln_l, match - norm / 2),
            "exact_scatter": checks.likelihoods_run_parallel(exact.scatter),
        },
        retried=[],
        settings={},
        seed=0,
        calls=surface.calls,
        seconds=0.0,
    )


def _zoom(like: Likelihood, modes: list[Mode], effort: int) -> tuple[Surface, list[Mode], int]:
    """A surface that is fastest about the largest modes, the modes by evidence, and how many it resolves."""
    modes = sorted(modes, key=lambda mode: -mode.ln_z)
    modes = [mode for mode in modes if mode.ln_z > modes[0].ln_z - 30]
    resolved = sum(mode.ln_z > modes[0].ln_z - 5 for mode in modes[:_NEAR_MODES])
    for mode in reversed(modes[:resolved]):
        like = like.near(mode.x, NEAR_TOLERANCE / effort)
    surface = Surface(like)
    for i, mode in enumerate(modes[:resolved]):
        u, ln_l, precision = climb(surface, like.priors.to_unit(mode.x))
        modes[i] = Mode(like.priors.from_unit(u), ln_l, precision, mode.found_by)
    return surface, modes, resolved


def _membership(like: Likelihood, modes: list[Mode], u: Array) -> Array:
    """For each sample, the mode that it lies nearest to, or −1 if it lies in none."""
    offsets = u[:, None] - like.priors.to_unit(np.array([mode.x for mode in modes]))
    distance = np.einsum("nki,kij,nkj->nk", offsets, np.array([mode.precision for mode in modes]), offsets)
    return np.where(distance.min(axis=1) < 36 + 2 * u.shape[1], distance.argmin(axis=1), -1)


class _Exact(NamedTuple):
    correction: float
    error: float
    scatter: float


def _correct(surface: Surface, u: Array, group: Array, effort: int) -> _Exact:
    """Correct each mode's evidence by its mean of exact minus fast ln L. Group −1 is all the rest."""
    like, means, shares, variance, scatter = surface.like, [], [], 0.0, 0.0
    for label in np.unique(group):
        share = np.mean(group == label)
        points = u[group == label][: max(3, round(_EXACT_CALLS * effort * share))]
        gaps = (
            np.array([like.exact(x) for x in like.priors.from_unit(points)]) - surface(points)
            if share > 0.01
            else 0
        )
        spread = float(np.std(gaps, ddof=1)) if share > 0.01 else 0.0
        means.append(np.mean(gaps))
        shares.append(share)
        variance += (share * spread) ** 2 / len(points)
        scatter = max(scatter, spread if label >= 0 else 0.0)
    return _Exact(float(logsumexp(means, b=shares)), variance**0.5, scatter)
