"""The jobs of the noise ensembles."""

import numpy as np

import emrilab as el
from emrilab.data import files
from emrilab.inference.ensembles import DOUBT, Ensemble, Peak, usable
from emrilab.inference.hypotheses import HYPOTHESES
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.stages import simulate


def _ensemble(settings: Settings) -> Ensemble:
    row = settings["row"]
    return Ensemble(simulate(row), row["template"], settings["priors"], settings["tested"], settings["seed"])


def plan(settings: Settings, _: Paths, outputs: Paths) -> None:
    """Search the noise-free signal; and for a Kerr one, forecast what the ensemble should give."""
    ensemble, row, tested = _ensemble(settings), settings["row"], settings["tested"]
    grid = {name: snr or round(ensemble.snr, 3) for name, snr in row["grid"].items()}
    facts = {
        "settings": settings,
        "grid": grid,
        "snrs": sorted({*grid.values(), *row["sweep"]}),
        "forecast": None,
    }
    if el.Source.of(row["source"]).is_kerr:
        forecast = el.fisher(ensemble.signal, row["template"], list(settings["priors"]), row["waveform"])
        if forecast.fits:
            facts["forecast"] = {
                "width": forecast.fitted_widths[tested] * forecast.snr,
                "bias": forecast.bias[tested],
            }
    arrays = {
        f"{name}_{part}": np.array(values)
        for name in HYPOTHESES
        for part, values in zip(Peak._fields, zip(*ensemble.peaks(name), strict=True), strict=True)
    }
    files.write(outputs[0], "ensemble", facts, arrays)


def _planned(path: str) -> tuple[dict[str, list[Peak]], list[float]]:
    facts, arrays = files.read(path, "ensemble")
    peaks = {
        name: list(map(Peak, *(arrays[f"{name}_{part}"] for part in Peak._fields))) for name in HYPOTHESES
    }
    return peaks, facts["snrs"]


def shortcut(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    rows = _ensemble(settings).shortcut(*_planned(inputs[0]), list(range(*settings["draws"])))
    tables.write(outputs[0], rows.assign(signal=settings["row"]["id"]))


def blind(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """The full analysis of one draw at each weak SNR, and of one that the shortcut has done too."""
    ensemble, (peaks, snrs), index = _ensemble(settings), _planned(inputs[0]), settings["index"]
    loud = usable(peaks, snrs)
    cells = [(snr, index, DOUBT) for snr in snrs if snr not in loud] if settings["weak"] else []
    if settings["check"] and loud:
        rng = np.random.default_rng([settings["seed"], index, *settings["row"]["id"].encode()])
        cells.append((rng.choice(loud), int(rng.integers(settings["draws"])), np.inf))
    rows = [
        ensemble.analysed(*cell, **settings["sampler"]) | {"signal": settings["row"]["id"]} for cell in cells
    ]
    tables.write(outputs[0], rows)
