# Outside the default study: ln B over many draws of noise, and the P-P test. docs/beyond.md explains them.
ENSEMBLE_CODE = ["stages", "tables"]


rule ensemble_plan:
    output:
        "results/ensembles/{injection}.h5",
    log:
        "logs/ensembles/{injection}.log",
    benchmark:
        "logs/ensembles/{injection}.tsv"
    conda:
        ENV
    resources:
        **needs("ensemble_plan", row_size),
    params:
        job=lambda w: job("beyond.ensembles.plan", beyond.ensemble(w.injection), also=ENSEMBLE_CODE),
    script:
        SCRIPT


rule ensemble_shortcut:
    input:
        "results/ensembles/{injection}.h5",
    output:
        "results/ensembles/shortcut/{injection}.{start}-{stop}.csv",
    log:
        "logs/ensembles/shortcut/{injection}.{start}-{stop}.log",
    benchmark:
        "logs/ensembles/shortcut/{injection}.{start}-{stop}.tsv"
    wildcard_constraints:
        start=r"\d+",
        stop=r"\d+",
    conda:
        ENV
    resources:
        **needs("ensemble_shortcut", row_size),
    params:
        job=lambda w: job(
            "beyond.ensembles.shortcut",
            beyond.ensemble(w.injection, draws=[int(w.start), int(w.stop)]),
            also=ENSEMBLE_CODE,
        ),
    script:
        SCRIPT


rule ensemble_blind:
    input:
        "results/ensembles/{injection}.h5",
    output:
        "results/ensembles/blind/{injection}.{index}.csv",
    log:
        "logs/ensembles/blind/{injection}.{index}.log",
    benchmark:
        "logs/ensembles/blind/{injection}.{index}.tsv"
    wildcard_constraints:
        index=r"\d+",
    conda:
        ENV
    resources:
        **needs("ensemble_blind", row_size),
    params:
        job=lambda w: job(
            "beyond.ensembles.blind", beyond.blind(w.injection, int(w.index)), also=ENSEMBLE_CODE
        ),
    script:
        SCRIPT


rule error_rates:
    input:
        plans=expand("results/ensembles/{injection}.h5", injection=beyond.rows["ensembles"]),
        draws=[
            *expand(
                "results/ensembles/shortcut/{injection}.{draws}.csv",
                injection=beyond.rows["ensembles"],
                draws=beyond.draws,
            ),
            *expand(
                rules.ensemble_blind.output,
                injection=beyond.rows["ensembles"],
                index=range(max(study.config["ensembles"][key] for key in ("blind_draws", "checks"))),
            ),
        ],
    output:
        rates=shown("results/tables/error_rates.csv"),
        checks=shown("results/tables/error_rates_checks.csv"),
        figure=shown("results/figures/error_rates.png"),
        draws="results/ensembles/draws.csv",
    log:
        "logs/ensembles/error_rates.log",
    benchmark:
        "logs/ensembles/error_rates.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("beyond.error_rates.gather", {}, also=["beyond.forecasts", "tables", "style"]),
    script:
        SCRIPT


rule pp_trials:
    output:
        "results/pp/{first}.csv",
    log:
        "logs/pp/{first}.log",
    benchmark:
        "logs/pp/{first}.tsv"
    wildcard_constraints:
        first=r"\d+",
    conda:
        ENV
    resources:
        **needs("pp_trials", config_size),
    params:
        job=lambda w: job("beyond.calibration.trials", beyond.rows["pp"][w.first], also=["stages", "tables"]),
    script:
        SCRIPT


rule pp_test:
    input:
        expand(rules.pp_trials.output, first=beyond.rows["pp"]),
    output:
        table=shown("results/tables/pp.csv"),
        figure=shown("results/figures/pp.png"),
    log:
        "logs/pp/test.log",
    benchmark:
        "logs/pp/test.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job(
            "beyond.calibration.gather", {"names": list(study.config["priors"])}, also=["tables", "style"]
        ),
    script:
        SCRIPT
