"""The results page: one HTML file that needs no network, and the snapshot made from it."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from PIL import Image

from emrilab.provenance import VERSION, code_hash
from emrilab.study import claims, formats, tables
from emrilab.study.captions import caption
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table

_ASSETS = Path(__file__).with_name("page_assets")
_UNITS = {"M": "M☉", "mu": "M☉", "distance": "Gpc", "p0": "M", "duration": "s"}
_UNITS |= dict.fromkeys(
    ("iota0", "gamma0", "Phi0", "alpha0", "theta_S", "phi_S", "theta_K", "phi_K", "dephasing"), "rad"
)
_ORDER = ("bayes_factors", "shen_published", "parameters", "snrs", "overlaps")
_MOST_ROWS = 20_000  # of one table on the page; its CSV has them all


def build(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    render(settings, list(inputs), [], outputs[0])


def render(
    settings: Settings, paths: Sequence[str], unfinished: Sequence[dict[str, Any]], target: str
) -> None:
    """The page from these finished files. It names the `unfinished` jobs, and shows nothing of theirs."""
    root = Path(target).parent
    outcomes = tables.load(path for path in paths if Path(path).parent.name == "comparisons")
    found = {Path(path).stem: read_table(path) for path in paths if path.endswith(".csv")}
    stored = set(found)
    # What a failed job held back can still be made for the rows that finished.
    for table in (tables.bayes_factors, tables.parameters, tables.snrs) if outcomes else ():
        found.setdefault(table.__name__, table(outcomes))
    verdicts = found.pop("claims").to_dict("records") if "claims" in found else claims.verdicts(outcomes)
    found.pop("checks", None)  # each injection shows its own

    figures = {os.path.relpath(path, root): caption(path) for path in paths if path.endswith(".png")}
    family = {name: first for first, names in settings["families"].items() for name in names}
    sections = [
        _table(name, found[name], root) | {"stored": name in stored}
        for name in sorted(
            found, key=lambda name: (_ORDER.index(name) if name in _ORDER else len(_ORDER), name)
        )
        if len(found[name]) and (name != "shen_published" or found[name].injection.notna().any())
    ]
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["pretty"] = lambda value: json.dumps(value, ensure_ascii=False)
    html = environment.get_template("page.html").render(
        title=settings["title"],
        verdicts=[
            verdict | {"link": _link(str(verdict["figure"]), figures, sections)} for verdict in verdicts
        ],
        sections=sections,
        figures=figures,
        loose=[path for path in figures if "corner/" not in path and Path(path).stem not in found],
        outcomes=outcomes,
        corners={
            name: {
                h: path for h in ("kerr", "bumpy") if (path := f"figures/corner/{first}.{h}.png") in figures
            }
            for name, first in family.items()
        },
        unfinished=unfinished,
        version=f"{VERSION}, code {code_hash('inference')}",
        library={
            kind: (_ASSETS / f"datatables.min.{kind}").read_text(encoding="utf-8") for kind in ("js", "css")
        },
    )
    formats.write_text(target, html)


def _link(figure: str, figures: dict[str, Any], sections: list[dict[str, Any]]) -> str | None:
    if figure in figures:
        return figure
    if figure.endswith("corner"):
        return "#injections"
    return next((f"#{section['name']}" for section in sections if section["name"] == Path(figure).stem), None)


def _table(name: str, table: pd.DataFrame, root: Path) -> dict[str, Any]:
    table = table.head(_MOST_ROWS)
    if "parameter" in table and "unit" not in table:
        table = table.copy()
        table.insert(list(table).index("parameter") + 1, "unit", table.parameter.map(_UNITS))
    if name == "bayes_factors":  # the answer comes first, where a phone shows it
        table = table[list(dict.fromkeys(["injection", "ln_b", "ln_b_error", "converged", *table]))]
    title, text = caption(f"tables/{name}.csv")
    rows = formats.as_text(table).to_dict("records")
    return {
        "name": name,
        "title": title,
        "text": text,
        "converted": (root / f"tables/{name}.tex").exists(),
        "figure": f"figures/{name}.png",
        "headings": map(_heading, table),
        "rows": rows,
    }


def _heading(column: str) -> str:
    words = re.sub(r"^(best|mean)_|_(published|ours|half_width|radial|polar|azimuthal)", "", column)
    text = (
        column.replace("ln_b", "ln B").replace("ln_z", "ln Z").replace("ln_l", "ln L").replace("snr", "SNR")
    )
    text = text.replace("eps2", "ε₂").replace("_95", " 95%").replace("savage_dickey", "Savage–Dickey")
    text = text.replace("occam", "Occam").replace("kerr", "Kerr").replace("_", " ")
    return text + (f" ({_UNITS[words]})" if words in _UNITS else "")


def publish(_: Settings, inputs: Paths, outputs: Paths) -> None:
    """Copy the page and what it links to into results/published, and its headline table into the README."""
    snapshot = Path("results/published")
    shutil.rmtree(snapshot, ignore_errors=True)
    for path in map(Path, inputs):
        copy = snapshot / path.relative_to("results")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".png":  # a palette is a third of the size, and these are line drawings
            Image.open(path).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(copy, optimize=True)
        else:
            shutil.copyfile(path, copy)

    readme, beside = Path("README.md"), read_table("results/tables/shen_published.csv")
    rows = beside[(beside.hypothesis == "bumpy") & beside.injection.notna()]
    if readme.exists() and len(rows):
        headline = {
            "signal": rows.waveform.str.upper(),
            "ε₂": rows.injected_eps2,
            "SNR": rows.injected_snr,
            "ln B, emrilab": [
                f"{b:.2f} ± {e:.2f}" for b, e in zip(rows.ln_b_ours, rows.ln_b_error_ours, strict=True)
            ],
            "converged": rows.converged_ours,
            "ln B, published": rows.ln_b_published.map("{:.1f}".format),
        }
        table = formats.markdown(pd.DataFrame(headline))
        marked = r"(?s)(?<=<!-- headline -->\n).*(?=<!-- end headline -->)"
        formats.write_text(readme, re.sub(marked, lambda _: table, readme.read_text(encoding="utf-8")))
