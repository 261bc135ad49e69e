"""The rows and jobs of the targets that go beyond the papers."""

import itertools
from collections.abc import Callable
from typing import Any

from emrilab.inference.hypotheses import hypotheses
from emrilab.priors import Priors
from emrilab.source import DEVIATIONS, PARAMETERS, parameter_names
from emrilab.study import schema
from emrilab.study.config import priors_of
from emrilab.study.jobs import Settings
from emrilab.study.settings import Study
from emrilab.validation import InputError, choice

DRAWS_A_JOB = 500
PP_A_JOB = 10


class Beyond:
    """`rows` holds each target's own injections, by id. Those that the usual rules analyse join the study's.

    A target whose settings do not suit the study is an error only for someone who asks for it.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.config = study, study.config
        self.rows: dict[str, dict[str, Settings]] = {}
        self._errors: dict[str, InputError] = {}
        makers: dict[str, Callable[[], dict[str, Settings]]] = {
            "ensembles": self._ensembles,
            "pp": self._pp,
            "forecasts": self._maps,
            "all_parameters": self._all_parameters,
            "galaxy": lambda: study.grid(self.config["galaxy"]["injections"]),
            "environment": self._environment,
        }
        for target, make in makers.items():
            try:
                with study.checked.blaming(target):
                    self.rows[target] = make()
            except InputError as error:
                self.rows[target], self._errors[target] = {}, error
        for target in "all_parameters", "galaxy", "environment":
            named = {f"{target}+{name}": row for name, row in self.rows[target].items()}
            self.rows[target] = {name: row | {"id": name} for name, row in named.items()}
            study.rows |= self.rows[target]

    def check(self, target: str) -> None:
        if target in self._errors:
            raise self._errors[target]

    def ensemble(self, name: str, **labels: Any) -> Settings:
        """The settings of an ensemble's jobs. They leave out what would only make these rerun for nothing."""
        row = self.rows["ensembles"][name]
        return {"row": row, "seed": self.config["ensembles"]["seed"]} | self._analysis | labels

    @property
    def draws(self) -> list[str]:
        """The ranges of draws that make one job each."""
        total = self.config["ensembles"]["draws"]
        return [f"{start}-{min(start + DRAWS_A_JOB, total)}" for start in range(0, total, DRAWS_A_JOB)]

    def blind(self, name: str, index: int) -> Settings:
        own = self.config["ensembles"]
        todo = {"weak": index < min(own["blind_draws"], own["draws"]), "check": index < own["checks"]}
        return self.ensemble(name, index=index, draws=own["draws"], sampler=self.sampler, **todo)

    def full(self, name: str, hypothesis: str = "bumpy") -> Settings:
        own = {"template": self.study.rows[name]["template"], "searched": list(self.config["priors"])}
        priors = hypotheses(self._full_priors.specifications, self.study.tested)[hypothesis]
        return own | {
            "priors": priors,
            "sampler": self.sampler | {"seed": self.study.seed(name, hypothesis, "full")},
        }

    def forecast(self, name: str) -> Settings:
        return {"row": self.study.rows[name]} | self._analysis

    @property
    def sampler(self) -> Settings:
        return {key: self.config["sampler"][key] for key in ("live_points", "dynamic", "retries")}

    @property
    def _analysis(self) -> Settings:
        return {"priors": self.config["priors"], "tested": self.study.tested}

    @property
    def _full_priors(self) -> Priors:
        return priors_of(self.config["priors"] | self.config["all_parameters"]["priors"])

    def _ensembles(self) -> dict[str, Settings]:
        """A row for the simulated injections that differ only in SNR and noise, with the SNRs of them all."""
        if "distance" in self.config["priors"]:
            raise InputError("an ensemble scales the distance to each SNR, so it cannot have a prior")
        rows = {}
        for names in self.study.alike("snr", "noise_seed"):
            first = self.study.sheet[names[0]]
            if not first["data"]:
                grid = {name: self.study.sheet[name]["snr"] for name in names}
                own = {
                    "snr": None,
                    "noise_seed": None,
                    "grid": grid,
                    "sweep": self.config["ensembles"]["snrs"],
                }
                rows[names[0]] = first | own
        if not rows:
            raise InputError("no injection is simulated, and an ensemble needs the signal without its noise")
        return rows

    def _pp(self) -> dict[str, Settings]:
        own, row = (
            self.config["pp"],
            self.study.checked.row({"id": "pp", "waveform": self.config["template"]}),
        )
        low, high = own["distance"]
        drawn = Priors({"distance": f"log-uniform({low}, {high})"} | self.config["priors"]).specifications
        seeds = [self.study.seed("pp", i) for i in range(own["injections"])]
        common = {"row": row, "drawn": drawn, "priors": self.config["priors"], "sampler": self.sampler}
        return {str(i): common | {"seeds": seeds[i : i + PP_A_JOB]} for i in range(0, len(seeds), PP_A_JOB)}

    def _maps(self) -> dict[str, Settings]:
        """A job for each row of each map."""
        own, jobs = self.config["forecasts"], {}
        for number, lists in enumerate(own["maps"], 1):
            axes = [schema.spelling(key, self.study.checked.row_schema["properties"]) for key in lists]
            for axis in axes:
                choice("axis of a map", axis, [*parameter_names(), "duration"])
            # The priors play no part in a forecast, but for the tested one's width.
            tested = Priors({self.study.tested: self.config["priors"][self.study.tested]})
            rows = self.study.grid({"waveform": own["waveform"], "snr": own["snr"]} | lists, tested).values()
            lines = itertools.groupby(rows, lambda row, first=axes[0]: (row | row["source"]).get(first, 0))  # type: ignore[misc]
            for line, (_, cells) in enumerate(lines, 1):
                jobs[f"{number}-{line}"] = {"map": number, "axes": axes, "rows": list(cells)} | self._analysis
        return jobs

    def _all_parameters(self) -> dict[str, Settings]:
        priors, rows = self._full_priors, self.study.grid(self.config["all_parameters"]["injections"])
        for name in sorted(set(PARAMETERS) - {"eps2", *priors.names}):
            raise InputError(f"priors lacks {name}")
        for row, name in itertools.product(
            rows.values(), set(priors.names) - {"distance", *self.config["priors"]}
        ):
            if not priors.bounds[name][0] <= row["source"].get(name, 0) <= priors.bounds[name][1]:
                raise InputError(
                    f"the prior of {name} does not hold the source's value; set priors for your source"
                )
        return rows

    def _environment(self) -> dict[str, Settings]:
        """Each signal twice: tested for the study's deviation, and for the one that it has."""
        own = self.config["environment"]
        rows: dict[str, Settings] = {}
        kerr = hypotheses(self.config["priors"], self.study.tested)["kerr"]
        for name, sizes in own["sizes"].items():
            if sizes is None:
                continue
            if own["priors"].get(choice("deviation", name, set(DEVIATIONS) - {self.study.tested})) is None:
                raise InputError(f"priors lacks {name}")
            right = Priors(kerr | {name: own["priors"][name]})
            lists = {"waveform": self.config["template"], "snr": own["snr"], name: sizes}
            for label, row in self.study.grid(lists, right).items():
                rows |= {label: row, f"{label}+right": row | {"priors": right.specifications, "tested": name}}
        return rows
