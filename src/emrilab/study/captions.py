"""The caption of each table and figure, shared by the results page and Snakemake's report."""

from pathlib import Path
from typing import Any

from emrilab.study.project import WORKFLOW


def caption(path: str | Path) -> tuple[str, str]:
    """A table's or figure's title and text, from the file that Snakemake's report uses too."""
    file = caption_file(path)
    title, _, text = file.read_text(encoding="utf-8").partition("\n\n") if file else (Path(path).stem, "", "")
    return title.strip("*\n").replace("_", " "), " ".join(text.replace("``", "").split())


def caption_file(path: str | Path) -> Path | None:
    path = Path(path)
    names = (f"{path.stem}.{path.parent.name}.rst", f"{path.parent.name}.rst")
    return next((file for name in names if (file := WORKFLOW / "workflow/report" / name).exists()), None)


def described(path: str) -> dict[str, Any]:
    """The arguments of Snakemake's report() for an output."""
    labels = {"content": caption(path)[0]} | ({"rows": Path(path).stem} if "{" in path else {})
    file = caption_file(path)
    return {"caption": file and str(file), "category": Path(path).parts[1].title(), "labels": labels}
