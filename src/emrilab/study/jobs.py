"""What a rule asks for, and how its script does it.

A job is a function(settings, inputs, outputs) in this package. Inputs and outputs are the rule's
own, as Snakemake hands them over: paths by position or by name.
"""

import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from emrilab.orbits.deviations import load_deviations
from emrilab.provenance import code_hash
from emrilab.validation import InputError

Settings = dict[str, Any]
Paths = Any


def job(function: str, settings: Settings, layer: str = "inference", also: Sequence[str] = ()) -> Settings:
    """A rule's parameter. Snakemake reruns the rule when it changes, so it holds a hash of the code.

    That code is the function's module, the modules of this package named in `also`, and the
    package's layers up to `layer`.
    """
    modules = (name.replace(".", "/") for name in (function.rpartition(".")[0], *also))
    return {"function": function, "settings": settings, "code": code_hash(layer, *modules)}


def run(job: Settings, inputs: Paths, outputs: Paths, log: str, deviations: str | None) -> None:
    """Do a job, with the user's file of deviations plugged in."""
    function, settings = job["function"], job["settings"]
    module, _, name = function.rpartition(".")
    with (
        Path(log).open("w", encoding="utf-8", buffering=1) as file,
        redirect_stdout(file),
        redirect_stderr(file),
    ):
        print(function, settings)
        try:
            if deviations:
                load_deviations(deviations)
            getattr(import_module(f"emrilab.study.{module}"), name)(settings, inputs, outputs)
        except Exception as error:
            print(f"Error: {error}" if isinstance(error, InputError) else traceback.format_exc())
            sys.exit(1)
