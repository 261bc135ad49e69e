"""The 14-parameter posterior of a blind candidate, by parallel tempering, and checks that runs agree."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.series import Data
from emrilab.inference import blind
from emrilab.inference.convergence import effective_samples, r_hat
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.likelihood import chart
from emrilab.likelihood.population import Bounds
from emrilab.likelihood.short_fourier import ShortFourierLikelihood
from emrilab.likelihood.whittle import UnknownSpectrum
from emrilab.provenance import code_hash
from emrilab.source import Source, kepler_frequency
from emrilab.validation import InputError, choice, whole_number

PARAMETERS = (
    "nu0", "mu", "M", "e0", "gamma0", "Phi0", "theta_S", "phi_S", "iota0", "alpha0", "a",
    "theta_K", "phi_K", "distance",
)  # fmt: skip
SPECTRA = ("known", "student-t", "gibbs")
LARGEST_R_HAT, FEWEST_SAMPLES = 1.01, 1000
_BLOCK = 50  # steps between adaptations
_KEPT = 250  # steps of the cold ensemble that a run stores, at most
_RETRY = 4  # how much longer the second attempt is
_CHECKPOINT_SECONDS = 2.0


@dataclass(frozen=True)
class Settings:
    """Steps of burn-in and of sampling, for `walkers` at each of the `temperatures`.

    spectrum: "known", or unknown and treated by "student-t" or "gibbs" with `freedom` degrees of freedom
    """

    burn_in: int = 600
    steps: int = 1600
    walkers: int = 96
    temperatures: int = 4
    spectrum: str = "known"
    freedom: float = 2.0

    def __post_init__(self) -> None:
        for name, least in (("burn_in", 2 * _BLOCK), ("steps", _BLOCK), ("walkers", 32), ("temperatures", 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        choice("spectrum", self.spectrum, SPECTRA)


@dataclass(frozen=True)
class Run:
    """One run: the PARAMETERS, p0 and ln_l of its cold ensemble by stored step and walker, and how it went."""

    chain: dict[str, Array]
    facts: dict[str, Any]

    def save(self, path: str | Path) -> None:
        files.write(path, "blind run", self.facts, self.chain)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        facts, chain = files.read(path, "blind run")
        return cls(chain, facts)


@dataclass(frozen=True)
class Posterior:
    """Independent runs, each from its own search."""

    runs: Sequence[Run]

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Equally weighted samples of all the runs."""
        return pd.DataFrame({name: self._stacked(name).ravel() for name in self.runs[0].chain})

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """`r_hat` and `effective` samples, by parameter."""
        rows = {
            name: (r_hat(x := self._stacked(name)), effective_samples(x)) for name in (*PARAMETERS, "ln_l")
        }
        return pd.DataFrame(rows, index=["r_hat", "effective"]).T

    @property
    def converged(self) -> bool:
        """Whether two or more runs have every R-hat below 1.01, and 1000 effective samples."""
        worst, fewest = self.diagnostics.r_hat.max(), self.diagnostics.effective.min()
        return bool(len(self.runs) > 1 and worst < LARGEST_R_HAT and fewest >= FEWEST_SAMPLES)

    @property
    def best(self) -> Source:
        """The sample with the highest likelihood."""
        return Source(**self.samples.iloc[int(self.samples.ln_l.argmax())].drop(["nu0", "ln_l"]))

    def _stacked(self, name: str) -> Array:
        return np.array([run.chain[name] for run in self.runs])


def blind_posterior(
    data: Data,
    mass_class: str,
    seed: int = 1,
    runs: int = 2,
    priors: Mapping[str, Bounds] | None = None,
    response: str = "lfa",
    noise: Data | None = None,
    **settings: Any,
) -> Posterior:
    """Search for the loudest source and sample its posterior, `runs` times over. Check `converged`.

    The arguments are those of `blind_search`, and the fields of `Settings`. An unknown spectrum
    needs `noise`, a stretch that does not overlap the data. With the default settings, runs that have
    not converged are made once more, four times as long.
    """
    for name in settings:
        choice("setting", name, asdict(Settings()))
    plan, seed, runs = Settings(**settings), whole_number("seed", seed), whole_number("runs", runs, 1)
    like = blind.likelihood(data, mass_class, priors, response)
    unknown, starts = unknown_spectrum(like, noise, plan), []
    for run in range(runs):
        rng = np.random.default_rng([seed, run])
        candidate = blind.loudest(like, rng)
        if candidate is None or candidate.ln_l < blind.detection_threshold(data.duration):
            raise InputError(f"data: no significant {mass_class}-mass source, so there is no peak to sample")
        starts.append((candidate, rng))
    posterior = Posterior([sample(like, *start, plan, unknown) for start in starts])
    if not posterior.converged and runs > 1 and not settings:
        plan = replace(plan, burn_in=_RETRY * plan.burn_in, steps=_RETRY * plan.steps)
        posterior = Posterior([sample(like, *start, plan, unknown) for start in starts])
    return posterior


