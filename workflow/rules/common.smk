import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

# The checkout's own package, so that the code that is hashed is the code that runs.
sys.path.insert(0, str(Path(workflow.basedir, "src")))

from emrilab import InputError
from emrilab.study.jobs import job
from emrilab.study.settings import HYPOTHESES, Study

try:
    study = Study(config, workflow.configfiles, Path(workflow.basedir, "workflow/schemas"))
except InputError as error:
    raise WorkflowError(str(error)) from None

ENV = "../../envs/emrilab.yaml"
SCRIPT = "../scripts/job.py"
COMPARISONS = expand("results/comparisons/{injection}.h5", injection=study.sheet)


wildcard_constraints:
    injection="|".join(map(re.escape, study.rows)),
    hypothesis="|".join(HYPOTHESES),
