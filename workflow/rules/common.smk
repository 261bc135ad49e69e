import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

# In a checkout this is its own package, so that the code that is hashed is the code that runs.
sys.path.insert(0, str(Path(workflow.basedir, "src")))

import emrilab
from emrilab.inference.hypotheses import HYPOTHESES
from emrilab.study.beyond.settings import Beyond
from emrilab.study.captions import described
from emrilab.study.jobs import job
from emrilab.study.project import WORKFLOW
from emrilab.study.resources import needs
from emrilab.study.settings import Study

try:
    study = Study(config, workflow.configfiles, WORKFLOW / "workflow/schemas")
    beyond = Beyond(study)
except emrilab.InputError as error:
    raise WorkflowError(str(error)) from None
config["package"] = emrilab.__file__  # for jobs in a conda environment, where it is not installed
config["deviations"] = study.config["deviations"]

WITH_MLDC = study.config.get("mldc") is not None
ENV = "../../envs/emrilab.yaml"
SCRIPT = "../scripts/job.py"
ID = r"[A-Za-z0-9][A-Za-z0-9._+-]*"
COMPARISONS = expand("results/comparisons/{injection}.h5", injection=study.sheet)


onstart:
    # Under a limit on the rate of jobs, Snakemake 9.27 starts one more endless timer for each finished job, and each
    # reviews all waiting jobs every second. That soon takes a quarter of a core. Its default limit is never reached.
    limit = workflow.scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


wildcard_constraints:
    injection=ID,
    hypothesis="|".join(HYPOTHESES),


def row_size(wildcards):
    return study.samples(wildcards.injection)


def config_size(_):
    return (
        study.config["data"]["duration"] / study.config["data"]["dt"] * len(study.config["data"]["channels"])
    )


def comparisons(target):
    return expand("results/comparisons/{injection}.h5", injection=beyond.rows[target])


def shown(path):
    """An output that goes into `snakemake --report`, with its caption from workflow/report."""
    return report(path, **described(path))
