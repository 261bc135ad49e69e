SHOWN = [
    str(path)
    for path in (*TABLES, *FIGURES, *MLDC_OUTPUTS, *FURTHER_OUTPUTS)
    if str(path).endswith((".csv", ".png"))
]
CSV = [path for path in SHOWN if path.endswith(".csv")]
PAGE_SETTINGS = {"title": str(study.config.get("title", "emrilab")), "families": study.families}


rule formats:
    input:
        CSV,
    output:
        markdown=[path.removesuffix("csv") + "md" for path in CSV],
        latex=[path.removesuffix("csv") + "tex" for path in CSV],
    log:
        "logs/tables/formats.log",
    benchmark:
        "logs/tables/formats.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("formats.convert", {}),
    script:
        SCRIPT


rule page:
    input:
        COMPARISONS,
        SHOWN,
        rules.formats.output,
        [str(path) for path in (WORKFLOW / "workflow/report").iterdir()],
        str(Path(emrilab.__file__).parent / "study/page_assets/page.html"),
    output:
        PAGE,
    log:
        "logs/page.log",
    benchmark:
        "logs/page.tsv"
    localrule: True
    conda:
        ENV
    params:
        job=job("page.build", PAGE_SETTINGS, also=["formats", "captions"]),
    script:
        SCRIPT


# The snapshot is no rule's output, or a fresh clone would have nothing to do. So this runs whenever asked.
rule publish:
    input:
        PAGE,
        SHOWN,
        rules.formats.output,
    output:
        temp(touch("results/.published")),
    log:
        "logs/publish.log",
    localrule: True
    conda:
        ENV
    params:
        job=job("page.publish", {}),
    script:
        SCRIPT


onsuccess:
    if ASKED & set(JOINED) and not Path("results/tables/claims.csv").exists():
        from emrilab.study.page import render

        render(PAGE_SETTINGS, [path for path in FURTHER_OUTPUTS if Path(path).exists()], [], PAGE)


onerror:
    # One failed job must not hide the rest, nor leave an older page standing.
    waiting = list(workflow.dag.needrun_jobs())
    stale = {str(path) for step in waiting for path in step.output}
    if PAGE in stale:
        from emrilab.study.page import render

        unfinished = [
            {
                "name": " ".join([step.rule.name, *step.wildcards]),
                "log": str(step.log[0]),
                "failed": not stale & set(map(str, step.input)),
            }
            for step in waiting
            if step.log
        ]
        done = [path for path in (*COMPARISONS, *SHOWN) if path not in stale and Path(path).exists()]
        render(PAGE_SETTINGS, done, unfinished, PAGE)
        logger.error(f"{PAGE} shows what finished, and names what did not.")
