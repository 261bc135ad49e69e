# The study of Ali et al.: results/mldc/data/ -> candidates/ and chains/, and mixture.h5 -> stretches/,
# then tables/mldc_* and figures/mldc_*. The targets mldc_detection and mldc_pp are not run by default.
from emrilab.study.mldc.settings import MockStudy

try:
    mldc = MockStudy(study.config["mldc"], WORKFLOW / "workflow/schemas")
except emrilab.InputError as error:
    raise WorkflowError(str(error)) from None

ALI_POSTERIORS = "config/published/ali_posteriors.csv"
ALI_OVERLAPS = "config/published/ali_overlaps.csv"
MLDC_CHAINS = expand("results/mldc/chains/{run}.h5", run=mldc.chains)
MLDC_STRETCHES = expand("results/mldc/stretches/{index}.h5", index=range(mldc.config["mixture"]["stretches"]))


rule mldc_inject:
    output:
        data="results/mldc/data/{source}.h5",
        noise="results/mldc/noise/{source}.h5",
    log:
        "logs/mldc/inject/{source}.log",
    benchmark:
        "logs/mldc/inject/{source}.tsv"
    wildcard_constraints:
        source="|".join(map(re.escape, mldc.sources)),
    conda:
        ENV
    resources:
        **needs("mldc_inject", lambda _: 0),
    params:
        job=lambda w: job("mldc.stages.inject", mldc.injection(w.source), also=["mldc.scoring"]),
    script:
        SCRIPT


rule mldc_search:
    input:
        data="results/mldc/data/{source}.h5",
    output:
        "results/mldc/candidates/{source}.h5",
    log:
        "logs/mldc/search/{source}.log",
    benchmark:
        "logs/mldc/search/{source}.tsv"
    wildcard_constraints:
        source="|".join(map(re.escape, mldc.config["searches"])),
    conda:
        ENV
    resources:
        **needs("mldc_search", lambda _: 0),
    params:
        job=lambda w: job("mldc.stages.search", mldc.search(w.source), also=["mldc.scoring"]),
    script:
        SCRIPT


rule mldc_chain:
    input:
        data=lambda w: f"results/mldc/data/{mldc.chains[w.run]['id']}.h5",
        noise=lambda w: f"results/mldc/noise/{mldc.chains[w.run]['id']}.h5",
    output:
        "results/mldc/chains/{run}.h5",
    log:
        "logs/mldc/chain/{run}.log",
    benchmark:
        "logs/mldc/chain/{run}.tsv"
    wildcard_constraints:
        run="|".join(map(re.escape, mldc.chains)),
    conda:
        ENV
    resources:
        **needs("mldc_chain", lambda _: 0),
    params:
        job=lambda w: job("mldc.stages.chain", mldc.chains[w.run]),
    script:
        SCRIPT


rule mldc_mixture:
    output:
        "results/mldc/mixture.h5",
    log:
        "logs/mldc/mixture.log",
    benchmark:
        "logs/mldc/mixture.tsv"
    conda:
        ENV
    resources:
        **needs("mldc_mixture", lambda _: mldc.mixture["duration"] / 15),
    params:
        job=job("mldc.stages.mix", mldc.mixture, also=["mldc.scoring"]),
    script:
        SCRIPT


rule mldc_stretch:
    input:
        data="results/mldc/mixture.h5",
    output:
        "results/mldc/stretches/{index}.h5",
    log:
        "logs/mldc/stretch/{index}.log",
    benchmark:
        "logs/mldc/stretch/{index}.tsv"
    wildcard_constraints:
        index=r"\d+",
    conda:
        ENV
    resources:
        **needs("mldc_stretch", lambda _: mldc.mixture["duration"] / 15),
    params:
        job=lambda w: job("mldc.stages.stretch", mldc.stretch(int(w.index))),
    script:
        SCRIPT


rule mldc_searches:
    input:
        data=expand("results/mldc/data/{source}.h5", source=mldc.config["searches"]),
        candidates=expand("results/mldc/candidates/{source}.h5", source=mldc.config["searches"]),
    output:
        shown("results/tables/mldc_searches.csv"),
    log:
        "logs/mldc/searches.log",
    benchmark:
        "logs/mldc/searches.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job(
            "mldc.results.searches",
            {"rows": [mldc.injection(name) for name in mldc.config["searches"]]},
            also=["mldc.scoring", "mldc.stages", "tables"],
        ),
    script:
        SCRIPT


rule mldc_posteriors:
    input:
        chains=MLDC_CHAINS,
        published=ALI_POSTERIORS,
    output:
        posteriors=shown("results/tables/mldc_posteriors.csv"),
        runs=shown("results/tables/mldc_runs.csv"),
    log:
        "logs/mldc/posteriors.log",
    benchmark:
        "logs/mldc/posteriors.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.results.posteriors", {"sources": mldc.sources}, also=["tables"]),
    script:
        SCRIPT


