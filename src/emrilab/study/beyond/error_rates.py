"""The ensembles' rates of false and missed violations, beside what a Fisher forecast expects."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest, chisquare, kstest, ncx2

import emrilab as el
from emrilab.data import files
from emrilab.inference.checks import AGREEMENT
from emrilab.inference.fisher import occam
from emrilab.inference.hypotheses import STRONG
from emrilab.study import tables
from emrilab.study.beyond.forecasts import prior_width
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table
from emrilab.study.style import COLOURS, LABELS, figure, series


def gather(_: Settings, inputs: Paths, outputs: Paths) -> None:
    keys = ["signal", "snr", "draw"]
    everything = pd.concat([read_table(path) for path in inputs.draws], ignore_index=True)
    quick, slow = (everything[everything.method == method] for method in ("shortcut", "blind"))
    both = slow.merge(quick, on=keys, suffixes=("_blind", "_shortcut"))
    errors = np.hypot(both.ln_b_error_blind, both.ln_b_error_shortcut)
    both = both.assign(difference_in_errors=(both.ln_b_shortcut - both.ln_b_blind) / errors)
    both["passed"] = both.converged_blind & (both.difference_in_errors.abs() <= AGREEMENT)
    shown = [*keys, "ln_b_shortcut", "ln_b_blind", "difference_in_errors", "converged_blind", "passed"]
    tables.write(outputs.checks, both[shown].round(3))

    draws = pd.concat([quick, slow]).drop_duplicates(keys).sort_values(keys)
    tables.write(outputs.draws, draws[[*keys, *draws.columns.drop(keys)]].round(3))
    plans, rows = [files.read(path, "ensemble")[0] for path in inputs.plans], []
    for facts in plans:
        name = facts["settings"]["row"]["id"]
        checks = {
            "checks": (both.signal == name).sum(),
            "checks_passed": both.passed[both.signal == name].sum(),
        }
        rows += [
            _rates(facts, snr, cell) | checks for snr, cell in draws[draws.signal == name].groupby("snr")
        ]
    rates = pd.DataFrame(rows)
    tables.write(outputs.rates, rates)
    _draw(outputs.figure, rates, draws, plans)


def _law(facts: Settings, snr: float) -> Any:
    """The distribution of ln B for a Kerr signal: an Occam term plus half a χ² of one degree, shifted by the bias."""
    if facts["forecast"] is None:
        return None
    width, settings = facts["forecast"]["width"] / snr, facts["settings"]
    return ncx2(1, (facts["forecast"]["bias"] / width) ** 2 + 1e-9, occam(width, prior_width(settings)), 0.5)


def _against(law: Any, ln_b: pd.Series) -> dict[str, float]:
    """Two tests of the forecast: of the whole distribution, and of the counts between its upper quantiles.

    The forecast has a sharp lower edge, which noise blurs by about 2/SNR. Only the first test sees that.
    """
    levels = np.array([0, 0.5, 0.75, 0.9, 0.97, 0.99, 1])
    counts = np.bincount(np.searchsorted(law.ppf(levels[1:-1]), ln_b), minlength=len(levels) - 1)
    tests = {"ks": kstest(ln_b, law.cdf), "tail": chisquare(counts, len(ln_b) * np.diff(levels))}
    return {"forecast_median": round(law.median(), 2)} | {
        f"{name}_p_value": round(test.pvalue, 4) for name, test in tests.items()
    }


def _rates(facts: Settings, snr: Any, cell: pd.DataFrame) -> dict[str, Any]:
    settings, law = facts["settings"], _law(facts, snr)
    row, source = settings["row"], el.Source.of(settings["row"]["source"])
    violated = bool(getattr(source, settings["tested"]))
    wrong = int(((cell.ln_b > STRONG) != violated).sum())
    interval = binomtest(wrong, len(cell)).proportion_ci()
    return (
        {
            "signal": row["id"],
            "injection": next((name for name, own in facts["grid"].items() if own == snr), None),
        }
        | {
            "waveform": row["waveform"],
            "template": row["template"],
            "eps2": source.eps2,
            **dict(source.deviations),
        }
        | {"snr": snr, "error": "missed" if violated else "false", "draws": len(cell), "errors": wrong}
        | {
            "rate": wrong / len(cell),
            "rate_low_95": round(interval.low, 4),
            "rate_high_95": round(interval.high, 4),
        }
        | {
            "rate_forecast": law and round(law.sf(STRONG), 4),
            "share_above_0": round((cell.ln_b > 0).mean(), 4),
        }
        | {
            f"ln_b_{name}": round(cell.ln_b.quantile(q), 2)
            for name, q in (("low_95", 0.025), ("median", 0.5), ("high_95", 0.975))
        }
        | ({} if law is None else _against(law, cell.ln_b))
        | {"method": cell.method.iloc[0], "draws_converged": cell.converged.sum()}
    )


def _draw(path: str, rates: pd.DataFrame, draws: pd.DataFrame, plans: list[Settings]) -> None:
    with figure(path, 13, 4.4) as drawing:
        spread, by_snr, shape = drawing.subplots(1, 3)
        spread.axhspan(-STRONG, STRONG, color="0.92")
        for i, facts in enumerate(plans[: len(COLOURS)]):
            row, tested = facts["settings"]["row"], facts["settings"]["tested"]
            own = rates[rates.signal == row["id"]]
            label = f"{row['waveform']}, {LABELS.get(tested, tested)} = {row['source'].get(tested, 0):g}"
            spread.plot(own.snr, own.ln_b_median, ms=3, label=label, **series(i))
            spread.fill_between(own.snr, own.ln_b_low_95, own.ln_b_high_95, color=COLOURS[i], alpha=0.2, lw=0)
            bars = np.abs([own.rate - own.rate_low_95, own.rate_high_95 - own.rate])
            by_snr.errorbar(own.snr * 1.015**i, own.rate, bars, ms=3, lw=1, **series(i))
            if facts["forecast"] and (own.method == "shortcut").any():
                snr = max(set(facts["grid"].values()) & set(own.snr), default=own.snr.max())
                ln_b = draws.ln_b[(draws.signal == row["id"]) & (draws.snr == snr)]
                shape.ecdf(
                    ln_b, complementary=True, color=COLOURS[i], ls=series(i)["ls"], label=f"SNR {snr:g}"
                )
                x, snrs = (
                    np.linspace(ln_b.min(), ln_b.max(), 200),
                    np.geomspace(own.snr.min(), own.snr.max(), 100),
                )
                shape.plot(x, _law(facts, snr).sf(x), color="black", lw=0.6)
                by_snr.plot(snrs, [_law(facts, snr).sf(STRONG) for snr in snrs], color="black", lw=0.6)
                shape.legend()
        spread.set_yscale("symlog", linthresh=10)
        spread.set(xscale="log", xlabel="SNR", ylabel="ln B", title="Median and 95% of draws")
        by_snr.set(
            xscale="log", xlabel="SNR", ylabel="rate", title="False violations if Kerr, missed ones if not"
        )
        shape.set(
            yscale="log",
            xlabel="ln B",
            ylabel="share of draws above",
            title="Kerr signals; forecasts in black",
        )
        shape.set_ylim(0.5 / rates.draws.max(), 1.2)
        drawing.legend(*spread.get_legend_handles_labels(), loc="outside upper center", ncols=len(COLOURS))
