"""The config, checked as a whole, and the rows of settings that follow from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from emrilab.columns import require_file
from emrilab.constants import YEAR
from emrilab.data.series import check_sampling, require_independent, sampling_step
from emrilab.detectors.constellation import ORBITS
from emrilab.detectors.instrument import Detector, channel_names
from emrilab.detectors.noise import GALAXY_YEARS
from emrilab.detectors.readers import configured
from emrilab.detectors.tabulated import TabulatedDetector
from emrilab.likelihood.template import Template
from emrilab.orbits.deviations import load_deviations
from emrilab.orbits.geodesics import require_stable
from emrilab.priors import Priors
from emrilab.source import Source, parameter_names
from emrilab.study import schema
from emrilab.study.jobs import Settings
from emrilab.validation import InputError


def priors_of(specifications: Settings) -> Priors:
    """From a config's priors, in which null takes away one that the default config has."""
    named = {schema.spelling(name, parameter_names()): prior for name, prior in specifications.items()}
    return Priors({name: prior for name, prior in named.items() if prior is not None})


class Config:
    """`values` is the merged config, made regular. `files` are where it came from, for messages.

    Unless something is `sampled`, the priors need not suit the source.
    """

    def __init__(
        self, values: Settings, files: Sequence[str | Path], schemas: Path, sampled: bool = True
    ) -> None:
        self._files = [Path(file) for file in files]
        self._sampled = sampled
        self._checked: set[tuple[Source, str, str]] = set()
        self._detectors: dict[str, Detector] = {}
        config_schema = schema.load(schemas / "config.schema.yaml")
        self.row_schema = schema.load(schemas / "injections.schema.yaml")
        with self.blaming("deviations"):
            self._plugin = self._plug_in(
                {schema.spelling(key, ["deviations"]): part for key, part in values.items()}
            )
        parameters = {name: {"type": "number"} for name in parameter_names()}
        config_schema["properties"]["source"]["properties"] = parameters
        self.row_schema["properties"] |= parameters
        try:
            self.values = config = schema.conform(values, config_schema)
        except schema.SchemaError as error:
            raise InputError(f"{self._origin(error.keys)}: {error}") from None

        with self.blaming("source"):
            require_stable(Source.of(config["source"]))
        with self.blaming("detector"):
            config["detector"]["orbit"] = schema.spelling(config["detector"]["orbit"], ORBITS)
            self.detector({})
        with self.blaming("data"):
            self._sampling({})
        with self.blaming("priors"):
            self.priors = priors_of(config["priors"])
            config["priors"] = self.priors.specifications
            self.row({"id": "", "waveform": config["template"]})

    def _plug_in(self, values: Settings) -> str | None:
        """Run the user's file of deviations, if there is one, and give its hash."""
        if not isinstance(path := values.get("deviations"), str) or path.lower() in ("none", "null"):
            return None
        require_file(Path(path))
        load_deviations(path)
        for name in sorted(self.row_schema["properties"].keys() & parameter_names()):
            raise InputError(f"{path}: a deviation cannot be called {name}, which is a column of the sheet")
        return sha256(Path(path).read_bytes()).hexdigest()[:12]

    def detector(self, cells: Settings) -> Detector:
        """The detector of a row with these cells."""
        options = self._detector_options(cells)
        if str(options) not in self._detectors:
            self._detectors[str(options)] = configured(**options)
        return self._detectors[str(options)]

    def _detector_options(self, cells: Settings) -> Settings:
        own = self.values["detector"]
        options = own | {
            "name": cells.get("detector", own["name"]),
            "galaxy": cells.get("galaxy", own["galaxy"]),
        }
        years = float(np.clip(cells.get("duration", self.values["data"]["duration"]) / YEAR, *GALAXY_YEARS))
        return {"years": years} | options if options["galaxy"] else options

    def row(self, cells: Settings, priors: Priors | None = None) -> Settings:
        """All the settings of one injection, from the cells that a sheet or a grid gives for it."""
        config, priors = self.values, priors or self.priors
        source = Source.of(
            config["source"] | {name: cells[name] for name in parameter_names() if name in cells}
        )
        require_stable(source)
        if "snr" in cells and "distance" in cells:
            raise InputError("snr and distance are both given; the one sets the other")
        if ("waveform" in cells) == ("data" in cells):
            raise InputError("give either a waveform to simulate or a data file to read")
        detector, sampling = self.detector(cells), self._sampling(cells)
        template = cells.get("template", config["template"])
        if self._sampled and (case := (source, template, str(priors.bounds))) not in self._checked:
            self._checked.add(case)
            Template(template, source, priors, sampling["duration"], None).check()

        if "data" in cells:
            for key in {"snr", "noise_seed", "duration"} & cells.keys():
                raise InputError(f"{key} applies to a simulation, not to a data file")
            require_file(Path(cells["data"]))
            sampling = {"channels": sampling["channels"], "dt": cells.get("dt"), "group": cells.get("group")}
            # Not a rule's input, where braces in its name would be wildcards. This reruns the row if it changes.
            status = Path(cells["data"]).stat()
            sampling["stamp"] = [status.st_size, status.st_mtime_ns]
        else:
            detector.constellation.lead(
                0, 0, np.array([0, sampling["duration"]])
            )  # an orbit file must cover it
        return sampling | {
            "id": cells["id"],
            "waveform": cells.get("waveform", "data"),
            "data": cells.get("data"),
            "source": source.values,
            "snr": cells.get("snr"),
            "detector": self._detector_options(cells),
            "plugin": self._plugin,
            "files": detector.settings
            if isinstance(detector, TabulatedDetector)
            else None,  # holds their hashes
            "basis": "ecliptic",
            "template": template,
        }

    def _sampling(self, cells: Settings) -> Settings:
        data = {key: cells.get(key, value) for key, value in self.values["data"].items()}
        names = data["channels"]
        names = channel_names(names.replace(",", "").replace(" ", "") if isinstance(names, str) else names)
        require_independent(names)
        check_sampling(data["duration"] / sampling_step(data["dt"]), data["dt"])
        return data | {"channels": "".join(names)}

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Name this key, and the file that sets it, in any error from the block."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._origin([key])}: {key}: {error}") from None

    def _origin(self, keys: list[Any]) -> str:
        """The file that sets this key; of several, the one given on the command line."""
        for file in sorted(self._files, key=lambda file: file.parts[-2:] == ("config", "config.yaml")):
            part: Any = schema.load(file)
            for key in (key for key in keys if isinstance(key, str)):
                part = part.get(schema.spelling(key, part), ...) if isinstance(part, dict) else ...
            if part is not ...:
                return str(file)
        return "config"
