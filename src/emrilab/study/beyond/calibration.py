"""The P–P test of the study's own analysis."""

import numpy as np
import pandas as pd
from scipy.stats import binom

import emrilab as el
from emrilab.priors import Priors
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table
from emrilab.study.stages import simulate
from emrilab.study.style import LABELS, figure, series


def trials(settings: Settings, _: Paths, outputs: Paths) -> None:
    """The share of a blind posterior below each true value, for truths from the prior and fresh noise."""
    row, drawn, rows = settings["row"], Priors(settings["drawn"]), []
    for seed in settings["seeds"]:
        truth = dict(
            zip(
                drawn.names,
                drawn.from_unit(np.random.default_rng([seed, 10]).random(len(drawn))),
                strict=True,
            )
        )
        source = el.Source.of(row["source"]).without_deviations().replace(**truth)
        data = simulate(row | {"source": source.values, "noise_seed": seed})
        result = el.analyse(
            el.Likelihood(data, row["template"], source, settings["priors"]), seed, **settings["sampler"]
        )
        shares = {name: (samples < truth[str(name)]).mean() for name, samples in result.samples.items()}
        rows.append(
            {"seed": seed, "snr": result.snr["template_norm"], "converged": result.converged} | shares
        )
    tables.write(outputs[0], rows)


def gather(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    table, names = pd.concat(map(read_table, inputs)), settings["names"]
    summary = tables.uniformity(table, names)
    facts = {
        "snr_low": table.snr.min(),
        "snr_high": table.snr.max(),
        "injections_converged": table.converged.sum(),
    }
    tables.write(outputs.table, summary.assign(**facts), digits=3)
    with figure(outputs.figure, 5.5, 5.2) as drawing:
        axes, level = drawing.subplots(), np.linspace(0, 1, 201)
        for confidence in 0.68, 0.95, 0.997:
            band = np.divide(binom.interval(confidence, len(table), level), len(table))
            axes.fill_between(level, *band, color="black", alpha=0.08, lw=0)
        for i, (name, p) in enumerate(zip(names, summary.p_value, strict=True)):
            axes.ecdf(table[name], label=f"{LABELS.get(name, name)}: p = {p:.2f}", **series(i, marker=""))
        axes.set(xlabel="share of the posterior below the truth", ylabel="share of injections", xlim=(0, 1))
        axes.set_title(f"{len(table)} injections")
        axes.legend(loc="upper left")
