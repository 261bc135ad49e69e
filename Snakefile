# results/injections/{injection}.h5 -> searches/ and evidences/{injection}.{hypothesis}.h5
# -> comparisons/{injection}.h5 -> tables/ and figures/ -> index.html. Logs and benchmarks are in logs/.
from snakemake.utils import min_version

min_version("9.0")


configfile: "config/config.yaml"


report: "workflow/report/study.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/analyses.smk"
include: "workflow/rules/ensembles.smk"
include: "workflow/rules/beyond.smk"


MLDC_OUTPUTS = []
if WITH_MLDC:

    include: "workflow/rules/mldc.smk"
    include: "workflow/rules/years.smk"


include: "workflow/rules/targets.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/as_published.smk"
include: "workflow/rules/page.smk"


rule all:
    default_target: True
    input:
        PAGE,
        TABLES,
        MLDC_OUTPUTS,


rule tables:
    input:
        TABLES,


rule figures:
    input:
        FIGURES,
