"""The key mldc.years of the config, and each job's share of it."""

from dataclasses import asdict, replace
from itertools import product

from emrilab.inference.long_posterior import LONG
from emrilab.study.jobs import Settings
from emrilab.study.mldc.settings import MockStudy, blaming
from emrilab.validation import InputError, choice

NOISE = ("calibration", "fresh_noise")
_BATCH = {"high": 10, "medium": 10, "low": 1}  # trials a job


class YearsStudy:
    """`chains` and `batches` hold those jobs' settings by name."""

    def __init__(self, mock: MockStudy) -> None:
        self.mock, self.config = mock, mock.config["years"]
        c, self.duration = self.config, self.config["duration"]
        for key in ("searches", "posteriors"):
            with blaming(f"mldc: years.{key}"):
                for name in c[key]:
                    choice("source", name, mock.sources)
        with blaming("mldc: years.sampler"):
            plan = asdict(replace(LONG, **c["sampler"]))
        self.challenges = {name: own for name, own in c["challenges"].items() if own is not None}
        for name, own in self.challenges.items():
            if own["snr"][0] > own["snr"][1]:
                raise InputError(f"mldc: years.challenges.{name}.snr: the bounds are reversed")
        self.chains = {
            f"{name}.{run}": mock.search(name, "years", run)
            | {"sampler": plan, "exact_checks": c["exact_checks"]}
            for name, run in product(c["posteriors"], range(mock.config["runs"]))
        }
        cases = [(kind, name, 0, count) for kind in NOISE for name, count in c["efficiency"][kind].items()]
        cases += [
            ("recovery", name, snr, count)
            for name, pairs in c["efficiency"]["recovery"].items()
            for snr, count in pairs
        ]
        self.batches = {
            f"{kind}.{name}.{snr:g}.{first // _BATCH[name]}": {
                "kind": kind,
                "mass_class": name,
                "snr": snr,
                "duration": self.duration,
                "seeds": [
                    mock.seed("years", kind, name, snr, i)
                    for i in range(first, min(first + _BATCH[name], count))
                ],
            }
            for kind, name, snr, count in cases
            for first in range(0, count, _BATCH[name])
        }

    def injection(self, name: str) -> Settings:
        return self.mock.sources[name] | {
            "duration": self.duration,
            "noise_seed": self.mock.seed(name, "years", "noise"),
        }

    def search(self, name: str) -> Settings:
        return self.mock.search(name, "years") | {"most": 1}

    def challenge(self, name: str) -> Settings:
        return self.challenges[name] | {
            "duration": self.duration,
            "seed": self.mock.seed("challenge", name, "key"),
        }

    def entry(self, name: str) -> Settings:
        """All that the search of a challenge is told: neither its key, nor the classes, nor how many."""
        return {"mass_class": None, "most": None, "seed": self.mock.seed("challenge", name, "search")}
