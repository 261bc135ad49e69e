"""Every rule's script: call the function of `emrilab.study` that the rule's `job` parameter names."""

import sys
from importlib import import_module, util

spec = util.spec_from_file_location("emrilab", snakemake.config["package"])
sys.modules["emrilab"] = util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["emrilab"])

job = snakemake.params.job
run = import_module("emrilab.study.jobs").run
run(job, snakemake.input, snakemake.output, snakemake.log[0], snakemake.config["deviations"])
