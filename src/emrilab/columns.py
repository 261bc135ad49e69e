"""Read columns of numbers from text, however it was saved."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from emrilab.constants import Array
from emrilab.validation import InputError

MAX_BYTES = 4_000_000_000
COMMENT = r"#(?![A-Z/0]+[!?]|N/A)"  # starts a line; a spreadsheet's #REF! is a cell that must be refused
_SEPARATORS = (";", "\t", "|", ",", None)  # None is any run of spaces
_UNIT = r"\s*[\[(]([^\])]*)[\])]"
_BASE_UNITS = ("", "s", "sec", "seconds", "hz", "1/hz", "hz^-1")


def require_file(path: Path, most: int = MAX_BYTES) -> None:
    """Refuse a file that is missing or too large."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > most:
        raise InputError(f"{path}: the file is above the limit of {most:,} bytes")


def read_columns(
    path: Path, meaning: Callable[[str], str | None], wanted: str
) -> tuple[dict[str, Array], Array]:
    """The columns whose headers have a `meaning`, under that name, and the line number of each row.

    Titles, comments, empty rows and other columns are passed over. `wanted` describes the header.
    """
    require_file(path)
    try:
        start, separator, names = _header(path, meaning, wanted)
        table = pd.read_csv(
            path, sep=separator or r"\s+", header=None, names=range(len(names) + 1), index_col=False, skiprows=start,
            skip_blank_lines=False, skipinitialspace=True, encoding="utf-8-sig",
            low_memory=False, keep_default_na=False, na_values=[""],
        )  # fmt: skip
    except UnicodeError:
        raise InputError(f"{path}: neither HDF5 nor UTF-8 text; save it as UTF-8") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path}: the rows do not line up with the header: {error}") from None

    table = table.dropna(how="all")
    if not pd.api.types.is_numeric_dtype(table[0]):
        table = table[~table[0].astype(str).str.match(COMMENT)]
    lines = table.index.to_numpy() + start + 1
    for line in lines[table[len(names)].notna()]:
        raise InputError(f"{path}, line {line}: more cells than the header has columns")
    if not len(table):
        raise InputError(f"{path}: no rows below the header")
    return {
        name: _numbers(path, name, table[i], lines, separator) for i, name in enumerate(names) if name
    }, lines


def _header(
    path: Path, meaning: Callable[[str], str | None], wanted: str
) -> tuple[int, str | None, list[str | None]]:
    with path.open(encoding="utf-8-sig") as file:
        head = [line.rstrip("\r\n") for line in islice(iter(lambda: file.readline(10_000), ""), 200)]
    first_row = next(
        (i for i, line in enumerate(head) if re.search(r"^\W*\d\S*(\W+[\d.]\S*)*\W*$", line)), len(head)
    )
    for number in range(first_row - 1, -1, -1):
        line = head[number].lstrip("#% ")
        separator = next(mark for mark in _SEPARATORS if mark is None or mark in line)
        names = [meaning(cell.strip(" \"'")) for cell in re.sub(_UNIT, "", line).split(separator)]
        if not any(names):
            continue
        for unit in re.findall(_UNIT, line):
            if unit.strip().lower() not in _BASE_UNITS:
                raise InputError(
                    f"{path}, line {number + 1}: the unit {unit!r} is not read; give seconds, Hz and 1/Hz"
                )
        for name in filter(None, names):
            if names.count(name) > 1:
                raise InputError(f"{path}, line {number + 1}: the column {name} appears twice")
        # A header that is a comment is often spaced out, whatever separates the numbers.
        if separator is None and first_row < len(head) and len(head[first_row].split()) < len(names):
            separator = next((mark for mark in _SEPARATORS[:-1] if mark and mark in head[first_row]), None)
        return number + 1, separator, names
    raise InputError(f"{path}: no header row that names {wanted}")


def _numbers(path: Path, name: str, column: pd.Series, lines: Array, separator: str | None) -> Array:
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float)
    else:
        text = column.astype(str).str.strip().str.replace("−", "-")
        text = text if separator == "," else text.str.replace(",", ".")
        values = (
            text.where(pd.to_numeric(text, errors="coerce").notna())
            .to_numpy(object, na_value=np.nan)
            .astype(float)
        )
    for i in np.flatnonzero(~np.isfinite(values)):
        shown = "empty" if pd.isna(column.iloc[i]) else f"{column.iloc[i]}, not a finite number"
        raise InputError(f"{path}, line {lines[i]}: {name} is {shown}; gaps are not filled")
    return values
