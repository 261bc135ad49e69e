"""The settings and the results of runs on all 14 parameters, and checks that the runs agree."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from emrilab.constants import Array
from emrilab.data import files
from emrilab.inference.convergence import effective_samples, r_hat
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.likelihood import chart
from emrilab.source import Source, kepler_frequency
from emrilab.validation import choice, whole_number

PARAMETERS = (
    "nu0", "mu", "M", "e0", "gamma0", "Phi0", "theta_S", "phi_S", "iota0", "alpha0", "a",
    "theta_K", "phi_K", "distance",
)  # fmt: skip
SPECTRA = ("known", "student-t", "gibbs")
LARGEST_R_HAT, FEWEST_SAMPLES = 1.01, 1000
BLOCK = 50  # steps between adaptations
_KEPT = 250  # steps of the cold ensemble that a run stores, at most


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
        for name, least in (("burn_in", 2 * BLOCK), ("steps", BLOCK), ("walkers", 32), ("temperatures", 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        choice("spectrum", self.spectrum, SPECTRA)

    @property
    def stride(self) -> int:
        """Steps between those that are stored."""
        return min(-(-self.steps // _KEPT), BLOCK)


@dataclass(frozen=True)
class Run:
    """One run: the PARAMETERS, p0 and ln_l of its cold ensemble by stored step and walker, and how it went."""

    chain: dict[str, Array]
    facts: dict[str, Any]

    @classmethod
    def of(
        cls, u: Array, states: Array, sampler: PTMCMC, plan: Settings, rng: np.random.Generator, began: float,
        by_quarters: bool = True,
    ) -> Self:  # fmt: skip
        """From points by stored step and walker, and their states. `began` is the process time at the start."""
        values = chart.parameters(states, rng, by_quarters) | {"ln_l": states["ln_l"]}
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
        return cls({name: values[name].reshape(u.shape[:2]) for name in (*PARAMETERS, "p0", "ln_l")}, facts)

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
        return self.source(int(self.samples.ln_l.argmax()))

    def source(self, index: int) -> Source:
        """One of the `samples`."""
        return Source(**self.samples.iloc[index].drop(["nu0", "ln_l", "plunge"], errors="ignore"))

    @property
    def peaks(self) -> pd.DataFrame:
        """Beyond a month of data: by run, the `weight` of each rival line label (n, m) and place on the sky."""
        rows = [{"run": i} | row for i, run in enumerate(self.runs) for row in run.facts.get("peaks", ())]
        return pd.DataFrame(rows)

    def _stacked(self, name: str) -> Array:
        return np.array([run.chain[name] for run in self.runs])
