"""The tables of Bayes factors, SNRs, parameters and checks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from emrilab.data import files
from emrilab.inference.comparison import Comparison
from emrilab.study.jobs import Paths, Settings


class Outcome(NamedTuple):
    """An injection's settings, with its true source and measured SNR, and what was made of it."""

    injection: Settings
    comparison: Comparison

    def truth(self, name: str) -> float:
        """An injected parameter; NaN for a user's own data."""
        return math.nan if self.injection["data"] else self.injection["source"][name]

    @property
    def label(self) -> dict[str, Any]:
        row = self.injection
        return {
            "injection": row["id"],
            "waveform": row["waveform"],
            "eps2": self.truth("eps2"),
            "snr": math.nan if row["data"] else round(row["snr"], 6),
            "template": self.comparison.kerr.settings["model"],
        }


def load(paths: Iterable[str]) -> list[Outcome]:
    return [Outcome(files.read(path, "comparison")[0]["injection"], Comparison.load(path)) for path in paths]


def write(path: str, table: pd.DataFrame | Sequence[dict[str, Any]]) -> None:
    with files.atomic(path) as draft:
        pd.DataFrame(table).to_csv(draft, index=False, float_format="%.10g")


def bayes_factors(outcomes: list[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        outcome.label
        | {"distance": float(f"{outcome.injection['source']['distance']:.6g}")}
        | {
            f"{column}_{name}": round(getattr(result, column), 3)
            for name, result in c.results.items()
            for column in ("ln_z", "ln_z_error")
        }
        | {
            "ln_b": round(c.ln_b, 3),
            "ln_b_error": round(c.ln_b_error, 3),
            "savage_dickey": c.savage_dickey and round(c.savage_dickey, 3),
            "occam_bound": round(c.occam_bound, 3),
            "converged": c.converged,
            "failed_checks": " ".join(c.failed),
            "retries": len(c.retried) + len(c.kerr.retried) + len(c.bumpy.retried),
        }
        for outcome in outcomes
        for c in [outcome.comparison]
    )


def snrs(outcomes: list[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        {key: value for key, value in outcome.label.items() if key != "snr"}
        | {"hypothesis": name, "snr_injected": outcome.label["snr"]}
        | {f"snr_{kind}": round(value, 3) for kind, value in result.snr.items()}
        | {
            "overlap": round(outcome.injection["overlaps"].get(name, math.nan), 5),
            "ln_l_max": round(result.ln_l_max, 3),
        }
        | {"converged": result.converged}
        for outcome in outcomes
        for name, result in outcome.comparison.results.items()
    )


def parameters(outcomes: list[Outcome]) -> pd.DataFrame:
    rows = []
    for outcome in outcomes:
        for hypothesis, result in outcome.comparison.results.items():
            for name, samples in result.samples.items():
                truth, (low, median, high) = (
                    outcome.truth(str(name)),
                    samples.quantile([0.025, 0.5, 0.975]),
                )
                rows.append(
                    outcome.label
                    | {
                        "hypothesis": hypothesis,
                        "parameter": name,
                        "truth": truth,
                        "best": result.best[str(name)],
                    }
                    | {
                        "mean": samples.mean(),
                        "sd": samples.std(),
                        "median": median,
                        "low_95": low,
                        "high_95": high,
                    }
                    | {"bias_in_sd": round((samples.mean() - truth) / samples.std(), 2)}
                    | {
                        "truth_in_95": None if math.isnan(truth) else low <= truth <= high,
                        "converged": result.converged,
                    }
                )
    return pd.DataFrame(rows)


def checks(outcomes: list[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        {"injection": injection["id"], "hypothesis": scope, "check": name, "value": round(check.value, 4)}
        | {"limit": check.limit, "passed": check.passed, "meaning": check.meaning}
        for injection, c in outcomes
        for scope, group in (("kerr", c.kerr.checks), ("bumpy", c.bumpy.checks), ("both", c.checks))
        for name, check in group.items()
    )


def gather(_: Settings, inputs: Paths, outputs: Paths) -> None:
    outcomes = load(inputs.comparisons)
    for table in bayes_factors, snrs, parameters, checks:
        write(getattr(outputs, table.__name__), table(outcomes))


def concatenate(_: Settings, inputs: Paths, outputs: Paths) -> None:
    write(outputs[0], pd.concat(pd.read_csv(path, dtype=str) for path in inputs))
