"""Every rule's script: call the function of `emrilab.study` that the rule's `job` parameter names."""

import sys

job = snakemake.params.job
sys.path.insert(0, snakemake.scriptdir + "/../../src")

from emrilab.study.jobs import run  # noqa: E402

run(job["function"], job["settings"], snakemake.input, snakemake.output, snakemake.log[0])
