rule signal_figures:
    output:
        dephasing="results/figures/dephasing.png",
        channel="results/figures/channel.png",
        likelihood="results/figures/likelihood_slice.png",
    log:
        "logs/figures/signal.log",
    benchmark:
        "logs/figures/signal.tsv"
    conda:
        ENV
    params:
        job=job("signal_figures.draw", study.example, also=["stages", "overlaps", "style"]),
    script:
        SCRIPT


rule bayes_figure:
    input:
        comparisons=COMPARISONS,
        published=PUBLISHED,
    output:
        "results/figures/bayes_factors.png",
    log:
        "logs/figures/bayes_factors.log",
    benchmark:
        "logs/figures/bayes_factors.tsv"
    conda:
        ENV
    params:
        job=job("result_figures.bayes_factors", {}, also=["tables", "published", "style"]),
    script:
        SCRIPT


rule corner_plots:
    input:
        comparisons=lambda w: expand("results/comparisons/{injection}.h5", injection=study.families[w.family]),
    output:
        kerr="results/figures/corner/{family}.kerr.png",
        bumpy="results/figures/corner/{family}.bumpy.png",
    log:
        "logs/figures/corner/{family}.log",
    benchmark:
        "logs/figures/corner/{family}.tsv"
    wildcard_constraints:
        family="|".join(map(re.escape, study.families)),
    conda:
        ENV
    params:
        job=job("result_figures.corners", {}, also=["tables", "style"]),
    script:
        SCRIPT


FIGURES = [
    *rules.signal_figures.output,
    *rules.bayes_figure.output,
    *expand(rules.corner_plots.output, family=study.families),
]
