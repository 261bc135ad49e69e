rule inject:
    output:
        "results/injections/{injection}.h5",
    log:
        "logs/inject/{injection}.log",
    benchmark:
        "logs/inject/{injection}.tsv"
    group:
        "analysis"
    conda:
        ENV
    resources:
        **needs("inject", row_size),
    params:
        job=lambda w: job("stages.inject", study.injection(w.injection), layer="data"),
    script:
        SCRIPT


rule search:
    input:
        data="results/injections/{injection}.h5",
    output:
        "results/searches/{injection}.{hypothesis}.h5",
    log:
        "logs/search/{injection}.{hypothesis}.log",
    benchmark:
        "logs/search/{injection}.{hypothesis}.tsv"
    group:
        "analysis"
    conda:
        ENV
    resources:
        **needs("search", row_size),
    params:
        job=lambda w: job("stages.search", study.search(w.injection, w.hypothesis)),
    script:
        SCRIPT


rule evidence:
    input:
        data="results/injections/{injection}.h5",
        modes="results/searches/{injection}.{hypothesis}.h5",
    output:
        "results/evidences/{injection}.{hypothesis}.h5",
    log:
        "logs/evidence/{injection}.{hypothesis}.log",
    benchmark:
        "logs/evidence/{injection}.{hypothesis}.tsv"
    group:
        "analysis"
    conda:
        ENV
    resources:
        **needs("evidence", row_size),
    params:
        job=lambda w: job("stages.evidence", study.analysis(w.injection, w.hypothesis)),
    script:
        SCRIPT


rule compare:
    input:
        data="results/injections/{injection}.h5",
        kerr="results/evidences/{injection}.kerr.h5",
        bumpy="results/evidences/{injection}.bumpy.h5",
    output:
        "results/comparisons/{injection}.h5",
    log:
        "logs/compare/{injection}.log",
    benchmark:
        "logs/compare/{injection}.tsv"
    group:
        "analysis"
    conda:
        ENV
    resources:
        **needs("compare", row_size),
    params:
        job=lambda w: job("stages.compare", {name: study.analysis(w.injection, name) for name in HYPOTHESES}),
    script:
        SCRIPT
