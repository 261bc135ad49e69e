"""The study's rows, checked before any job starts, and each job's share of the settings."""

import itertools
import json
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emrilab.inference.hypotheses import hypotheses, tested_deviation
from emrilab.priors import Priors
from emrilab.source import Source
from emrilab.study import schema
from emrilab.study.config import Config
from emrilab.study.jobs import Settings
from emrilab.study.sheet import MAX_ROWS, read_sheet
from emrilab.validation import InputError

_SUITE_BASIS = "+suite-basis"  # no id in a sheet can hold a plus sign


class Study:
    """`sheet` holds the user's rows by id, and `rows` also those that other targets add.

    A row with "priors" and "tested" of its own is analysed with those.
    """

    def __init__(self, config: Settings, files: Sequence[str | Path], schemas: Path) -> None:
        self.checked = Config(config, files, schemas)
        self.config = self.checked.values
        with self.checked.blaming("priors"):
            self.tested = tested_deviation(self.config["priors"], self.config.get("tested"))
        if isinstance(injections := self.config["injections"], str):
            lines = read_sheet(Path(injections), self.checked.row_schema)
            self.sheet = self._rows(
                {f"line {line}": cells for line, cells in lines.items()}, f"{injections}, "
            )
        else:
            with self.checked.blaming("injections"):
                self.sheet = self.grid(injections)

        kerr = {
            name: row
            for name, row in self.sheet.items()
            if Source.of(row["source"]).is_kerr and not row["data"]
        }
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

    def grid(self, lists: Settings, priors: Priors | None = None) -> dict[str, Settings]:
        """The rows, by id, of every combination of these lists."""
        return self._rows(_grid(lists, self.checked.row_schema), "", priors)

    def injection(self, name: str) -> Settings:
        return {
            key: value
            for key, value in self.rows[name].items()
            if key not in ("template", "priors", "tested")
        }

    def samples(self, name: str) -> int:
        """About how many numbers a row's data hold."""
        row: Settings = self.rows[name]
        if row["data"]:
            return Path(row["data"]).stat().st_size // 8
        return int(row["duration"] / row["dt"]) * len(row["channels"])

    def likelihood(self, name: str, hypothesis: str) -> Settings:
        return {"template": self.rows[name]["template"], "priors": self._priors(hypothesis, self.rows[name])}

    def search(self, name: str, hypothesis: str) -> Settings:
        searches = self.config["sampler"]["searches"]
        return self.likelihood(name, hypothesis) | {
            "seed": self.seed(name, hypothesis),
            "searches": searches,
        }

    def analysis(self, name: str, hypothesis: str) -> Settings:
        options = {key: self.config["sampler"][key] for key in ("live_points", "dynamic", "retries")}
        return self.likelihood(name, hypothesis) | {
            "sampler": options | {"seed": self.seed(name, hypothesis)}
        }

    def protocol(self, name: str, hypothesis: str, run: int) -> Settings:
        options = {key: self.config["as_published"][key] for key in ("live_points", "max_calls")}
        labels = {"injection": name, "hypothesis": hypothesis, "run": run}
        return (
            self.likelihood(name, hypothesis) | options | labels | {"seed": self.seed(name, hypothesis, run)}
        )

    @property
    def example(self) -> Settings:
        """The config's own source at SNR 50, for the figures that need no analysis."""
        row = self.checked.row({"id": "example", "waveform": self.config["template"], "snr": 50.0})
        return row | {
            "priors": self._priors("bumpy"),
            "tested": self.tested,
            "largest": max(self.checked.priors.bounds[self.tested][::-1], key=abs),
        }

    def _pairs(self) -> dict[str, Settings]:
        """Signal and template models to compare: each pair for Kerr and with the bump, then bump against Kerr."""
        models, bump, template = (
            *(self.config["overlaps"][key] for key in ("models", "eps2")),
            self.config["template"],
        )
        cases = [(*pair, eps2, eps2) for eps2 in (0.0, bump) for pair in itertools.combinations(models, 2)]
        cases += [(model, template, bump, 0.0) for model in dict.fromkeys([*models[:1], template])]
        pairs, label = {}, {0.0: "kerr"}
        for signal, model, eps2, model_eps2 in cases:
            row = self.checked.row(
                {"id": "pair", "waveform": signal, "template": model, "eps2": eps2, "snr": 50.0}
            )
            name = f"{signal}.{label.get(eps2, 'bumpy')}.{model}.{label.get(model_eps2, 'bumpy')}"
            extra = {"noise_seed": None, "template_eps2": model_eps2, "seed": self.seed(name)}
            pairs[name] = row | extra | {"priors": self._priors("kerr")}
        return pairs

    def _families(self) -> dict[str, list[str]]:
        """Up to four rows that differ in SNR alone, named after the first."""
        return {names[i]: names[i : i + 4] for names in self.alike("snr") for i in range(0, len(names), 4)}

    def alike(self, *keys: str) -> list[list[str]]:
        """The sheet's ids, in groups whose rows differ in these keys alone."""
        groups = defaultdict(list)
        for name, row in self.sheet.items():
            groups[json.dumps(row | dict.fromkeys(("id", *keys)))].append(name)
        return list(groups.values())

    def _priors(self, hypothesis: str, row: Settings | None = None) -> Settings:
        own = {"priors": self.config["priors"], "tested": self.tested} | (row or {})
        return hypotheses(own["priors"], own["tested"])[hypothesis]

    def seed(self, *labels: Any) -> int:
        """A job's seed depends on the job alone, not on which others run or in what order."""
        return zlib.crc32(json.dumps([self.config["sampler"]["seed"], *labels]).encode())

    def _rows(
        self, places: dict[str, Settings], file: str, priors: Priors | None = None
    ) -> dict[str, Settings]:
        rows: dict[str, Settings] = {}
        seen: dict[str, str] = {}
        for place, cells in places.items():
            # Ids name files, and some file systems ignore letter case.
            if (earlier := seen.setdefault(cells["id"].lower(), place)) != place:
                raise InputError(f"{file}{place}: duplicate id {cells['id']}, first used on {earlier}")
            try:
                rows[cells["id"]] = self.checked.row(cells, priors)
            except InputError as error:
                raise InputError(f"{file}{place} (id {cells['id']}): {error}") from None
        return rows


def _grid(lists: Settings, row_schema: Settings) -> dict[str, Settings]:
    """A row for each combination of the lists. An id spells out all its values, so it outlasts a longer list."""
    axes = {}
    for key, values in lists.items():
        cells = [
            schema.conform({"id": "x", key: v}, row_schema)
            for v in (values if isinstance(values, list) else [values])
        ]
        name = schema.spelling(key, row_schema["properties"])
        axes[name] = [cell[name] for cell in cells]
    if "id" in axes or not 0 < math.prod(map(len, axes.values())) <= MAX_ROWS:
        raise InputError(f"a grid makes its own ids, and needs 1 to {MAX_ROWS} combinations")
    rows = {}
    for number, values in enumerate(itertools.product(*axes.values()), 1):
        row = dict(zip(axes, values, strict=True))
        words = (
            v if isinstance(v, str) else f"{key}_{'none' if v is None else format(v, '.10g')}"
            for key, v in row.items()
        )
        name = re.sub(r"[^A-Za-z0-9._-]+", "_", "-".join(words).replace("+", "")).lstrip("._-")
        rows[f"row {number}"] = row | {
            "id": name if len(name) <= 64 else f"{name[:55]}-{zlib.crc32(name.encode()):08x}"
        }
    return rows
