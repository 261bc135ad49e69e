"""The posterior and the evidence with all the source's parameters free.

A search's output gives the signal's frequencies. Independent tempered ensembles start from random
draws of everything else, and the usual samplers and checks follow.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emrilab.constants import Array
from emrilab.data.injection import lines_for
from emrilab.data.inner_product import InnerProduct
from emrilab.data.series import Data
from emrilab.inference.analysis import LIVE_POINTS, RETRIES, Target, persevere
from emrilab.inference.mixture import learn
from emrilab.inference.modes import SEARCHES, Mode, merge, search
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.result import Result
from emrilab.inference.surface import Surface
from emrilab.likelihood.factored import Factored, panels_for
from emrilab.likelihood.fast import Likelihood
from emrilab.likelihood.region import TooWide
from emrilab.likelihood.ridge import PHASES, Tangent, spans
from emrilab.likelihood.template import Template
from emrilab.priors import Priors, Specification
from emrilab.progress import progress
from emrilab.source import PARAMETERS, Source
from emrilab.validation import InputError, choice, whole_number

MODELS = ("aak", "aak-whole", "ak")  # the NK's initial phases do not simply add to its lines' phases
_LADDER, _WALKERS, _STAGES, _STEPS = np.array([1, 0.7, 0.5]), 64, 12, 50
_BUDGET = 60_000  # calls for each sampler; dynesty would spend far more on the last, heaviest weights
_HOLD = 60.0  # the tempered ln L of the signal at the start
_STRAGGLING = 6.0  # ln L below the highest, beyond one for each parameter
_ROUGH, _FINE = 0.3, 0.015  # errors in the template, while annealing and while sampling


def analyse_full(
    data: Data,
    model: str,
    found: Source | Sequence[Source],
    priors: Mapping[str, Specification],
    seed: int = 0,
    live_points: int = LIVE_POINTS,
    dynamic: bool = False,
    retries: int = RETRIES,
    effort: int = 1,
    checkpoints: str | Path | None = None,
) -> Result:
    """As `analyse`, for priors on up to all 14 source parameters and any deviations.

    found: what a search found, or each of several, the best first. It must have the signal's frequencies,
        to a few radians over the data. Parameters without a prior keep its values, but deviations are zero.
    """
    start, seed, asked = time.process_time(), whole_number("seed", seed), Priors(priors)
    sources, model = [found] if isinstance(found, Source) else list(found), choice("model", model, MODELS)
    template = Template(model, sources[0].without_deviations(), _one_period(asked), data.duration, None)
    template.check()
    product, calls = InnerProduct.of(data), 0
    tracks = [_track(template, product, source) for source in sources]

    def prepare(work: int, rng: np.random.Generator) -> Target:
        nonlocal calls
        rough = Surface(Factored(template, product, tracks[0], _ROUGH))
        runs = [
            _anneal(rough, tracks[i % len(tracks)], rng, work)
            for i in progress("anneal", range(SEARCHES * work))
        ]
        modes, chains = zip(*runs, strict=True)
        # A flat ridge has no sharp top, so peaks are the same if they lie in the bulk of one posterior.
        peaks = sorted(
            merge(rough.like, modes, np.sqrt(2 * len(template.priors))), key=lambda mode: -mode.ln_z
        )
        # Some walkers stay stuck on low peaks, where a Gaussian posterior would have no samples.
        kept = np.concatenate(chains)
        ln_l = rough.like.batch(kept)
        kept = kept[ln_l > ln_l.max() - len(template.priors) - _STRAGGLING]
        # Not about the peak itself, where fast and exact ln L would then agree whatever their faults.
        surface = Surface(Factored(template, product, kept, _FINE / work))
        mixture = learn(surface, surface.like.priors.to_unit(kept), rng, work)
        calls += rough.calls
        # The new ridge lies a little apart from the old, so the highest peak's extent is measured anew.
        offsets = mixture.draw(4000, rng) - surface.like.priors.to_unit(peaks[0].x)
        peaks[0] = replace(peaks[0], precision=np.linalg.inv(offsets.T @ offsets / len(offsets)))
        return Target(
            surface,
            mixture,
            [replace(peak, ln_l=float(surface.like(peak.x))) for peak in peaks],
            1,
            _BUDGET * work,
        )

    try:
        result = persevere(prepare, seed, live_points, dynamic, retries, effort, checkpoints)
    except TooWide:
        raise InputError(
            f"the priors on {', '.join(asked.names)} are too wide for one set of polynomials"
        ) from None
    if asked.bounds != template.priors.bounds:
        result.samples["gamma0"] += np.pi * np.random.default_rng(seed).integers(2, size=len(result.samples))
    settings = result.settings | {"priors": asked.specifications}
    return replace(result, settings=settings, calls=result.calls + calls, seconds=time.process_time() - start)


def _one_period(priors: Priors) -> Priors:
    """Every line has an even l, so half of a full turn in γ₀ has the same evidence, and no twin peaks."""
    prior = priors.each.get("gamma0")
    if prior is None or prior.high - prior.low < 1.001 * np.pi:
        return priors
    if not spans(prior, 2 * np.pi):
        raise InputError("prior of gamma0: give a uniform one over a full turn, or any no wider than π")
    return Priors(priors.specifications | {"gamma0": (prior.low, prior.low + np.pi)})


def _track(template: Template, product: InnerProduct, source: Source) -> Array:
    """A point of the template with the frequencies of this source."""
    priors, lines = template.priors, lines_for(template.model, source, template.duration)
    x = np.clip([getattr(source, name) for name in priors.names], priors.low, priors.high)
    return Tangent.at(template, product, panels_for(product), x, lines).settle(x)


def _anneal(surface: Surface, track: Array, rng: np.random.Generator, effort: int) -> tuple[Mode, Array]:
    """The peak that one ensemble reaches from the prior, on the ridge of `track`, and its samples of the posterior."""
    priors, ridge = surface.like.priors, surface.like.ridge
    u = rng.random((200 * _WALKERS, len(priors)))
    spread = np.linalg.solve(ridge.whiten, rng.normal(0, 10, (len(ridge.stiff), len(u)))).T
    offsets = track[ridge.stiff] - ridge.centre(track[None]) + spread
    u[:, ridge.stiff] = 0.5 + offsets / priors.stretch(np.clip(track, priors.low, priors.high))[ridge.stiff]
    ln_l = surface(u)
    if np.isfinite(ln_l).sum() < len(_LADDER) * _WALKERS:
        raise InputError(
            f"the priors on {', '.join(np.array(priors.names)[ridge.stiff])} hardly hold the loudest signal"
        )
    start = u[np.argsort(-ln_l)[: len(_LADDER) * _WALKERS]].reshape(len(_LADDER), _WALKERS, -1)
    periodic = priors.periodic
    sampler = PTMCMC(surface, start, _LADDER, rng, periodic, evolution=0.7)

    def cool(betas: Array) -> None:
        for beta in betas:
            sampler.betas = beta * _LADDER
            sampler.adapt()
            sampler.run(_STEPS * effort)

    # Any hotter, and walkers would wander off the ridge and lose the signal.
    hottest = min(1, _HOLD / max(surface.like.reference_ln_l, 1))
    cool(np.r_[np.full(_STAGES // 2, hottest), np.geomspace(hottest, 1, _STAGES), np.ones(_STAGES // 4)])
    chain = sampler.run(4 * _STEPS * effort)[:: 4 * effort].reshape(-1, len(priors))
    cool(np.geomspace(2, 300, _STAGES // 2))
    best = sampler.ln_l[0].argmax()
    offsets = chain - sampler.u[0, best]
    precision = np.linalg.inv(np.cov((offsets - periodic * np.rint(offsets)).T).reshape(len(priors), -1))
    return Mode(priors.from_unit(sampler.u[0, best]), sampler.ln_l[0, best], precision), priors.from_unit(
        chain
    )


def locate(
    data: Data, model: str, priors: Mapping[str, Specification], searched: Sequence[str], seed: int = 0
) -> list[Source]:
    """What independent searches find, the best first, for priors on all 14 parameters and any deviations.

    They cover the parameters named in `searched` and the initial phases. The others are held at the
    medians of their priors, so those of the orbit must be the estimates of an earlier detection.
    """
    whole = Priors(priors)
    middle = dict(zip(whole.names, whole.from_unit(np.full(len(whole), 0.5)), strict=True))
    for name in sorted(set(PARAMETERS) - {"eps2", *middle} | set(searched) - set(middle)):
        raise InputError(f"priors lacks {name}")
    like = Likelihood(data, model, Source.of(middle), {name: priors[name] for name in (*searched, *PHASES)})
    peaks = [search(like, seed * SEARCHES + i, searches=1)[0] for i in range(SEARCHES)]
    return [like.source(peak.x) for peak in sorted(peaks, key=lambda peak: -peak.ln_l)]
