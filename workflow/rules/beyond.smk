# Outside the default study: forecasts, all the parameters, the Galaxy and environments. docs/beyond.md explains them.


rule forecast:
    input:
        data="results/injections/{injection}.h5",
        comparison="results/comparisons/{injection}.h5",
    output:
        "results/forecasts/rows/{injection}.csv",
    log:
        "logs/forecasts/rows/{injection}.log",
    benchmark:
        "logs/forecasts/rows/{injection}.tsv"
    conda:
        ENV
    resources:
        **needs("forecast", row_size),
    params:
        job=lambda w: job(
            "beyond.forecasts.beside_samples", beyond.forecast(w.injection), also=["stages", "tables"]
        ),
    script:
        SCRIPT


rule forecast_map:
    output:
        "results/forecasts/maps/{line}.csv",
    log:
        "logs/forecasts/maps/{line}.log",
    benchmark:
        "logs/forecasts/maps/{line}.tsv"
    wildcard_constraints:
        line=r"\d+-\d+",
    conda:
        ENV
    resources:
        **needs("forecast_map", config_size),
    params:
        job=lambda w: job(
            "beyond.forecasts.map_line", beyond.rows["forecasts"][w.line], also=["stages", "tables"]
        ),
    script:
        SCRIPT


rule forecast_tables:
    input:
        rows=expand(
            rules.forecast.output, injection=[name for name, row in study.sheet.items() if not row["data"]]
        ),
        maps=expand(rules.forecast_map.output, line=beyond.rows["forecasts"]),
    output:
        fisher=shown("results/tables/fisher.csv"),
        thresholds=shown("results/tables/thresholds.csv"),
        fisher_figure=shown("results/figures/fisher.png"),
        thresholds_figure=shown("results/figures/thresholds.png"),
    log:
        "logs/forecasts/tables.log",
    benchmark:
        "logs/forecasts/tables.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("beyond.forecasts.gather", {"tested": study.tested}, also=["tables", "style"]),
    script:
        SCRIPT


rule full_search:
    input:
        data="results/injections/{injection}.h5",
    output:
        "results/all_parameters/searches/{injection}.h5",
    log:
        "logs/all_parameters/search/{injection}.log",
    benchmark:
        "logs/all_parameters/search/{injection}.tsv"
    conda:
        ENV
    resources:
        **needs("search", row_size),
    params:
        job=lambda w: job("beyond.all_parameters.locate", beyond.full(w.injection)),
    script:
        SCRIPT


rule full_evidence:
    input:
        data="results/injections/{injection}.h5",
        found="results/all_parameters/searches/{injection}.h5",
    output:
        "results/all_parameters/evidences/{injection}.{hypothesis}.h5",
    log:
        "logs/all_parameters/evidence/{injection}.{hypothesis}.log",
    benchmark:
        "logs/all_parameters/evidence/{injection}.{hypothesis}.tsv"
    conda:
        ENV
    resources:
        **needs("full_evidence", row_size),
    params:
        job=lambda w: job("beyond.all_parameters.evidence", beyond.full(w.injection, w.hypothesis)),
    script:
        SCRIPT


rule full_compare:
    input:
        data="results/injections/{injection}.h5",
        found="results/all_parameters/searches/{injection}.h5",
        kerr="results/all_parameters/evidences/{injection}.kerr.h5",
        bumpy="results/all_parameters/evidences/{injection}.bumpy.h5",
    output:
        "results/all_parameters/{injection}.h5",
    log:
        "logs/all_parameters/compare/{injection}.log",
    benchmark:
        "logs/all_parameters/compare/{injection}.tsv"
    conda:
        ENV
    resources:
        **needs("full_evidence", row_size),
    params:
        job=lambda w: job(
            "beyond.all_parameters.compare",
            {name: beyond.full(w.injection, name) for name in HYPOTHESES},
            also=["stages"],
        ),
    script:
        SCRIPT


rule full_tables:
    input:
        few=comparisons("all_parameters"),
        full=expand(rules.full_compare.output, injection=beyond.rows["all_parameters"]),
    output:
        table=shown("results/tables/all_parameters.csv"),
        intervals=shown("results/tables/all_parameters_intervals.csv"),
        figure=shown("results/figures/all_parameters.png"),
    log:
        "logs/all_parameters/tables.log",
    benchmark:
        "logs/all_parameters/tables.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("beyond.all_parameters.gather", {}, also=["tables", "style"]),
    script:
        SCRIPT


rule galaxy_table:
    input:
        comparisons("galaxy"),
    output:
        table=shown("results/tables/galaxy.csv"),
        figure=shown("results/figures/galaxy.png"),
    log:
        "logs/tables/galaxy.log",
    benchmark:
        "logs/tables/galaxy.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("beyond.surroundings.galaxy", {}, also=["tables", "style"]),
    script:
        SCRIPT


rule environment_table:
    input:
        comparisons("environment"),
    output:
        table=shown("results/tables/environment.csv"),
        figure=shown("results/figures/environment.png"),
    log:
        "logs/tables/environment.log",
    benchmark:
        "logs/tables/environment.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("beyond.surroundings.environment", {}, also=["tables", "style"]),
    script:
        SCRIPT


FURTHER = {
    "ensembles": rules.error_rates.output,
    "pp": rules.pp_test.output,
    "forecasts": rules.forecast_tables.output,
    "all_parameters": rules.full_tables.output,
    "galaxy": rules.galaxy_table.output,
    "environment": rules.environment_table.output,
}
