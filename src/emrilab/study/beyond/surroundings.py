"""What the Galaxy and the choice of detector cost, and whether an environment passes for a bump."""

import numpy as np
import pandas as pd

from emrilab.detectors.readers import configured
from emrilab.inference.hypotheses import STRONG
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.style import LABELS, figure, series
from emrilab.study.tables import Outcome


def galaxy(_: Settings, inputs: Paths, outputs: Paths) -> None:
    outcomes = tables.load(inputs)
    table = pd.DataFrame(
        o.label
        | {"detector": o.injection["detector"]["name"], "galaxy": o.injection["detector"]["galaxy"]}
        | {"distance": o.truth("distance"), "snr_at_1_gpc": round(o.label["snr"] * o.truth("distance"), 2)}
        | tables.measured(o)
        for o in outcomes
    )
    tables.write(outputs.table, table, digits=6)
    with figure(outputs.figure, 10, 4) as drawing:
        noise, bounds = drawing.subplots(1, 2)
        f, names = np.geomspace(2e-4, 1e-2, 300), []
        for i, ((name, with_galaxy), own) in enumerate(table.groupby(["detector", "galaxy"], sort=False)):  # type: ignore[misc]
            first = outcomes[own.index[0]]
            names.append(f"{name}{' + Galaxy' * with_galaxy}")
            psd = configured(**first.injection["detector"]).psd(first.injection["channels"][0], f)
            noise.loglog(f * 1e3, np.sqrt(psd), label=names[-1], **series(i, marker=""))
            half = (own.high_95 - own.low_95).iloc[0] / 2
            bounds.bar_label(
                bounds.bar(names[-1], half, color=series(i)["color"]), [f"SNR {own.snr.iloc[0]:.0f}"]
            )
        noise.set(xlabel="frequency (mHz)", ylabel="noise in one channel (1/√Hz)")
        noise.legend()
        bounds.set(
            ylabel=f"95% half-width of {LABELS.get(first.tested, first.tested)}", title="The same source"
        )


def _verdict(wrong: Outcome, right: Outcome) -> Settings:
    (name, size), odds = (
        (right.tested, right.truth(right.tested)),
        right.comparison.ln_b - wrong.comparison.ln_b,
    )
    return (
        {"deviation": name, "size": size, "snr": wrong.label["snr"], "tested": wrong.tested}
        | tables.measured(wrong)
        | {"mistaken": wrong.comparison.ln_b > STRONG, "ln_b_right": round(right.comparison.ln_b, 3)}
        | {"ln_b_right_against_tested": round(odds, 3)}
        | {"converged": wrong.comparison.converged and right.comparison.converged}
    )


def environment(_: Settings, inputs: Paths, outputs: Paths) -> None:
    outcomes = tables.load(inputs)
    table = pd.DataFrame(map(_verdict, outcomes[::2], outcomes[1::2]))
    tables.write(outputs.table, table, digits=6)
    groups = list(table.groupby("deviation", sort=False))
    with figure(outputs.figure, 0.5 + 4.5 * len(groups), 4) as drawing:
        for axes, (name, own) in zip(drawing.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
            axes.axhspan(-STRONG, STRONG, color="0.92")
            tested = own.tested.iloc[0]
            axes.plot(own["size"], own.ln_b, label=f"{LABELS.get(tested, tested)} against Kerr", **series(0))
            axes.plot(own["size"], own.ln_b_right, label=f"{name} against Kerr", **series(1))
            axes.set_yscale("symlog", linthresh=10)
            axes.set(
                xlabel=f"size of the injected {name}",
                xticks=own["size"],
                ylabel="ln B",
                title=f"SNR {own.snr.iloc[0]:g}",
            )
            axes.legend()
