"""Where the workflow is, in a checkout or in an installed wheel, and how a study of one's own begins."""

import shutil
from pathlib import Path

from emrilab.validation import InputError

_PACKAGE = Path(__file__).parents[1]
WORKFLOW = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]

_SNAKEFILE = """\
# The rules come with the installed emrilab, so an upgrade brings its own. Add yours below.
from emrilab.study.project import WORKFLOW


include: WORKFLOW / "Snakefile"


rule study:
    default_target: True
    input:
        rules.all.input,
"""


def initialise(folder: Path) -> None:
    """Start a study: a config to edit, the profiles, and a Snakefile. Nothing is overwritten."""
    copies = {"config": "config", "profiles": "profiles"}
    copies |= {name: f"workflow/profiles/{name}" for name in ("slurm", "cluster")}
    for name in *copies, "Snakefile":
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already; start a study in an empty folder")
    for name, origin in copies.items():
        shutil.copytree(WORKFLOW / origin, folder / name, copy_function=shutil.copyfile)
    (folder / "Snakefile").write_text(_SNAKEFILE, encoding="utf-8")
