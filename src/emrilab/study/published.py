"""Tables 1 to 4 of Shen, Cui and Han beside ours, with the same two checks on both."""

import itertools
import math
from typing import Any

import pandas as pd

from emrilab.inference import checks
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.tables import Outcome

# The set-up that the paper states. A row that departs from it is not set beside the paper's.
SOURCE = {
    "M": 1e6,
    "mu": 10,
    "a": 0.6,
    "p0": 10,
    "e0": 0.25,
    "iota0": 0.78,
    "gamma0": 0,
    "Phi0": 0,
    "alpha0": 0,
}
SOURCE |= {"theta_S": 0.78, "phi_S": 0.6, "theta_K": 0.39, "phi_K": 0}
PRIORS = {"M": [0.99e6, 1.01e6], "mu": [9.8, 10.2], "a": [0.58, 0.62], "eps2": [-0.05, 0.05]}
_HALF_YEAR = 15_768_000


def follows_paper(outcome: Outcome) -> bool:
    row, settings = outcome.injection, outcome.comparison.bumpy.settings
    return (
        not (row["data"] or row["files"] or row["detector"].get("galaxy"))
        and not outcome.deviations
        and all(math.isclose(row["source"][name], value) for name, value in SOURCE.items())
        and math.isclose(row["duration"], _HALF_YEAR, rel_tol=0.01)
        and (row["detector"]["name"], row["channels"], settings["model"]) == ("taiji", "A", "aak")
        and settings["priors"] == PRIORS
    )


def read(path: str) -> list[dict[str, dict[str, str]]]:
    """For each injection, its two printed rows by hypothesis. Text keeps the digits that were printed."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    groups = table.groupby(["table", "injected_snr"], sort=False)
    return [{row["hypothesis"]: row for row in group.to_dict("records")} for _, group in groups]


def counterpart(printed: dict[str, str], outcomes: list[Outcome]) -> Outcome | None:
    """Our analysis of the injection of this printed row."""
    key = printed["waveform"], float(printed["injected_eps2"]), float(printed["injected_snr"])
    for outcome in outcomes:
        if tuple(outcome.label[name] for name in ("waveform", "eps2", "snr")) == key and follows_paper(
            outcome
        ):
            return outcome
    return None


def audit(bumpy: dict[str, str]) -> dict[str, Any]:
    """The Savage–Dickey and Occam checks on a printed row, for a Gaussian posterior of ε₂.

    The printed digits leave a range for each expected value, and the end nearest to ln B is used.
    """

    def unrounded(text: str) -> list[float]:
        half = 0.5 * 10 ** -len(text.partition(".")[2])
        return [float(text) - half, float(text), float(text) + half]

    bounds, ratios, width = [], [], PRIORS["eps2"][1] - PRIORS["eps2"][0]
    for mean, plus, minus in itertools.product(
        *(unrounded(bumpy["eps2" + end]) for end in ("", "_plus", "_minus"))
    ):
        sigma = (plus + minus) / 4
        bounds.append(math.log(math.sqrt(2 * math.pi) * sigma / width))
        ratios.append(bounds[-1] + (mean / sigma) ** 2 / 2)
    ln_b, error, printed = float(bumpy["ln_b"]), float(bumpy["ln_b_error"]), len(ratios) // 2
    applies = ratios[printed] - bounds[printed] < 4.5  # ε₂ = 0 within three standard deviations
    nearest = min(max(ln_b, min(ratios)), max(ratios))
    return {
        "savage_dickey": round(ratios[printed], 2) if applies else None,
        "savage_dickey_passed": checks.matches_savage_dickey(ln_b, error, nearest, 0).passed
        if applies
        else None,
        "occam_bound": round(bounds[printed], 2),
        "occam_passed": checks.respects_occam_bound(ln_b, error, min(bounds), 0).passed,
    }


def side_by_side(path: str, outcomes: list[Outcome]) -> pd.DataFrame:
    rows = []
    for printed in read(path):
        outcome = counterpart(printed["bumpy"], outcomes)
        for hypothesis, theirs in printed.items():
            row: dict[str, Any] = {
                key: theirs[key] for key in ("table", "waveform", "injected_eps2", "injected_snr")
            }
            row |= {"hypothesis": hypothesis, "injection": outcome and outcome.label["injection"]}
            published: dict[str, Any] = {key: theirs[key] for key in ("snr", "ln_b", "ln_b_error")}
            published |= audit(printed["bumpy"]) if hypothesis == "bumpy" else {}
            for name in (name for name in PRIORS if theirs[name]):
                half_width = (float(theirs[f"{name}_plus"]) + float(theirs[f"{name}_minus"])) / 2
                published |= {name: theirs[name], f"{name}_half_width": half_width}
            ours = _ours(outcome, hypothesis) if outcome else {}
            for key, value in published.items():
                row |= {f"{key}_published": value, f"{key}_ours": ours.get(key)}
            rows.append(row | {"converged_ours": ours.get("converged")})
    return pd.DataFrame(rows)


def _ours(outcome: Outcome, hypothesis: str) -> dict[str, Any]:
    c, result = outcome.comparison, outcome.comparison.results[hypothesis]
    ours: dict[str, Any] = {"snr": round(result.snr["sqrt_dh"], 1), "converged": c.converged}
    if hypothesis == "bumpy":
        ours |= (
            tables.bayes_factors([outcome])
            .iloc[0][["ln_b", "ln_b_error", "savage_dickey", "occam_bound"]]
            .to_dict()
        )
        ours |= {f"{name}_passed": check.passed for name, check in c.checks.items()}
    for name, samples in result.samples.items():
        low, high = samples.quantile([0.025, 0.975])
        ours |= {str(name): samples.mean(), f"{name}_half_width": float(f"{(high - low) / 2:.2g}")}
    return ours


def beside(_: Settings, inputs: Paths, outputs: Paths) -> None:
    tables.write(outputs[0], side_by_side(inputs.published, tables.load(inputs.comparisons)))
