"""The threshold, the false alarms, and the share of sources found at each SNR."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import binomtest, gumbel_r

from emrilab.inference.blind import detection_threshold
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc.campaigns import FALSE_ALARMS
from emrilab.study.mldc.scoring import SHORTFALL
from emrilab.study.style import COLOURS, DASHES, MARKERS, figure
from emrilab.study.years.stages import LEAST_OVERLAP


def summarize(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    trials = pd.concat([pd.read_csv(path) for path in inputs], ignore_index=True)
    threshold = detection_threshold(settings["duration"])
    alarms, efficiency = (
        _false_alarms(trials, threshold),
        _efficiency(trials[trials.kind == "recovery"], threshold),
    )
    efficiency = efficiency.merge(alarms[["mass_class", "false_alarm_rate"]], how="left")
    for path, table in (outputs.efficiency, efficiency), (outputs.alarms, alarms), (outputs.trials, trials):
        tables.write(path, table)
    _draw(outputs.figure, efficiency, trials[trials.kind != "recovery"], threshold)


def _false_alarms(trials: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """By class and for all together, from Gumbel's law for the loudest of many peaks, fitted to the calibration."""
    noise = trials[trials.kind != "recovery"]
    calibration = noise[noise.kind == "calibration"].groupby("mass_class", sort=False).ln_l
    laws = {name: gumbel_r(*gumbel_r.fit(values)) for name, values in calibration if values.nunique() > 1}
    rows = []
    for label, names in [(name, [name]) for name in laws] + [("any", list(laws))]:

        def rate(ln_l: float, names: list[Any] = names) -> float:
            return 1 - np.prod([laws[name].cdf(ln_l) for name in names])

        row = {"mass_class": label, "threshold": threshold, "false_alarm_rate": rate(threshold)}
        row["threshold_for_1_percent"] = brentq(lambda x: rate(x) - FALSE_ALARMS, 0, 1e4) if names else np.nan
        for kind in ("calibration", "fresh_noise"):
            own = noise.ln_l[(noise.kind == kind) & noise.mass_class.isin(names)]
            row |= {
                f"{kind}_searches": len(own),
                f"{kind}_loudest": own.max(),
                f"{kind}_passed": (own >= threshold).sum(),
            }
        rows.append(row)
    return pd.DataFrame(rows)


def _efficiency(signals: pd.DataFrame, threshold: float) -> pd.DataFrame:
    rows = []
    for (name, snr), own in signals.groupby(["mass_class", "snr"], sort=False):
        recovered = own.ln_l >= np.maximum(threshold, own.true_ln_l - SHORTFALL)
        low, high = binomtest(int(recovered.sum()), len(own)).proportion_ci(0.68, "wilson")
        rows.append({
            "mass_class": name, "snr": snr, "sources": len(own), "detected": (own.ln_l >= threshold).sum(),
            "recovered": recovered.sum(), "found": (recovered & (own.overlap > LEAST_OVERLAP)).sum(),
            "efficiency": recovered.mean(), "low_68": low, "high_68": high,
            "median_cpu_seconds": own.cpu_seconds.median(), "most_cpu_seconds": own.cpu_seconds.max(),
        })  # fmt: skip
    return pd.DataFrame(rows)


def _draw(path: str, efficiency: pd.DataFrame, noise: pd.DataFrame, threshold: float) -> None:
    with figure(path, 9, 3.6) as drawing:
        left, right = drawing.subplots(1, 2)
        for i, name in enumerate(dict.fromkeys([*efficiency.mass_class, *noise.mass_class])):
            style: dict[str, Any] = {"color": COLOURS[i], "linestyle": DASHES[i], "label": f"{name} mass"}
            own = efficiency[efficiency.mass_class == name].sort_values("snr")
            errors = np.abs([own.efficiency - own.low_68, own.high_68 - own.efficiency])
            left.errorbar(own.snr, own.efficiency, errors, marker=MARKERS[i], capsize=2, **style)
            if len(loudest := noise.ln_l[noise.mass_class == name]):
                right.ecdf(loudest, complementary=True, **style)
        right.axvline(threshold, color="black", linewidth=1, label="threshold")
        left.set(xlabel="SNR in A and E", ylabel="share of sources recovered", ylim=(-0.03, 1.03))
        right.set(xlabel=r"$\ln L$", ylabel="share of noise-only searches above it")
        left.legend()
        right.legend(loc="upper right", frameon=True)
