"""Traces, marginal densities, sky maps by stretch, and the amplitude of the LFA."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

import emrilab as el
from emrilab.data import files
from emrilab.inference.runs import PARAMETERS, Posterior
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc.approximation import predicted_ratio
from emrilab.study.mldc.results import load_posteriors, tabulated
from emrilab.study.style import COLOURS, DASHES, MARKERS, figure

_SYMBOLS = (
    r"\ln(\nu_0/\mathrm{Hz})", r"\ln(\mu/M_\odot)", r"\ln(M/M_\odot)", "e_0", r"\tilde\gamma_0", r"\Phi_0", r"\theta_S",
    r"\phi_S", r"\lambda", r"\alpha_0", r"\chi", r"\theta_K", r"\phi_K", r"\ln(D/\mathrm{Gpc})",
)  # fmt: skip
LABELS = {name: f"${symbol}$" for name, symbol in zip(PARAMETERS, _SYMBOLS, strict=True)}
_TRUTH: dict[str, Any] = {"color": "black", "linewidth": 1}


def posteriors(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """One source's traces and marginal densities."""
    name, true = settings["id"], el.Source(**settings["source"])
    by_spectrum = {
        spectrum: posterior for (_, spectrum), posterior in load_posteriors(inputs).items() if posterior
    }
    if by_spectrum:
        _traces(outputs.traces, name, next(iter(by_spectrum.values())), true)
        _marginals(outputs.marginals, name, by_spectrum, true)
        return
    for path in outputs:
        with figure(path, 6, 0.6) as drawing:
            drawing.text(
                0.5, 0.5, f"{name} was not detected, so it has no posterior.", ha="center", va="center"
            )


def _traces(path: str, title: str, posterior: Posterior, true: "el.Source") -> None:
    with figure(path, 10, 11) as drawing:
        for name, axes in zip(PARAMETERS, drawing.subplots(7, 2, sharex=True).flat, strict=True):
            for i, run in enumerate(posterior.runs[: len(MARKERS)]):
                values = tabulated(name, run.chain[name][:, 0])[1]
                step = np.linspace(0, run.facts["steps"], len(values))
                style = {"color": COLOURS[i], "markersize": 2.5, "fillstyle": ("full", "none")[i % 2]}
                axes.plot(step, values, MARKERS[i], label=f"run {i + 1}", **style)
            axes.axhline(tabulated(name, getattr(true, name))[1], label="truth", **_TRUTH)
            axes.set_ylabel(LABELS[name])
            axes.ticklabel_format(useOffset=False)
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=6, markerscale=2)
        drawing.suptitle(f"{title}: one cold walker of each run", x=0.02, ha="left")
        drawing.supxlabel("step after burn-in")


def _marginals(path: str, title: str, by_spectrum: dict[str, Posterior], true: "el.Source") -> None:
    with figure(path, 11, 9) as drawing:
        *panels, key, spare = drawing.subplots(4, 4).flat
        for name, axes in zip(PARAMETERS, panels, strict=True):
            samples = {
                label: tabulated(name, p.samples[name].to_numpy())[1] for label, p in by_spectrum.items()
            }
            low, high = np.quantile(np.concatenate(list(samples.values())), [0.001, 0.999])
            edges = np.linspace(low, high, 33)
            for i, (label, values) in enumerate(samples.items()):
                label += " spectrum" if label == "known" else ""
                label += "" if list(by_spectrum.values())[i].converged else " (not converged)"
                density = np.histogram(values, edges, density=True)[0]
                axes.plot(
                    (edges[1:] + edges[:-1]) / 2, density, color=COLOURS[i], linestyle=DASHES[i], label=label
                )
            axes.axvline(tabulated(name, getattr(true, name))[1], label="truth", **_TRUTH)
            axes.set(xlabel=LABELS[name], yticks=[], ylim=(0, None))
            axes.xaxis.set_major_locator(MaxNLocator(2 if name == "nu0" else 3))
            axes.ticklabel_format(axis="x", useOffset=False)
        key.legend(*axes.get_legend_handles_labels(), loc="center left").set_in_layout(False)
        key.axis("off")
        spare.axis("off")
        drawing.suptitle(f"{title}: marginal posterior densities")