rule mldc_stretches:
    input:
        stretches=MLDC_STRETCHES,
        posteriors=ALI_POSTERIORS,
        overlaps=ALI_OVERLAPS,
    output:
        stretches=shown("results/tables/mldc_stretches.csv"),
        parameters=shown("results/tables/mldc_stretch_parameters.csv"),
    log:
        "logs/mldc/stretches.log",
    benchmark:
        "logs/mldc/stretches.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.results.stretches", mldc.mixture, also=["mldc.scoring", "mldc.stages", "tables"]),
    script:
        SCRIPT


rule mldc_approximation:
    input:
        published=ALI_OVERLAPS,
    output:
        amplitudes=shown("results/tables/mldc_amplitudes.csv"),
        overlaps=shown("results/tables/mldc_overlaps.csv"),
    log:
        "logs/mldc/approximation.log",
    benchmark:
        "logs/mldc/approximation.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job(
            "mldc.approximation.compare",
            {"rows": list(mldc.sources.values()), "duration": mldc.config["duration"]},
            also=["mldc.scoring", "mldc.results", "tables"],
        ),
    script:
        SCRIPT


rule mldc_claims:
    input:
        searches="results/tables/mldc_searches.csv",
        stretches="results/tables/mldc_stretches.csv",
        amplitudes="results/tables/mldc_amplitudes.csv",
        overlaps="results/tables/mldc_overlaps.csv",
    output:
        "results/claims/ali.csv",
    log:
        "logs/mldc/claims.log",
    benchmark:
        "logs/mldc/claims.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.verdicts.judge", {}, also=["claims", "tables"]),
    script:
        SCRIPT


rule mldc_posterior_figures:
    input:
        lambda w: [path for path, run in zip(MLDC_CHAINS, mldc.chains.values()) if run["id"] == w.source],
    output:
        traces=shown("results/figures/mldc_traces/{source}.png"),
        marginals=shown("results/figures/mldc_marginals/{source}.png"),
    log:
        "logs/mldc/posterior_figures/{source}.log",
    benchmark:
        "logs/mldc/posterior_figures/{source}.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=lambda w: job("mldc.figures.posteriors", mldc.sources[w.source], also=["mldc.results", "style"]),
    script:
        SCRIPT


rule mldc_sky:
    input:
        stretches=MLDC_STRETCHES,
        table="results/tables/mldc_stretches.csv",
    output:
        shown("results/figures/mldc_sky.png"),
    log:
        "logs/mldc/sky.log",
    benchmark:
        "logs/mldc/sky.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.figures.sky", mldc.mixture, also=["style"]),
    script:
        SCRIPT


rule mldc_amplitude_figure:
    input:
        "results/tables/mldc_amplitudes.csv",
    output:
        shown("results/figures/mldc_amplitudes.png"),
    log:
        "logs/mldc/amplitude_figure.log",
    benchmark:
        "logs/mldc/amplitude_figure.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.figures.amplitudes", {}, also=["mldc.approximation", "style"]),
    script:
        SCRIPT


rule mldc_trials:
    output:
        "results/mldc/trials/{batch}.csv",
    log:
        "logs/mldc/trials/{batch}.log",
    benchmark:
        "logs/mldc/trials/{batch}.tsv"
    wildcard_constraints:
        batch="|".join(map(re.escape, mldc.batches)),
    conda:
        ENV
    resources:
        **needs("mldc_trials", lambda _: 0),
    params:
        job=lambda w: job("mldc.campaigns.batch", mldc.batches[w.batch], also=["mldc.scoring", "tables"]),
    script:
        SCRIPT


rule mldc_detection:
    input:
        expand(
            "results/mldc/trials/{batch}.csv", batch=mldc.campaign("calibration", "fresh_noise", "recovery")
        ),
    output:
        summary=shown("results/tables/mldc_detection.csv"),
        trials=shown("results/tables/mldc_detection_trials.csv"),
    log:
        "logs/mldc/detection.log",
    benchmark:
        "logs/mldc/detection.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.campaigns.detection", {}, also=["mldc.scoring", "tables"]),
    script:
        SCRIPT


rule mldc_pp:
    input:
        expand("results/mldc/trials/{batch}.csv", batch=mldc.campaign("pp")),
    output:
        summary=shown("results/tables/mldc_pp.csv"),
        trials=shown("results/tables/mldc_pp_trials.csv"),
    log:
        "logs/mldc/pp.log",
    benchmark:
        "logs/mldc/pp.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("mldc.campaigns.pp", {}, also=["tables"]),
    script:
        SCRIPT


MLDC_OUTPUTS = [
    *rules.mldc_searches.output,
    *rules.mldc_posteriors.output,
    *rules.mldc_stretches.output,
    *rules.mldc_approximation.output,
    *expand(rules.mldc_posterior_figures.output, source=mldc.config["posteriors"]),
    *rules.mldc_sky.output,
    *rules.mldc_amplitude_figure.output,
]


rule mldc:
    input:
        MLDC_OUTPUTS,
        rules.mldc_claims.output,
