"""Figures of the posteriors and of the Bayes factors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from emrilab.study import published, tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.style import COLOURS, DASHES, LABELS, MARKERS, figure
from emrilab.study.tables import Outcome

_MOST_PANELS = 12


def bayes_factors(_: Settings, inputs: Paths, outputs: Paths) -> None:
    outcomes = tables.load(inputs.comparisons)
    ours = tables.bayes_factors(outcomes)
    ours["snr"] = ours.snr.fillna(pd.Series([o.comparison.bumpy.snr["matched_filter"] for o in outcomes]))
    theirs = published.side_by_side(inputs.published, outcomes).query("hypothesis == 'bumpy'")
    groups = list(ours.groupby([np.array([_signal(o) for o in outcomes]), "template"], sort=False))[
        :_MOST_PANELS
    ]
    columns = min(2, len(groups))
    rows = -(-len(groups) // columns)
    with figure(outputs[0], 4.5 * columns, 0.5 + 3.2 * rows) as drawing:
        legend: dict[Any, Any] = {}
        for i, ((signal, template), own) in enumerate(groups):
            axes, own = drawing.add_subplot(rows, columns, i + 1), own.sort_values("snr")
            axes.axhspan(-8, 8, color="0.92", label="|ln B| < 8")
            axes.plot(own.snr, own.ln_b, color=COLOURS[0], marker=MARKERS[0], label="emrilab")
            if len(failed := own[~own.converged]):
                axes.plot(failed.snr, failed.ln_b, "kx", ms=12, label="not converged")
            if len(printed := theirs[theirs.injection.isin(own.injection)]):
                snr, ln_b = pd.to_numeric(printed.injected_snr), pd.to_numeric(printed.ln_b_published)
                style: dict[str, Any] = {
                    "color": COLOURS[1],
                    "marker": MARKERS[1],
                    "ls": DASHES[1],
                    "mfc": "white",
                }
                axes.plot(snr, ln_b, label="published (Shen, Cui and Han)", **style)
            axes.set_yscale("symlog", linthresh=10)
            axes.set(xlabel="SNR", ylabel="ln B, bumpy against Kerr", ylim=_limits(axes.dataLim.intervaly))
            axes.set_title(f"{signal}; {template} template")
            legend |= dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        drawing.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=2 * columns)


def _signal(outcome: Outcome) -> str:
    sizes = {outcome.tested: outcome.truth(outcome.tested)} | outcome.deviations
    sizes |= {"eps2": outcome.truth("eps2")} if outcome.truth("eps2") else {}
    listed = ", ".join(f"{LABELS.get(name, name)} = {size:g}" for name, size in sizes.items())
    return "Own data" if outcome.injection["data"] else f"{outcome.label['waveform']} signal with {listed}"


def _limits(span: Any) -> tuple[float, float]:
    return min(-20, 2 * span[0]), max(20, 2 * span[1])


def corners(_: Settings, inputs: Paths, outputs: Paths) -> None:
    outcomes = sorted(tables.load(inputs.comparisons), key=lambda outcome: outcome.label["snr"])
    for hypothesis in "kerr", "bumpy":
        _corner(outcomes, hypothesis, getattr(outputs, hypothesis))


def _corner(outcomes: list[Outcome], hypothesis: str, path: str) -> None:
    """Offsets from the truth: on the left a view wide enough to hold it, on the right the posteriors alone."""
    from corner import corner

    results = [outcome.comparison.results[hypothesis] for outcome in outcomes]
    names = list(results[0].samples)
    offsets = [
        result.samples.to_numpy()
        - [np.nan_to_num(outcome.truth(name), nan=result.best[name]) for name in names]
        for outcome, result in zip(outcomes, results, strict=True)
    ]
    low, high = np.concatenate(offsets).min(axis=0), np.concatenate(offsets).max(axis=0)
    margin = 1.5 * (high - low) + 0.1 * np.abs(low)
    origin = "best fit" if outcomes[0].injection["data"] else "truth"
    views = {
        f"With the {origin}": (np.minimum(low, 0) - margin, np.maximum(high, 0) + margin),
        "Zoom: 68% and 95% contours": (low, high),
    }
    size, label = 1.5 * len(names) + 1.2, outcomes[0].label
    with figure(path, 2 * size, size + 0.6, layout=None) as drawing:
        panels: Any = drawing.subfigures(1, 2)
        for panel, (title, (start, stop)) in zip(panels, views.items(), strict=True):
            unit = 10 ** np.floor(np.log10((stop - start) / 2))
            labels = [
                "Δ" + LABELS.get(name, name) + (f" / $10^{{{np.log10(scale):.0f}}}$" if scale != 1 else "")
                for name, scale in zip(names, unit, strict=True)
            ]
            for i, samples in enumerate(offsets):
                scaled = samples / unit
                corner(
                    scaled, 24, range=list(zip(scaled.min(0), scaled.max(0), strict=True)), fig=panel, labels=labels,
                    color=COLOURS[i], smooth=1.0, levels=(0.68, 0.95), plot_datapoints=False, plot_density=False,
                    no_fill_contours=True, quiet=True, max_n_ticks=4, labelpad=0.08,
                    contour_kwargs={"linestyles": DASHES[i], "linewidths": 1},
                    hist_kwargs={"density": True, "ls": DASHES[i]},
                )  # fmt: skip
            _frame(np.reshape(panel.axes, (len(names), -1)), start / unit, stop / unit)
            panel.subplots_adjust(left=0.15, bottom=0.15, right=0.97, top=0.86)
            panel.text(0.56, 0.88, title, ha="center", size=12)
        keys = [
            Line2D([], [], color=colour, ls=dashes) for colour, dashes in zip(COLOURS, DASHES, strict=True)
        ]
        texts = [
            f"SNR {np.nan_to_num(o.label['snr'], nan=r.snr['matched_filter']):.1f}"
            + " (not converged)" * (not r.converged)
            for o, r in zip(outcomes, results, strict=True)
        ]
        drawing.legend(
            [*keys[: len(texts)], Line2D([], [], color="black", lw=0.8)],
            [*texts, origin],
            loc="center right",
            bbox_to_anchor=(0.99, 0.72),
        )
        signal = _signal(outcomes[0])
        drawing.suptitle(
            f"{signal}; {hypothesis} {label['template']} template: offsets from the {origin}", size=13
        )


def _frame(grid: Any, start: Any, stop: Any) -> None:
    """Set the limits of a corner plot's panels, and mark the truth at zero."""
    for row, column in zip(*np.tril_indices(len(grid)), strict=True):
        axes = grid[row, column]
        axes.axvline(0, color="black", lw=0.8)
        if row == column:
            axes.set_ylim(0, 1.1 * axes.dataLim.y1)
        else:
            axes.axhline(0, color="black", lw=0.8)
            axes.set_ylim(start[row], stop[row])
        axes.set_xlim(start[column], stop[column])
