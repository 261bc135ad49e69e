"""Fisher forecasts beside the sampled results, and maps of what can be seen or faked."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm

import emrilab as el
from emrilab.constants import YEAR
from emrilab.data import files
from emrilab.inference.fisher import agree
from emrilab.inference.hypotheses import hypotheses
from emrilab.priors import Priors
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table
from emrilab.study.stages import simulate
from emrilab.study.style import LABELS, figure, series


def prior_width(settings: Settings) -> float:
    """One over the tested deviation's prior density at Kerr."""
    priors = Priors({settings["tested"]: settings["priors"][settings["tested"]]})
    return float(priors.stretch(np.clip(np.zeros(1), priors.low, priors.high))[0])


def beside_samples(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    row, outcome, noisy = settings["row"], tables.load([inputs.comparison])[0], files.load_data(inputs.data)
    quiet, sampled, parts = simulate(row, noise=False), tables.parameters([outcome]), []
    for name, priors in hypotheses(settings["priors"], settings["tested"]).items():
        own = sampled[sampled.hypothesis == name].set_index("parameter")
        alone, shifted = (
            el.fisher(data, row["template"], list(priors), row["waveform"]) for data in (quiet, noisy)
        )
        offset = own["mean"] - own.truth
        columns = {
            "fisher_sd": alone.widths, "sampled_sd": own.sd, "sd_ratio": (alone.widths / own.sd).round(3),
            "linear_bias": alone.linear_bias, "fitted_bias": alone.bias if alone.fits else np.nan,
            "linear_bias_with_noise": shifted.linear_bias, "sampled_bias": offset,
            "linear_holds": agree(shifted.linear_bias, offset, own.sd),
        }  # fmt: skip
        parts.append(
            pd.DataFrame(outcome.label | {"hypothesis": name, "parameter": own.index} | columns, own.index)
        )
    tables.write(outputs[0], pd.concat(parts), digits=4)


def map_line(settings: Settings, _: Paths, outputs: Paths) -> None:
    tested, width, rows = settings["tested"], prior_width(settings), []
    for row in settings["rows"]:
        values = row | row["source"]
        labels = {"map": settings["map"], "axes": " ".join(settings["axes"])}
        labels |= {name: values.get(name, 0) for name in ("waveform", "template", "snr", *settings["axes"])}
        try:
            data = simulate(row, noise=False)
            forecast = el.fisher(data, row["template"], list(settings["priors"]), row["waveform"])
        except el.InputError as error:  # one impossible cell must not cost the map
            rows.append(labels | {"note": str(error)})
            continue
        assert data.source is not None
        rows.append(
            labels
            | {"snr_at_1_gpc": forecast.snr * data.source.distance, "fisher_sd": forecast.widths[tested]}
            | {"detectable": forecast.detectable(tested, width), "linear_bias": forecast.linear_bias[tested]}
            | {"fitted_bias": forecast.bias[tested] if forecast.fits else np.nan, "overlap": forecast.overlap}
            | {"linear_holds": forecast.linear, "faking_snr": forecast.faking_snr(tested, width)}
            | {"note": None if forecast.fits else "no template near the source fits it"}
        )
    tables.write(outputs[0], rows)


def gather(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    beside = pd.concat([pd.DataFrame(), *map(read_table, inputs.rows)])
    maps, tested = pd.concat(map(read_table, inputs.maps)), str(settings["tested"])
    axes = list(dict.fromkeys(" ".join(maps["axes"]).split()))
    maps = maps.reindex(columns=list(dict.fromkeys(["map", *axes, *maps, "detectable", "faking_snr"])))
    tables.write(outputs.fisher, beside)
    tables.write(outputs.thresholds, maps.drop(columns="axes").round({"faking_snr": 0}), digits=4)
    _draw_beside(outputs.fisher_figure, beside)
    _draw_maps(outputs.thresholds_figure, maps, LABELS.get(tested, tested))


def _draw_beside(path: str, table: pd.DataFrame) -> None:
    with figure(path, 9, 4.2) as drawing:
        widths, biases = drawing.subplots(1, 2)
        widths.axhspan(0.9, 1.1, color="0.92")
        biases.axline((0, 0), (1, 1), color="0.6", lw=0.8)
        for i, (name, own) in enumerate(table.groupby("parameter", sort=False) if len(table) else ()):
            style = series(i) | {"ls": "", "mfc": "none", "label": LABELS.get(str(name), name)}
            widths.plot(own.snr, own.sd_ratio, **style)
            biases.plot(
                own.sampled_bias / own.sampled_sd, own.linear_bias_with_noise / own.sampled_sd, **style
            )
        widths.set(xlabel="SNR", ylabel="Fisher width over sampled width")
        biases.set(
            xscale="symlog", yscale="symlog", xlabel="sampled bias (widths)", ylabel="linear bias (widths)"
        )
        drawing.legend(*widths.get_legend_handles_labels(), loc="outside upper center", ncols=8)


def _draw_maps(path: str, maps: pd.DataFrame, symbol: str) -> None:
    titles = {"faking_snr": "SNR that fakes a violation", "detectable": f"Smallest detectable {symbol}"}
    with figure(path, 10, 3.6 * maps["map"].nunique()) as drawing:
        panels = drawing.subplots(maps["map"].nunique(), 2, squeeze=False)
        for pair, (_, own) in zip(panels, maps.groupby("map"), strict=True):
            across, up = own["axes"].iloc[0].split()
            own = own.assign(duration=(own.get("duration", np.nan) / YEAR))
            for axes, (column, title) in zip(pair, titles.items(), strict=True):
                grid = own.pivot(index=up, columns=across, values=column)
                known = np.ma.masked_invalid(grid.to_numpy(float))
                axes.imshow(
                    known, "cividis", LogNorm() if known.count() else None, "auto", origin="lower", alpha=0.45
                )
                for (j, i), value in np.ndenumerate(grid.to_numpy(float)):
                    text = "no fit" if np.isnan(value) else f"{value:.0f}" if value > 9 else f"{value:.2g}"
                    axes.text(i, j, text, ha="center", va="center")
                for name, axis, values in (across, axes.xaxis, grid.columns), (up, axes.yaxis, grid.index):
                    axis.set_ticks(range(len(values)), [f"{value:.3g}" for value in values])
                    axis.set_label_text(LABELS.get(name, name))
                axes.set_title(title + (f" at SNR {own.snr.iloc[0]:g}" if column == "detectable" else ""))
