"""The config and the injection sheet, checked before any job starts, and each job's share of them."""

import itertools
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from emrilab.data.series import check_sampling, require_independent, sampling_step
from emrilab.detectors.instrument import channel_names, detector
from emrilab.likelihood.template import Template
from emrilab.orbits.geodesics import require_stable
from emrilab.priors import Priors
from emrilab.source import PARAMETERS, Source
from emrilab.study import schema
from emrilab.study.jobs import Settings
from emrilab.study.sheet import read_sheet
from emrilab.validation import InputError

HYPOTHESES = ("kerr", "bumpy")
_SUITE_BASIS = "+suite-basis"  # no id in a sheet can hold a plus sign


class Study:
    """`sheet` holds the user's rows by id, and `rows` also those that as_published adds."""

    def __init__(self, config: Settings, files: Sequence[str | Path], schemas: Path) -> None:
        self._files = [Path(file) for file in files]
        config_schema = schema.load(schemas / "config.schema.yaml")
        try:
            self.config = schema.conform(config, config_schema)
        except schema.SchemaError as error:
            raise InputError(f"{self._origin(error.keys)}: {error}") from None
        self._check_config()

        row_schema = schema.load(schemas / "injections.schema.yaml")
        row_schema["properties"] |= config_schema["properties"]["source"]["properties"]
        path = Path(self.config["injections"])
        seen: dict[str, int] = {}
        self.sheet: dict[str, Settings] = {}
        for line, cells in read_sheet(path, row_schema).items():
            # Ids name files, and some file systems ignore letter case.
            if (earlier := seen.setdefault(cells["id"].lower(), line)) != line:
                raise InputError(
                    f"{path}, line {line}: duplicate id {cells['id']}, first used on line {earlier}"
                )
            try:
                self.sheet[cells["id"]] = self._row(cells)
            except InputError as error:
                raise InputError(f"{path}, line {line} (id {cells['id']}): {error}") from None

        kerr = {name: row for name, row in self.sheet.items() if row["source"]["eps2"] == 0}
        self.basis_rows = [name + _SUITE_BASIS for name, row in kerr.items() if row["waveform"] == "nk"]
        self.rows = self.sheet | {
            name: self.sheet[name.removesuffix(_SUITE_BASIS)] | {"id": name, "basis": "spin"}
            for name in self.basis_rows
        }
        matched = [name for name, row in kerr.items() if row["waveform"] == row["template"]] or list(
            self.sheet
        )
        matched.sort(key=lambda name: self.sheet[name]["snr"] or 0)
        self.protocol_rows = list(dict.fromkeys([matched[0], matched[-1]]))  # the faintest and the loudest
        self.pairs, self.families = self._pairs(), self._families()

    def injection(self, name: str) -> Settings:
        return {key: value for key, value in self.rows[name].items() if key != "template"}

    def likelihood(self, name: str, hypothesis: str) -> Settings:
        return {"template": self.rows[name]["template"], "priors": self._priors(hypothesis)}

    def search(self, name: str, hypothesis: str) -> Settings:
        searches = self.config["sampler"]["searches"]
        return self.likelihood(name, hypothesis) | {
            "seed": self._seed(name, hypothesis),
            "searches": searches,
        }

    def analysis(self, name: str, hypothesis: str) -> Settings:
        options = {key: self.config["sampler"][key] for key in ("live_points", "dynamic", "retries")}
        return self.likelihood(name, hypothesis) | {
            "sampler": options | {"seed": self._seed(name, hypothesis)}
        }

    def protocol(self, name: str, hypothesis: str, run: int) -> Settings:
        options = {key: self.config["as_published"][key] for key in ("live_points", "max_calls")}
        labels = {"injection": name, "hypothesis": hypothesis, "run": run}
        return (
            self.likelihood(name, hypothesis) | options | labels | {"seed": self._seed(name, hypothesis, run)}
        )

    @property
    def example(self) -> Settings:
        """The config's own source at SNR 50, for the figures that need no analysis."""
        row = self._row({"id": "example", "waveform": self.config["template"], "snr": 50.0})
        return row | {"priors": self._priors("kerr"), "eps2": self.config["priors"]["eps2"]}

    def _pairs(self) -> dict[str, Settings]:
        """Signal and template models to compare: each pair for Kerr and with the bump, then bump against Kerr."""
        models, bump, template = (
            *(self.config["overlaps"][key] for key in ("models", "eps2")),
            self.config["template"],
        )
        cases = [(*pair, eps2, eps2) for eps2 in (0.0, bump) for pair in itertools.combinations(models, 2)]
        cases += [(model, template, bump, 0.0) for model in dict.fromkeys([models[0], template])]
        pairs, label = {}, {0.0: "kerr"}
        for signal, model, eps2, model_eps2 in cases:
            row = self._row({"id": "pair", "waveform": signal, "template": model, "eps2": eps2, "snr": 50.0})
            name = f"{signal}.{label.get(eps2, 'bumpy')}.{model}.{label.get(model_eps2, 'bumpy')}"
            extra = {"noise_seed": None, "template_eps2": model_eps2, "seed": self._seed(name)}
            pairs[name] = row | extra | {"priors": self._priors("kerr")}
        return pairs

    def _families(self) -> dict[str, list[str]]:
        """Up to four rows that differ in SNR alone, named after the first."""
        alike = defaultdict(list)
        for name, row in self.sheet.items():
            alike[json.dumps(row | {"id": None, "snr": None})].append(name)
        return {names[i]: names[i : i + 4] for names in alike.values() for i in range(0, len(names), 4)}

    def _priors(self, hypothesis: str) -> Settings:
        return {
            name: bounds
            for name, bounds in self.config["priors"].items()
            if hypothesis == "bumpy" or name != "eps2"
        }

    def _seed(self, *labels: Any) -> int:
        """A job's seed depends on the job alone, not on which others run or in what order."""
        return zlib.crc32(json.dumps([self.config["sampler"]["seed"], *labels]).encode())

    def _row(self, cells: Settings) -> Settings:
        config = self.config
        source = Source(**config["source"] | {name: cells[name] for name in PARAMETERS if name in cells})
        if "snr" in cells and "distance" in cells:
            raise InputError("snr and distance are both given; the one sets the other")
        require_stable(source)
        template = cells.get("template", config["template"])
        Template(template, source, Priors(config["priors"]), config["data"]["duration"], None).check()
        return config["data"] | {
            "id": cells["id"],
            "waveform": cells["waveform"],
            "source": asdict(source),
            "snr": cells.get("snr"),
            "detector": config["detector"],
            "noise_seed": cells.get("noise_seed", config["data"]["noise_seed"]),
            "basis": "ecliptic",
            "template": template,
        }

    def _check_config(self) -> None:
        config, data = self.config, self.config["data"]
        with self._blaming("source"):
            require_stable(Source(**config["source"]))
        with self._blaming("detector"):
            detector(**config["detector"])
        with self._blaming("data"):
            names = data["channels"]
            data["channels"] = "".join(
                channel_names(names.replace(",", "").replace(" ", "") if isinstance(names, str) else names)
            )
            require_independent(tuple(data["channels"]))
            check_sampling(data["duration"] / sampling_step(data["dt"]), data["dt"])
        with self._blaming("priors"):
            # null takes away a prior that the default config has.
            named = {schema.spelling(name, PARAMETERS): bounds for name, bounds in config["priors"].items()}
            config["priors"] = {name: bounds for name, bounds in named.items() if bounds is not None}
            if "eps2" not in config["priors"] or len(config["priors"]) < 2:
                raise InputError("a Bayes factor needs priors on eps2 and on at least one other parameter")
            self._row({"id": "", "waveform": config["template"]})

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._origin([key])}: {key}: {error}") from None

    def _origin(self, keys: list[Any]) -> str:
        """The file that sets this key; of several, the one given on the command line."""
        for file in sorted(
            self._files, key=lambda file: file.resolve() == Path("config/config.yaml").resolve()
        ):
            part = yaml.safe_load(file.read_text(encoding="utf-8-sig"))
            for key in (key for key in keys if isinstance(key, str)):
                part = part.get(schema.spelling(key, part), ...) if isinstance(part, dict) else ...
            if part is not ...:
                return str(file)
        return "config"
