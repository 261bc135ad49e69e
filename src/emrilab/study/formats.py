"""Tables as people read them: cells as text, and whole tables in Markdown and LaTeX."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emrilab.data.files import atomic
from emrilab.study.jobs import Paths, Settings
from emrilab.study.loading import read_table

_ON_THE_PARAMETERS_SCALE = ("truth", "best", "mean", "sd", "median", "low_95", "high_95")


def cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.8g}"
    return "" if value is None else str(value)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as text. Estimates are rounded to two digits of their standard deviation, if there is one."""
    text = table.astype(object).map(cell)
    if "sd" in table and pd.api.types.is_float_dtype(table.sd):
        places = np.clip(1 - np.floor(np.log10(table.sd.where(table.sd > 0, 1e-6))), 0, 12).astype(int)
        for name in table.columns.intersection(_ON_THE_PARAMETERS_SCALE):
            text[name] = [
                "" if pd.isna(x) else f"{x:.{n}f}" for x, n in zip(table[name], places, strict=True)
            ]
    return text


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *as_text(table).to_numpy()]
    return "".join(
        "| " + " | ".join(re.sub(r"([\\|<>*`\[\]])", r"\\\1", c) for c in row) + " |\n" for row in rows
    )


def convert(_: Settings, inputs: Paths, outputs: Paths) -> None:
    for source, *targets in zip(inputs, outputs.markdown, outputs.latex, strict=True):
        table = read_table(source)
        latex = (
            as_text(table).to_latex(index=False, escape=True, longtable=len(table) > 40) if len(table) else ""
        )
        for target, text in zip(targets, (markdown(table), latex), strict=True):
            write_text(target, text)


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
