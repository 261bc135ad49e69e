"""The jobs of the analysis with every parameter free, and its table beside the analysis of a few."""

import numpy as np
import pandas as pd

import emrilab as el
from emrilab.data import files
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.stages import CHECKPOINTS, checked_comparison
from emrilab.study.style import COLOURS, DASHES, LABELS, figure
from emrilab.study.tables import Outcome

_MOST_PANELS = 6


def locate(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    options = settings["template"], settings["priors"], settings["searched"], settings["sampler"]["seed"]
    found = el.locate(files.load_data(inputs.data), *options)
    files.write(
        outputs[0], "sources", {"sources": [source.values for source in found], "settings": settings}, {}
    )
    print(*found, sep="\n")


def _analyse(settings: Settings, inputs: Paths, **changes: int) -> el.Result:
    found = [el.Source.of(values) for values in files.read(inputs.found, "sources")[0]["sources"]]
    options = settings["sampler"] | changes | {"checkpoints": CHECKPOINTS}
    return el.analyse_full(
        files.load_data(inputs.data), settings["template"], found, settings["priors"], **options
    )


def evidence(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    result = _analyse(settings, inputs)
    result.save(outputs[0])
    print(result, *result.checks.items(), sep="\n")


def compare(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    checked_comparison(
        settings,
        inputs,
        outputs,
        lambda name, effort: _analyse(settings[name], inputs, effort=effort, retries=0),
    )


def gather(_: Settings, inputs: Paths, outputs: Paths) -> None:
    pairs = list(zip(tables.load(inputs.few), tables.load(inputs.full), strict=True))
    tables.write(outputs.table, [_row(outcome, pair[0]) for pair in pairs for outcome in pair], digits=7)
    tables.write(
        outputs.intervals, tables.parameters([full for _, full in pairs]).query("hypothesis == 'bumpy'")
    )
    _draw(outputs.figure, pairs[:_MOST_PANELS])


def _row(outcome: Outcome, few: Outcome) -> Settings:
    c, own, other = outcome.comparison, tables.measured(outcome), tables.measured(few)
    wider = (own["high_95"] - own["low_95"]) / (other["high_95"] - other["low_95"])
    return (
        outcome.label
        | {"free": len(c.bumpy.best)}
        | own
        | {"times_wider": round(wider, 1), "ln_z_bumpy": round(c.bumpy.ln_z, 3)}
        | {"ln_z_bumpy_importance": round(c.bumpy.ln_z_importance, 3), "failed_checks": " ".join(c.failed)}
    )


def _draw(path: str, pairs: list[tuple[Outcome, Outcome]]) -> None:
    with figure(path, 1 + 3.2 * len(pairs), 6.2) as drawing:
        for (above, below), pair in zip(drawing.subplots(2, len(pairs), squeeze=False).T, pairs, strict=True):
            tested, samples = pair[0].tested, [outcome.comparison.bumpy.samples for outcome in pair]
            other = str(samples[0].columns.drop(tested)[0])
            for i, own in reversed(list(enumerate(samples))):
                style: Settings = {"color": COLOURS[i], "label": f"{own.shape[1]} parameters free"}
                above.hist(own[tested], 25, density=True, histtype="step", log=True, ls=DASHES[i], **style)
                below.plot(own[tested][:1000], own[other][:1000], ".o"[1 - i], ms=2 + 3 * (1 - i), **style)
            for axes in above, below:
                axes.axvline(np.nan_to_num(pair[0].truth(tested)), color="black", lw=0.6, zorder=0)
                axes.set(
                    xlabel=LABELS.get(tested, tested), xlim=pd.concat(samples)[tested].agg(["min", "max"])
                )
            label = pair[0].label
            above.set(title=f"{label['waveform']} at SNR {label['snr']:g}", ylabel="posterior density")
            below.set(ylabel=LABELS.get(other, other))
        drawing.legend(*below.get_legend_handles_labels(), loc="outside upper center", ncols=2)