def sky(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """A panel a stretch. Each detection has the colour of the true source that it matches best."""
    table = (
        pd.read_csv(inputs.table, dtype={"source": str}).query("origin == 'this study'").dropna(subset="ln_l")
    )
    often = sorted(
        settings["rows"], key=lambda row: -(table.source == row["id"]).sum()
    )  # these get the best colours
    rows = {row["id"]: row["source"] for row in often}
    count = len(inputs.stretches)
    across = min(count, 4)
    down = -(-count // across)
    with figure(outputs[0], max(2.8 * across, 7), 2 * down + 1.4) as drawing:
        panels = drawing.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, path in zip(panels, inputs.stretches, strict=False):
            facts, samples = files.read(path, "mldc stretch")
            week = facts["start"] / 604_800
            here = table[np.isclose(table.week, week)]
            for i, (name, source) in enumerate(rows.items()):
                colour, marker = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
                for index in here[here.source == name].candidate:
                    phi, theta = (samples[f"{index:.0f}.{angle}"][::2] for angle in ("phi_S", "theta_S"))
                    axes.plot(
                        phi, theta, ".x+12"[i % 5], color=colour, markersize=2 + i % 5, markeredgewidth=0.4
                    )
                style = {"color": colour, "markersize": 7, "markeredgecolor": "black", "zorder": 3}
                axes.plot(source["phi_S"] % (2 * np.pi), source["theta_S"], marker, label=name, **style)
            axes.set(xlim=(0, 2 * np.pi), ylim=(np.pi, 0))
            axes.set_title(f"week {week:.3g}: {len(here) or 'nothing'} found", fontsize=10)
        for axes in panels[count:]:
            axes.axis("off")
        drawing.legend(
            *panels[0].get_legend_handles_labels(),
            loc="outside upper center",
            ncols=5,
            title="True positions",
        )
        drawing.supxlabel(r"longitude $\phi_S$")
        drawing.supylabel(r"colatitude $\theta_S$")


def amplitudes(_: Settings, inputs: Paths, outputs: Paths) -> None:
    table = pd.read_csv(inputs[0], dtype={"source": str})
    scan, real = table[table.source == "mass scan"], table[table.source != "mass scan"]
    with figure(outputs[0], 11, 4) as drawing:
        by_frequency, by_mass, limit = drawing.subplots(1, 3)
        for axes, x in ((by_frequency, "main_line_mHz"), (by_mass, "M")):
            axes.loglog(
                scan[x], predicted_ratio(scan.main_line_mHz / 1e3), label=r"$1/(2\sin 2\pi fL)$", **_TRUTH
            )
            for i, (column, label) in enumerate(
                (("bare_ratio", "bare LFA"), ("ratio_with_transfer", "with transfer function"))
            ):
                axes.plot(
                    scan[x],
                    scan[column],
                    color=COLOURS[i],
                    linestyle=DASHES[i + 1],
                    label=f"{label}: mass scan",
                )
                axes.plot(
                    real[x],
                    real[column],
                    MARKERS[i],
                    color=COLOURS[i],
                    fillstyle="none",
                    label=f"{label}: sources",
                )
            axes.set_yticks([0.5, 1, 2, 3, 6, 10], ["0.5", "1", "2", "3", "6", "10"])
            axes.grid(axis="y", linewidth=0.4)
            axes.set_ylabel("LFA amplitude / full response")
        limit.loglog(scan.main_line_mHz, scan.good_to_snr, color=COLOURS[1], linestyle=DASHES[2])
        limit.plot(real.main_line_mHz, real.good_to_snr, MARKERS[1], color=COLOURS[1], fillstyle="none")
        limit.set(xlabel="main line (mHz)", ylabel="SNR at which the LFA's error has norm 1")
        by_frequency.set_xlabel("main line (mHz)")
        by_mass.set_xlabel(r"$M$ ($M_\odot$)")
        drawing.legend(*by_mass.get_legend_handles_labels(), loc="outside upper center", ncols=3)
