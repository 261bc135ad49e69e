"""Read the injection sheet, however a spreadsheet or a person saved it."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from emrilab.columns import COMMENT, require_file
from emrilab.study.schema import conform, spelling
from emrilab.validation import InputError

MAX_ROWS = 20_000
MAX_BYTES = 10_000_000
_REMARKS = ("note", "notes", "comment", "comments", "remarks", "description")  # columns that are not read


def read_sheet(path: Path, schema: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """The rows by line number. Empty cells, empty rows, titles and # comments are left out."""
    try:
        require_file(path, MAX_BYTES)
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: the injection sheet cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save the sheet as CSV UTF-8") from None

    for separator in ",;\t| ":
        lines = _lines(path, text, separator)
        for start, (number, cells) in enumerate(lines[:100]):
            header = [spelling(cell, schema["properties"]) for cell in cells]
            if "id" in header and {"waveform", "data"} & set(header):
                return _rows(path, number, header, lines[start + 1 :], separator, schema)
    raise InputError(f"{path}: no header row with the columns id and waveform, or id and data")


def _lines(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    return [(number, cells) for number, cells in lines if any(cells) and not re.match(COMMENT, cells[0])]


def _rows(
    path: Path, first: int, header: list[str], lines: list[tuple[int, list[str]]], separator: str, schema: Any
) -> dict[int, dict[str, Any]]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"{path}, line {first}: the column {name} appears twice")
    if not 0 < len(lines) <= MAX_ROWS:
        raise InputError(f"{path}: the sheet has {len(lines)} rows; it needs 1 to {MAX_ROWS}")
    named = len(header) - next(i for i, name in enumerate(reversed(header)) if name)
    rows = {}
    for number, cells in lines:
        try:
            if len(cells) < named or any(cell for i, cell in enumerate(cells) if i >= named or not header[i]):
                raise InputError(f"the cells {cells} do not line up with the {named} columns of the header")
            row = {
                name: cell
                for name, cell in zip(header, cells, strict=False)
                if cell and name.lower() not in _REMARKS
            }
            if separator != ",":
                row = {name: _decimal_point(name, cell) for name, cell in row.items()}
            rows[number] = conform(row, schema)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return rows


def _decimal_point(name: str, cell: str) -> str:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"{name}: {cell} could hold a decimal comma or a thousands separator; use a point")
    return cell.replace(",", ".") if re.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?", cell) else cell
