# The mock LISA study over years: results/years/data/ -> candidates/ and chains/; challenges/*.data.h5 ->
# *.entry.h5, which only the table sets beside *.key.h5; and trials/. No target here is run by default.
from emrilab.study.years.settings import YearsStudy

try:
    years = YearsStudy(mldc)
except emrilab.InputError as error:
    raise WorkflowError(str(error)) from None

SEARCH_THREADS = 8  # or as many as --cores allows; the results do not depend on it
YEARS_CHAINS = expand("results/years/chains/{run}.h5", run=years.chains)
YEARS_CODE = ["years.stages", "mldc.scoring", "mldc.stages", "tables"]
YEARS_SIZE = years.duration / 60  # in the units of `needs`, whose figures for these rules are for two years
CHALLENGE = {
    part: expand("results/years/challenges/{name}.{part}.h5", name=years.challenges, part=part)
    for part in ("data", "key", "entry")
}


rule years_inject:
    output:
        temp("results/years/data/{source}.h5"),
    log:
        "logs/years/inject/{source}.log",
    benchmark:
        "logs/years/inject/{source}.tsv"
    wildcard_constraints:
        source="|".join(map(re.escape, mldc.sources)),
    conda:
        ENV
    resources:
        **needs("years_inject", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.inject", years.injection(w.source), also=YEARS_CODE),
    script:
        SCRIPT


rule years_search:
    input:
        data="results/years/data/{source}.h5",
    output:
        "results/years/candidates/{source}.h5",
    log:
        "logs/years/search/{source}.log",
    benchmark:
        "logs/years/search/{source}.tsv"
    wildcard_constraints:
        source="|".join(map(re.escape, mldc.sources)),
    conda:
        ENV
    threads: SEARCH_THREADS
    resources:
        **needs("years_search", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.search", years.search(w.source), also=YEARS_CODE),
    script:
        SCRIPT


rule years_chain:
    input:
        data=lambda w: f"results/years/data/{years.chains[w.run]['id']}.h5",
    output:
        "results/years/chains/{run}.h5",
    log:
        "logs/years/chain/{run}.log",
    benchmark:
        "logs/years/chain/{run}.tsv"
    wildcard_constraints:
        run="|".join(map(re.escape, years.chains)),
    conda:
        ENV
    threads: SEARCH_THREADS
    resources:
        **needs("years_chain", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.chain", years.chains[w.run], also=YEARS_CODE),
    script:
        SCRIPT


rule years_pose:
    output:
        data="results/years/challenges/{name}.data.h5",
        key="results/years/challenges/{name}.key.h5",
    log:
        "logs/years/pose/{name}.log",
    benchmark:
        "logs/years/pose/{name}.tsv"
    wildcard_constraints:
        name="|".join(map(re.escape, years.challenges)),
    conda:
        ENV
    resources:
        **needs("years_inject", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.pose", years.challenge(w.name), also=YEARS_CODE),
    script:
        SCRIPT


rule years_entry:
    input:
        data="results/years/challenges/{name}.data.h5",
    output:
        "results/years/challenges/{name}.entry.h5",
    log:
        "logs/years/entry/{name}.log",
    benchmark:
        "logs/years/entry/{name}.tsv"
    wildcard_constraints:
        name="|".join(map(re.escape, years.challenges)),
    conda:
        ENV
    threads: SEARCH_THREADS
    resources:
        **needs("years_search", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.search", years.entry(w.name), also=YEARS_CODE),
    script:
        SCRIPT


rule years_trials:
    output:
        "results/years/trials/{batch}.csv",
    log:
        "logs/years/trials/{batch}.log",
    benchmark:
        "logs/years/trials/{batch}.tsv"
    wildcard_constraints:
        batch="|".join(map(re.escape, years.batches)),
    conda:
        ENV
    resources:
        **needs("years_trials", lambda _: YEARS_SIZE),
    params:
        job=lambda w: job("years.stages.trials", years.batches[w.batch], also=YEARS_CODE),
    script:
        SCRIPT


rule years_searches:
    input:
        expand("results/years/candidates/{source}.h5", source=years.config["searches"]),
    output:
        shown("results/tables/years_searches.csv"),
    log:
        "logs/years/searches.log",
    benchmark:
        "logs/years/searches.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job(
            "years.results.searches",
            {"rows": list(map(years.injection, years.config["searches"]))},
            also=YEARS_CODE,
        ),
    script:
        SCRIPT


rule years_posteriors:
    input:
        YEARS_CHAINS,
    output:
        posteriors=shown("results/tables/years_posteriors.csv"),
        runs=shown("results/tables/years_runs.csv"),
        peaks=shown("results/tables/years_peaks.csv"),
    log:
        "logs/years/posteriors.log",
    benchmark:
        "logs/years/posteriors.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("years.results.posteriors", {"sources": mldc.sources}, also=["mldc.results", "tables"]),
    script:
        SCRIPT


rule years_challenge:
    input:
        data=CHALLENGE["data"],
        answers=CHALLENGE["key"],
        entries=CHALLENGE["entry"],
    output:
        shown("results/tables/years_challenge.csv"),
    log:
        "logs/years/challenge.log",
    benchmark:
        "logs/years/challenge.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("years.results.challenges", {"names": list(years.challenges)}, also=YEARS_CODE),
    script:
        SCRIPT


rule years_efficiency:
    input:
        expand("results/years/trials/{batch}.csv", batch=years.batches),
    output:
        efficiency=shown("results/tables/years_efficiency.csv"),
        alarms=shown("results/tables/years_false_alarms.csv"),
        trials=shown("results/tables/years_trials.csv"),
        figure=shown("results/figures/years_efficiency.png"),
    log:
        "logs/years/efficiency.log",
    benchmark:
        "logs/years/efficiency.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job(
            "years.efficiency.summarize",
            {"duration": years.duration},
            also=[*YEARS_CODE, "mldc.campaigns", "style"],
        ),
    script:
        SCRIPT


FURTHER |= {
    "mldc_years": [*rules.years_searches.output, *rules.years_posteriors.output],
    "mldc_challenge": rules.years_challenge.output,
    "mldc_efficiency": rules.years_efficiency.output,
}
