rule signal_figures:
    output:
        dephasing=shown("results/figures/dephasing.png"),
        channel=shown("results/figures/channel.png"),
        likelihood=shown("results/figures/likelihood_slice.png"),
    log:
        "logs/figures/signal.log",
    benchmark:
        "logs/figures/signal.tsv"
    conda:
        ENV
    resources:
        **needs("signal_figures", config_size),
    params:
        job=job("signal_figures.draw", study.example, also=["stages", "overlaps", "style"]),
    script:
        SCRIPT


rule bayes_figure:
    input:
        comparisons=COMPARISONS,
        published=PUBLISHED,
    output:
        shown("results/figures/bayes_factors.png"),
    log:
        "logs/figures/bayes_factors.log",
    benchmark:
        "logs/figures/bayes_factors.tsv"
    localrule: True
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
        kerr=shown("results/figures/corner/{family}.kerr.png"),
        bumpy=shown("results/figures/corner/{family}.bumpy.png"),
    log:
        "logs/figures/corner/{family}.log",
    benchmark:
        "logs/figures/corner/{family}.tsv"
    wildcard_constraints:
        family=ID,
    localrule: True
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
