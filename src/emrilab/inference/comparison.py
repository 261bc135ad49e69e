"""The Bayes factor between a model and the same model with one more parameter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from emrilab.data import files
from emrilab.inference import checks
from emrilab.inference.checks import Check
from emrilab.inference.hypotheses import HYPOTHESES
from emrilab.inference.result import Result, pack_checks, unpack_checks
from emrilab.priors import Priors
from emrilab.validation import InputError


@dataclass(frozen=True)
class Comparison:
    """ln B > 0 favours `bumpy`. `savage_dickey` is None where too few samples lie near Kerr."""

    kerr: Result
    bumpy: Result
    savage_dickey: float | None
    occam_bound: float
    checks: dict[str, Check]
    retried: list[list[str]]

    @property
    def results(self) -> dict[str, Result]:
        return {"kerr": self.kerr, "bumpy": self.bumpy}

    @property
    def ln_b(self) -> float:
        return self.bumpy.ln_z - self.kerr.ln_z

    @property
    def ln_b_error(self) -> float:
        return float(np.hypot(self.kerr.ln_z_error, self.bumpy.ln_z_error))

    @property
    def failed(self) -> list[str]:
        """The checks that failed, those of one analysis as hypothesis:check."""
        own = [f"{name}:{check}" for name, result in self.results.items() for check in result.failed]
        return own + checks.failures(self.checks)

    @property
    def converged(self) -> bool:
        return not self.failed

    def save(self, path: str | Path, **facts: Any) -> None:
        summary = ("ln_b", "ln_b_error", "converged", "savage_dickey", "occam_bound", "retried")
        facts |= {name: getattr(self, name) for name in summary}
        arrays: dict[str, Any] = {}
        for name, result in self.results.items():
            facts[name], tables = result.pack()
            arrays |= {f"{name}_{table}": rows for table, rows in tables.items()}
        files.write(path, "comparison", facts | {"checks": pack_checks(self.checks)}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        facts, arrays = files.read(path, "comparison")
        kerr, bumpy = (
            Result.unpack(facts[name], {table: arrays[f"{name}_{table}"] for table in ("samples", "modes")})
            for name in HYPOTHESES
        )
        own = facts["savage_dickey"], facts["occam_bound"], unpack_checks(facts["checks"]), facts["retried"]
        return cls(kerr, bumpy, *own)


def compare(
    kerr: Result, bumpy: Result, redo: Callable[[str, int], Result] | None = None, retries: int = 2
) -> Comparison:
    """Check ln B against the posterior of the one parameter that `bumpy` adds.

    If a check fails, redo(hypothesis, effort) repeats both analyses with twice the effort, up to
    `retries` times.
    """
    retried: list[list[str]] = []
    comparison = _judge(kerr, bumpy)
    while redo and len(retried) < retries and (failed := checks.failures(comparison.checks)):
        retried.append(failed)
        effort = 2 ** len(retried) * max(kerr.settings["effort"], bumpy.settings["effort"])
        comparison = _judge(*(redo(name, effort) for name in HYPOTHESES))
    return replace(comparison, retried=retried)


def _judge(kerr: Result, bumpy: Result) -> Comparison:
    priors = dict(bumpy.settings["priors"])
    extra = [name for name in priors if name not in kerr.settings["priors"]]
    added = priors.pop(extra[0]) if len(extra) == 1 else None
    if added is None or priors != kerr.settings["priors"]:
        raise InputError("the second result's priors must be those of the first and one more")
    prior, null = Priors({extra[0]: added}), kerr.settings["fixed"].get(extra[0], 0.0)
    nested = prior.low[0] <= null <= prior.high[0]
    samples = prior.to_unit(bumpy.samples[extra].to_numpy())[:, 0]

    ratio = (
        checks.savage_dickey(samples, bumpy.effective_samples, prior.to_unit(np.array([null]))[0])
        if nested
        else None
    )
    bound = checks.occam_bound(samples, bumpy.effective_samples)
    comparison = Comparison(kerr, bumpy, ratio and ratio[0], bound[0], {}, [])
    if ratio:
        comparison.checks["savage_dickey"] = checks.matches_savage_dickey(
            comparison.ln_b, comparison.ln_b_error, *ratio
        )
    if nested:
        comparison.checks["occam"] = checks.respects_occam_bound(
            comparison.ln_b, comparison.ln_b_error, *bound
        )
    return comparison
