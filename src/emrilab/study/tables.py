"""The tables of Bayes factors, SNRs, parameters and checks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from emrilab.data import files
from emrilab.inference.comparison import Comparison
from emrilab.source import Source
from emrilab.study.jobs import Paths, Settings


class Outcome(NamedTuple):
    """An injection's settings, with its true source and measured SNR, and what was made of it."""

    injection: Settings
    comparison: Comparison

    def truth(self, name: str) -> float:
        """An injected parameter; NaN for a user's own data."""
        return math.nan if self.injection["data"] else self.injection["source"].get(name, 0.0)

    @property
    def tested(self) -> str:
        """The deviation that the bumpy hypothesis adds."""
        return (set(self.comparison.bumpy.samples) - set(self.comparison.kerr.samples)).pop()

    @property
    def deviations(self) -> dict[str, float]:
        """The injected deviations other than the bump."""
        return {} if self.injection["data"] else dict(Source.of(self.injection["source"]).deviations)

    @property
    def label(self) -> dict[str, Any]:
        row = self.injection
        return {
            "injection": row["id"],
            "waveform": row["waveform"],
            "eps2": self.truth("eps2"),
            **self.deviations,
            "snr": math.nan if row["data"] else round(row["snr"], 6),
            "template": self.comparison.kerr.settings["model"],
        } | ({} if self.tested == "eps2" else {"tested": self.tested})


def load(paths: Iterable[str]) -> list[Outcome]:
    return [Outcome(files.read(path, "comparison")[0]["injection"], Comparison.load(path)) for path in paths]


def measured(outcome: Outcome) -> dict[str, Any]:
    """The Bayes factor, and the 95% interval of the tested deviation."""
    c = outcome.comparison
    low, median, high = c.bumpy.samples[outcome.tested].quantile([0.025, 0.5, 0.975])
    interval = {"median": median, "sd": c.bumpy.samples[outcome.tested].std(), "low_95": low, "high_95": high}
    return (
        {"ln_b": round(c.ln_b, 3), "ln_b_error": round(c.ln_b_error, 3)}
        | interval
        | {"converged": c.converged}
    )


def write(path: str, table: pd.DataFrame | Sequence[dict[str, Any]], digits: int = 10) -> None:
    with files.atomic(path) as draft:
        pd.DataFrame(table).to_csv(draft, index=False, float_format=f"%.{digits}g")


def uniformity(trials: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A P–P test passes if every Kolmogorov–Smirnov p-value exceeds 0.01 over the number of parameters."""
    from scipy.stats import kstest  # slow to import

    least, p_values = 0.01 / len(names), {name: kstest(trials[name], "uniform").pvalue for name in names}
    return pd.DataFrame(
        {"parameter": name, "injections": len(trials), "in_90": trials[name].between(0.05, 0.95).mean()}
        | {"p_value": p, "least_allowed": least, "passed": p > least}
        for name, p in p_values.items()
    )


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
