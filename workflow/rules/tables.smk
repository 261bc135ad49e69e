PUBLISHED = "config/published/shen_tables.csv"


rule bayes_factors:
    input:
        comparisons=COMPARISONS,
    output:
        bayes_factors=shown("results/tables/bayes_factors.csv"),
        snrs=shown("results/tables/snrs.csv"),
        parameters=shown("results/tables/parameters.csv"),
        checks=shown("results/tables/checks.csv"),
    log:
        "logs/tables/bayes_factors.log",
    benchmark:
        "logs/tables/bayes_factors.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("tables.gather", {"order": list(study.sheet)}),
    script:
        SCRIPT


rule model_pair:
    output:
        "results/overlaps/{pair}.h5",
    log:
        "logs/model_pair/{pair}.log",
    benchmark:
        "logs/model_pair/{pair}.tsv"
    wildcard_constraints:
        pair="|".join(map(re.escape, study.pairs)),
    group:
        "pairs"
    conda:
        ENV
    resources:
        **needs("model_pair", config_size),
    params:
        job=lambda w: job("overlaps.measure", study.pairs[w.pair], also=["stages"]),
    script:
        SCRIPT


rule overlaps:
    input:
        pairs=expand("results/overlaps/{pair}.h5", pair=study.pairs),
    output:
        shown("results/tables/overlaps.csv"),
    log:
        "logs/tables/overlaps.log",
    benchmark:
        "logs/tables/overlaps.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("overlaps.gather", {"order": list(study.pairs)}, also=["tables"]),
    script:
        SCRIPT


rule published:
    input:
        comparisons=COMPARISONS,
        published=PUBLISHED,
    output:
        shown("results/tables/shen_published.csv"),
    log:
        "logs/tables/published.log",
    benchmark:
        "logs/tables/published.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("published.beside", {}, also=["tables"]),
    script:
        SCRIPT


rule claims:
    input:
        comparisons=COMPARISONS,
        rates=[rules.error_rates.output.rates] if "ensembles" in JOINED else [],
    output:
        "results/claims/shen.csv",
    log:
        "logs/tables/claims.log",
    benchmark:
        "logs/tables/claims.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("claims.judge", {}, also=["tables", "published"]),
    script:
        SCRIPT


rule all_claims:
    input:
        claims=["results/claims/shen.csv", *(["results/claims/ali.csv"] if WITH_MLDC else [])],
    output:
        shown("results/tables/claims.csv"),
    log:
        "logs/tables/all_claims.log",
    benchmark:
        "logs/tables/all_claims.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("tables.concatenate", {}),
    script:
        SCRIPT


TABLES = [
    *rules.bayes_factors.output,
    *rules.overlaps.output,
    *rules.published.output,
    *rules.all_claims.output,
]
