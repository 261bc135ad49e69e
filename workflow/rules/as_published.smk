# Outside the default study: what happens when the work is done as Shen, Cui and Han describe it.


rule whole_prior:
    input:
        data="results/injections/{injection}.h5",
    output:
        "results/as_published/{injection}.{hypothesis}.{seed}.h5",
    log:
        "logs/whole_prior/{injection}.{hypothesis}.{seed}.log",
    benchmark:
        "logs/whole_prior/{injection}.{hypothesis}.{seed}.tsv"
    wildcard_constraints:
        seed=r"\d+",
    conda:
        ENV
    resources:
        **needs("whole_prior", row_size),
    params:
        job=lambda w: job(
            "protocol.whole_prior", study.protocol(w.injection, w.hypothesis, int(w.seed)), also=["stages"]
        ),
    script:
        SCRIPT


rule as_published:
    input:
        runs=expand(
            "results/as_published/{injection}.{hypothesis}.{seed}.h5",
            injection=study.protocol_rows,
            hypothesis=HYPOTHESES,
            seed=range(study.config["as_published"]["seeds"]),
        ),
        comparisons=expand("results/comparisons/{injection}.h5", injection=study.protocol_rows),
        bases=expand("results/comparisons/{injection}.h5", injection=study.basis_rows),
        published=PUBLISHED,
    output:
        runs=shown("results/tables/as_published_runs.csv"),
        summary=shown("results/tables/as_published.csv"),
        bases=shown("results/tables/as_published_bases.csv"),
    log:
        "logs/tables/as_published.log",
    benchmark:
        "logs/tables/as_published.tsv"
    conda:
        ENV
    resources:
        **needs("as_published", config_size),
    params:
        job=job("protocol.gather", {}, also=["tables", "published", "stages"]),
    script:
        SCRIPT
