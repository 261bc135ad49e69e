"""The 14-parameter posterior of a blind candidate, by parallel tempering."""

import hashlib
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.series import Data
from emrilab.inference import blind, long_search
from emrilab.inference.long_posterior import LONG, sample_long
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.runs import BLOCK, Posterior, Run, Settings
from emrilab.likelihood import chart
from emrilab.likelihood.population import Bounds
from emrilab.likelihood.short_fourier import DAY, DURATIONS, ShortFourierLikelihood
from emrilab.likelihood.whittle import UnknownSpectrum
from emrilab.provenance import code_hash
from emrilab.threads import thread_count
from emrilab.validation import InputError, choice, whole_number

_WIDENING = 0.8
_RETRY = 4  # how much longer the second attempt is
_CHECKPOINT_SECONDS = 2.0


def blind_posterior(
    data: Data,
    mass_class: str | None = None,
    seed: int = 1,
    runs: int = 2,
    priors: Mapping[str, Bounds] | None = None,
    response: str = "lfa",
    noise: Data | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Posterior:
    """Search for the loudest source and sample its posterior, `runs` times over. Check `converged`.

    The arguments are those of `blind_search`, and the fields of `Settings`. An unknown spectrum
    needs `noise`, a stretch that does not overlap the data, and at most a month of data. With the default
    settings, runs that have not converged are made once more, four times as long.
    """
    for name in settings:
        choice("setting", name, asdict(Settings()))
    long, classes = blind.is_long(data.duration), blind.mass_classes(mass_class, data.duration)
    plan = replace(LONG if long else Settings(), **settings)
    seed, runs, least = (
        whole_number("seed", seed),
        whole_number("runs", runs, 1),
        blind.detection_threshold(data.duration),
    )
    if long and (noise is not None or plan.spectrum != "known"):
        raise InputError(
            f"spectrum must be known, and noise not given, for more than {DURATIONS[1] / DAY:g} days of data"
        )
    if (noise is None) != (plan.spectrum == "known"):
        raise InputError(
            'noise, a disjoint stretch of data, goes with spectrum "student-t" or "gibbs", and they need it'
        )
    starts: list[Callable[[Settings], Run]] = []
    for run in range(runs):
        rng = np.random.default_rng([seed, run])
        if long:
            likes = long_search.likelihoods(data, classes, priors, response, thread_count(threads))
            for best in long_search.search(likes, rng, 1, least):
                starts.append(partial(sample_long, likes[best.mass_class], best, rng))
        else:
            for best in blind.one_by_one(data, classes, rng, 1, least, priors, response):
                like = blind.likelihood(data, best.mass_class, priors, response)
                starts.append(partial(sample, like, best, rng, unknown=unknown_spectrum(like, noise, plan)))
        if len(starts) == run:
            raise InputError(
                f"data: no significant {' or '.join(classes)}-mass source, so there is no peak to sample"
            )
    posterior = Posterior([start(plan) for start in starts])
    if not posterior.converged and runs > 1 and not settings:
        plan = replace(plan, burn_in=_RETRY * plan.burn_in, steps=_RETRY * plan.steps)
        posterior = Posterior([start(plan) for start in starts])
    return posterior


def unknown_spectrum(
    like: ShortFourierLikelihood, noise: Data | None, plan: Settings
) -> UnknownSpectrum | None:
    return None if noise is None else UnknownSpectrum(like, noise, plan.freedom)


def sample(
    like: ShortFourierLikelihood,
    candidate: blind.Candidate,
    rng: np.random.Generator,
    plan: Settings,
    unknown: UnknownSpectrum | None = None,
    checkpoint: Path | None = None,
) -> Run:
    """One run about a candidate. If stopped, it resumes from `checkpoint` and gives the same numbers."""
    began = time.process_time()
    sampler, anchor = _start(like, candidate, rng, plan)
    key = _fingerprint(like, sampler, plan, unknown)
    burning, blocks = plan.burn_in // BLOCK, plan.burn_in // BLOCK + plan.steps // BLOCK
    first, kept = _resume(sampler, checkpoint, key)
    stride, saved = plan.stride, time.monotonic()
    for block in range(first, blocks):
        if unknown and block == max(
            first, burning // 2
        ):  # the cheap likelihood does the first half of burn-in
            sampler.gibbs = unknown.gibbs if plan.spectrum == "gibbs" else None
            sampler.target, sampler.surrogate = (
                partial(unknown, anchor=anchor),
                partial(_likeness, like, anchor),
            )
            if not sampler.gibbs:  # Gibbs steps evaluate afresh anyway
                sampler.retarget(sampler.target)
        cold = sampler.run(BLOCK)
        if block < burning:
            sampler.adapt()
            sampler.adapt_ladder()
        else:
            kept.append(cold[stride - 1 :: stride])
        if checkpoint and time.monotonic() - saved >= _CHECKPOINT_SECONDS:
            facts, arrays = sampler.state()
            files.write(
                checkpoint,
                "checkpoint",
                facts | {"key": key, "block": block + 1},
                arrays | {"kept": np.array(kept)},
            )
            saved = time.monotonic()

    u = np.concatenate(kept)
    return Run.of(u, like.fit(u.reshape(-1, chart.COORDINATES)), sampler, plan, rng, began)


def _likeness(like: ShortFourierLikelihood, anchor: float, u: Array) -> tuple[Array, Array]:
    """The likelihood with the model's spectrum, forty times cheaper, and widened as an unknown one widens it."""
    ln_l, ln_prior = like(u, anchor=anchor)
    return _WIDENING * ln_l, ln_prior


def _start(
    like: ShortFourierLikelihood, candidate: blind.Candidate, rng: np.random.Generator, plan: Settings
) -> tuple[PTMCMC, float]:
    """Walkers at the search's peak and its close rivals, anchored on the peak's loudest line."""
    anchor = like.loudest_line(candidate.points[0])
    u = like.chart.reanchor(candidate.points, anchor)
    peaks = like.fit(u, anchor, peak=True)
    close = peaks["ln_l"] > peaks["ln_l"].max() - 12
    u = chart.at_peak(u[close], peaks[close], like.chart.population.distance)
    # The hottest chain only just holds on to the signal.
    betas = np.geomspace(1, np.clip(35 / max(candidate.ln_l, 1), 0.15, 0.4), plan.temperatures)
    start = u[rng.integers(len(u), size=(plan.temperatures, plan.walkers))]
    target = partial(like, anchor=anchor)
    sampler = PTMCMC(target, start, betas, rng, chart.PERIODIC, 0.6, chart.jump, chart.DISCRETE)
    sampler.adapt(np.diag(blind.steps(like, max(candidate.snr, 5)) / 2))
    return sampler, anchor


def _fingerprint(
    like: ShortFourierLikelihood, sampler: PTMCMC, plan: Settings, unknown: UnknownSpectrum | None
) -> str:
    """A hash of the code, settings, data, starting points and random state that a run depends on."""
    settings = code_hash("inference"), plan, like.chart.population, like.response, sampler.state()[0]
    arrays = like.white, like.chart.frame, sampler.u, unknown.scale if unknown else np.empty(0)
    return hashlib.sha256(repr(settings).encode() + b"".join(x.tobytes() for x in arrays)).hexdigest()


def _resume(sampler: PTMCMC, checkpoint: Path | None, key: str) -> tuple[int, list[Array]]:
    """The blocks done and the samples kept so far: none, if the checkpoint is missing, damaged or stale."""
    if checkpoint:
        with suppress(InputError, KeyError):
            facts, arrays = files.read(checkpoint, "checkpoint")
            if facts["key"] == key:
                sampler.restore(facts, arrays)
                return facts["block"], list(arrays["kept"])
    return 0, []