def unknown_spectrum(
    like: ShortFourierLikelihood, noise: Data | None, plan: Settings
) -> UnknownSpectrum | None:
    if (noise is None) != (plan.spectrum == "known"):
        raise InputError(
            'noise, a disjoint stretch of data, goes with spectrum "student-t" or "gibbs", and they need it'
        )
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
    burning, blocks = plan.burn_in // _BLOCK, plan.burn_in // _BLOCK + plan.steps // _BLOCK
    first, kept = _resume(sampler, checkpoint, key)
    stride, saved = min(-(-plan.steps // _KEPT), _BLOCK), time.monotonic()
    for block in range(first, blocks):
        if unknown and block == max(
            first, burning // 2
        ):  # the cheap likelihood does the first half of burn-in
            sampler.gibbs = unknown.gibbs if plan.spectrum == "gibbs" else None
            sampler.target = partial(unknown, anchor=anchor)
            if not sampler.gibbs:  # Gibbs steps evaluate afresh anyway
                sampler.retarget(sampler.target)
        cold = sampler.run(_BLOCK)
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
    states = like.fit(u.reshape(-1, chart.COORDINATES))
    values = chart.parameters(states, rng) | {"ln_l": states["ln_l"]}
    values["nu0"] = kepler_frequency(values["M"], values["p0"], values["e0"])
    labels = np.bincount(chart.label_of(u.reshape(-1, chart.COORDINATES)))
    facts = asdict(plan) | {
        "betas": sampler.betas.tolist(),
        "acceptance": sampler.acceptance.tolist(),
        "swap_rate": sampler.swap_rate.tolist(),
        "main_label_share": labels.max() / labels.sum(),
        "calls": sampler.calls,
        "cpu_seconds": time.process_time() - began,
    }
    return Run({name: values[name].reshape(u.shape[:2]) for name in (*PARAMETERS, "p0", "ln_l")}, facts)


def _start(
    like: ShortFourierLikelihood, candidate: blind.Candidate, rng: np.random.Generator, plan: Settings
) -> tuple[PTMCMC, float]:
    """Walkers at the search's peak and its close rivals, anchored on the peak's loudest line."""
    anchor = like.loudest_line(candidate.points[0])
    u = like.chart.reanchor(candidate.points, anchor)
    peaks = like.fit(u, anchor, peak=True)
    close = peaks["ln_l"] > peaks["ln_l"].max() - 12
    u, peaks = u[close], peaks[close]
    snr = np.clip(
        peaks["snr"], *(peaks["snr"] * peaks["distance"] / d for d in _inner(like.chart.population.distance))
    )
    u[:, [chart.PHI, chart.GAMMA]], u[:, chart.LOUDNESS] = (
        0.5,
        (np.log(snr) - chart.LN_SNR[0]) / np.ptp(chart.LN_SNR),
    )
    # The hottest chain only just holds on to the signal.
    betas = np.geomspace(1, np.clip(35 / max(candidate.ln_l, 1), 0.15, 0.4), plan.temperatures)
    start = u[rng.integers(len(u), size=(plan.temperatures, plan.walkers))]
    target = partial(like, anchor=anchor)
    sampler = PTMCMC(target, start, betas, rng, chart.PERIODIC, 0.6, chart.jump, chart.DISCRETE)
    sampler.adapt(np.diag(blind.steps(like, max(candidate.snr, 5)) / 2))
    return sampler, anchor


def _inner(bounds: Bounds) -> Bounds:
    """The furthest and nearest distances, just inside the prior."""
    return bounds[1] * (1 - 1e-9), bounds[0] * (1 + 1e-9)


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
