"""The mldc key of the config and its sheet of sources, checked before any job starts, and each job's share."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from emrilab.inference.blind import SEARCHABLE
from emrilab.inference.runs import Settings as Plan
from emrilab.likelihood.population import Population, advance
from emrilab.source import Source
from emrilab.study import schema
from emrilab.study.jobs import Settings
from emrilab.study.sheet import read_sheet
from emrilab.validation import InputError, choice, number

CAMPAIGNS = ("calibration", "fresh_noise", "recovery", "pp")
_BATCH = 25  # trials a job


class MockStudy:
    """`sources` holds the sheet's rows by id, and `chains` and `batches` those jobs' settings by name."""

    def __init__(self, config: Settings, schemas: Path) -> None:
        rules = schema.load(schemas / "mldc.schema.yaml")
        with blaming("mldc"):
            self.config = c = schema.conform(config, rules)
        self.sources: dict[str, Settings] = {}
        for line, cells in read_sheet(Path(c["sources"]), rules["$defs"]["source"]).items():
            with blaming(f"{c['sources']}, line {line}"):
                if cells["id"].lower() in map(str.lower, self.sources):
                    raise InputError(f"duplicate id {cells['id']}")
                self.sources[cells["id"]] = _row(cells, c["duration"])
        self._check()

        unknown = c["unknown_spectrum"]
        cases = [(name, "known", c["sampler"]) for name in c["posteriors"]]
        cases += [
            (name, method, unknown["sampler"]) for name in unknown["sources"] for method in unknown["methods"]
        ]
        self.chains = {
            f"{name}.{spectrum}.{run}": self.search(name, spectrum, run)
            | {"sampler": plan | {"spectrum": spectrum}}
            for name, spectrum, plan in cases
            for run in range(c["runs"])
        }
        self.batches = {name: own for kind in CAMPAIGNS for name, own in self._batches(kind).items()}

    def injection(self, name: str) -> Settings:
        return self.sources[name] | {
            "duration": self.config["duration"],
            "noise_seed": self.seed(name, "noise"),
        }

    def search(self, name: str, *labels: Any) -> Settings:
        """All that a search is told of a source: its mass class."""
        return {"id": name, "mass_class": self.sources[name]["mass_class"], "seed": self.seed(name, *labels)}

    @property
    def mixture(self) -> Settings:
        m = self.config["mixture"]
        rows = [self.sources[name] | {"galaxy": m["galaxy"]} for name in m["sources"]]
        span = (m["stretches"] - 1) * m["spacing"] + m["duration"]
        return {"rows": rows, "duration": span, "noise_seed": self.seed("mixture")}

    def stretch(self, index: int) -> Settings:
        m = self.config["mixture"]
        own = {"start": index * m["spacing"], "seed": self.seed("stretch", index)}
        return own | {"duration": m["duration"], "sampler": m["sampler"]}

    def campaign(self, *kinds: str) -> list[str]:
        return [name for name, batch in self.batches.items() if batch["kind"] in kinds]

    def _batches(self, kind: str) -> dict[str, Settings]:
        detection, pp = self.config["detection"], self.config["pp"]
        count = pp["injections"] if kind == "pp" else detection[kind]
        own = {
            "recovery": {"snr": detection["snr"]},
            "pp": {key: pp[key] for key in pp if key != "injections"},
        }
        first = 1_000_000 * self.config["seed"] + 100_000 * CAMPAIGNS.index(kind)
        return {
            f"{kind}.{i // _BATCH}": own.get(kind, {})
            | {"kind": kind, "seeds": [first + i, first + min(i + _BATCH, count)]}
            for i in range(0, count, _BATCH)
        }

    def seed(self, *labels: Any) -> int:
        return zlib.crc32(json.dumps([self.config["seed"], *labels]).encode())

    def _check(self) -> None:
        c = self.config
        searchable = [name for name, row in self.sources.items() if row["mass_class"] in SEARCHABLE]
        for key, names, allowed, kind in (
            ("searches", c["searches"], searchable, "high- or medium-mass source"),
            ("posteriors", c["posteriors"], searchable, "high- or medium-mass source"),
            (
                "unknown_spectrum.sources",
                c["unknown_spectrum"]["sources"],
                searchable,
                "high- or medium-mass source",
            ),
            ("mixture.sources", c["mixture"]["sources"], list(self.sources), "source"),
        ):
            with blaming(f"mldc: {key}"):
                for name in names:
                    choice(kind, name, allowed)
        for key in ("", "unknown_spectrum", "mixture", "pp"):
            with blaming("mldc: " + f"{key}.sampler".lstrip(".")):
                Plan(**c.get(key, c)["sampler"])
        with blaming("mldc: pp.priors"):
            Population.of(c["pp"]["mass_class"], **c["pp"]["priors"])
        with blaming("mldc: mixture"):
            number("the span of the stretches", self.mixture["duration"], 0, 2e8)


def _row(cells: Settings, duration: float) -> Settings:
    labels = {"id": "", "waveform": "", "mass_class": "", "galaxy": False, "harmonics": None}
    source = Source.from_frequency(**{name: value for name, value in cells.items() if name not in labels})
    advance(source, duration)  # refuses an orbit that plunges sooner
    return {name: cells.get(name, default) for name, default in labels.items()} | {"source": asdict(source)}


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
