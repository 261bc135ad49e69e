"""The tables of searches, posteriors and stretches, with the published numbers beside ours."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import emrilab as el
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.inference.runs import PARAMETERS, Posterior, Run
from emrilab.likelihood.population import advance
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import scoring, stages

LOGARITHMIC = ("nu0", "mu", "M", "distance")  # as in the paper's Tables 1 to 4


def tabulated(name: str, values: Any) -> tuple[str, Any]:
    """A parameter's name and values in the form that the tables use."""
    return (f"ln_{name}", np.log(values)) if name in LOGARITHMIC else (name, values)


def searches(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    rows = []
    for row, data, path in zip(settings["rows"], inputs.data, inputs.candidates, strict=True):
        best, signal = stages.load_candidate(path), scoring.inject(row, row["duration"])
        label = {"source": row["id"], "mass_class": row["mass_class"], "galaxy": row["galaxy"]}
        score = scoring.score(best, files.load_data(data), signal, el.Source(**row["source"]))
        rows.append(label | {"days": row["duration"] / 86_400} | score)
    tables.write(outputs[0], rows)


def load_posteriors(paths: Iterable[str]) -> dict[tuple[str, str], Posterior | None]:
    """By source and spectrum; None unless every run detected the source."""
    runs = defaultdict(list)
    for run in map(Run.load, paths):
        runs[run.facts["id"], run.facts["spectrum"]].append(run)
    return {key: Posterior(own) if all(run.chain for run in own) else None for key, own in runs.items()}


def _summary(samples: Array) -> dict[str, float]:
    low, median, high = np.quantile(samples, [0.025, 0.5, 0.975])
    return {"mean": samples.mean(), "sd": samples.std(), "median": median, "low_95": low, "high_95": high}


def interval(name: str, true: "el.Source", posterior: Posterior | None) -> dict[str, Any]:
    """One parameter's row: its truth, and its summary and diagnostics if the source was detected."""
    column, truth = tabulated(name, getattr(true, name))
    row = {"parameter": column, "truth": truth, "status": "not detected"}
    if posterior:
        row |= _summary(tabulated(name, posterior.samples[name].to_numpy())[1])
        row |= {"truth_in_95": row["low_95"] <= truth <= row["high_95"], **posterior.diagnostics.loc[name]}
        row["status"] = "converged" if posterior.converged else "not converged"
    return row


def posteriors(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Tables 1 to 3, and how each run went."""
    rows, runs = [], []
    for (source, spectrum), posterior in load_posteriors(inputs.chains).items():
        true, label = (
            el.Source(**settings["sources"][source]["source"]),
            {"source": source, "spectrum": spectrum},
        )
        rows += [label | interval(name, true, posterior) for name in PARAMETERS]
        for run in posterior.runs if posterior else ():
            facts = {name: value for name, value in run.facts.items() if name not in ("id", "cpu_seconds")}
            lists = {
                name: " ".join(f"{x:.3f}" for x in facts[name])
                for name in ("betas", "acceptance", "swap_rate")
            }
            runs.append(label | facts | lists)
    published = pd.read_csv(inputs.published, dtype={"source": str}).set_index(["source", "parameter"])
    table = pd.DataFrame(rows).join(published.add_prefix("published_"), on=["source", "parameter"])
    tables.write(outputs.posteriors, table)
    tables.write(outputs.runs, pd.DataFrame(runs, columns=None if runs else ["source"]))


def _alive(rows: list[Settings], start: float) -> Iterator[Settings]:
    """The sources that have not yet plunged, with their parameters at `start` seconds."""
    for row in rows:
        source = el.Source(**row["source"])
        if keplerian_inspiral(source, 0, start + 60, mldc=True).plunge == np.inf:
            yield row | {"source": vars(advance(source, start))}


def stretches(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Tables 4 to 6 and 8: every source in every stretch, and what was found that matches it best."""
    rows, parameters = [], []
    for path in inputs.stretches:
        facts, samples = files.read(path, "mldc stretch")
        start, week = facts["start"], {"week": facts["start"] / 604_800}
        alive = {row["id"]: row for row in _alive(settings["rows"], start)}
        detector = el.detector("mldc", galaxy=settings["rows"][0]["galaxy"]).later(start)
        empty = np.zeros(int(facts["duration"] / scoring.DT))
        product = InnerProduct.of(el.Data({"A": empty, "E": empty}, scoring.DT, detector))
        signals = {
            name: InnerProduct.of(scoring.inject(row, facts["duration"], detector=detector)).data
            for name, row in alive.items()
        }
        signals, missed = {name: h for name, h in signals.items() if dot(h, h) > 0}, dict(signals)
        for index, found in enumerate(facts["found"]):
            candidate = stages.candidate_of(found["candidate"])
            g = scoring.waveform(candidate, product)
            name = max(signals, key=lambda name: overlap(g, signals[name]), default=None)
            row = week | {
                "candidate": index,
                "searched_as": found["mass_class"],
                "source": name,
                "ln_l": candidate.ln_l,
            }
            if name:
                missed.pop(name, None)
                row |= {"true_snr": scoring.snr(signals[name], product)} | scoring.agreement(
                    g, signals[name], product
                )
            rows.append(row)
            true = el.Source(**alive[name]["source"]) if name else None
            parameters += [
                week | {"candidate": index, "source": name, "parameter": p, "truth": getattr(true, p, np.nan)}
                | _summary(samples[f"{index}.{p}"])
                for p in PARAMETERS
            ]  # fmt: skip
        rows += [week | {"source": name, "true_snr": scoring.snr(h, product)} for name, h in missed.items()]
    columns = ["week", "source", "true_snr", "candidate", "searched_as", "ln_l"]
    columns += [f"{kind}_{name}" for kind in ("overlap", "snr") for name in scoring.CHANNELS]
    tables.write(outputs.stretches, beside(pd.DataFrame(rows, columns=columns), inputs.overlaps, 8))
    published = (
        pd.read_csv(inputs.posteriors)
        .query("table >= 4")
        .rename(columns={"low": "low_95", "high": "high_95"})
    )
    tables.write(outputs.parameters, _stack(pd.DataFrame(parameters), published))


def _stack(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Our rows, then the paper's, whose sources are not known."""
    origins = ["this study"] * len(ours) + [f"published, Table {number}" for number in published.table]
    both = pd.concat([ours, published.drop(columns="table")], ignore_index=True)
    both.insert(0, "origin", origins)
    return both


def beside(ours: pd.DataFrame, path: str, table: int) -> pd.DataFrame:
    return _stack(ours, pd.read_csv(path).query(f"table == {table}").dropna(axis=1, how="all"))
