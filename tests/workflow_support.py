"""Run Snakemake as a user would, in a copy of the repository."""

import shutil
import subprocess
import sys

from support import ROOT

SMOKE = [sys.executable, "-m", "snakemake", "--configfile", "config/smoke.yaml", "--nocolor"]


def snakemake(folder, *arguments, succeeds=True):
    cores = [] if "--profile" in arguments else ["--cores", "2"]
    run = subprocess.run(
        [*SMOKE, *arguments, *cores], cwd=folder, capture_output=True, text=True, timeout=900
    )
    assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
    return run.stdout + run.stderr


def copy(folder):
    for name in "src", "workflow", "config", "envs", "profiles", "slurm", "cluster":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder
