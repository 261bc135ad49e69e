# A further target joins the page and the verdicts once it is asked for, and is kept up to date from then on.
ASKED = set(sys.argv[1:])  # Snakemake has not settled its targets yet
ASKED |= set(beyond.rows) if "beyond" in ASKED else set()
JOINED = [name for name, paths in FURTHER.items() if name in ASKED or Path(paths[0]).exists()]
try:
    for name in JOINED:
        beyond.check(name)
except emrilab.InputError as error:
    raise WorkflowError(str(error)) from None
FURTHER_OUTPUTS = [
    str(path) for name in JOINED for path in FURTHER[name] if Path(path).parts[1] in ("tables", "figures")
]

PAGE = "results/index.html"
# Before the default study has run, a further target does not wait for it: page.smk then makes a page of its own.
FINISHED = Path("results/tables/claims.csv").exists()

for name, paths in FURTHER.items():

    rule:
        name:
            name
        input:
            paths,
            PAGE if FINISHED else [],


rule beyond:
    input:
        [FURTHER[name] for name in beyond.rows],
        PAGE if FINISHED else [],
