"""One call to open whatever the package or the workflow wrote."""

from pathlib import Path
from typing import Any

import pandas as pd

from emrilab.data import files
from emrilab.inference.comparison import Comparison
from emrilab.inference.modes import Modes
from emrilab.inference.result import Result
from emrilab.validation import InputError

_LOADERS: dict[str, Any] = {
    "data": files.load_data,
    "modes": Modes.load,
    "result": Result.load,
    "comparison": Comparison.load,
}


def load(path: str | Path) -> Any:
    """The Data, Modes, Result or Comparison in a file; or a results folder's tables, as DataFrames by name."""
    path = Path(path)
    if tables := sorted(path.glob("tables/*.csv")):
        return {table.stem: read_table(table) for table in tables}
    kind = files.kind_of(path)
    if kind is None:
        raise InputError(f"{path}: neither a file that emrilab wrote nor a results folder with tables")
    return _LOADERS[kind](path) if kind in _LOADERS else files.read(path, kind)


def read_table(path: str | Path) -> pd.DataFrame:
    """One of the workflow's tables. Ids stay text, even "007" or "NA"."""
    try:
        return pd.read_csv(
            path, dtype={"injection": str, "signal": str}, keep_default_na=False, na_values=[""]
        )
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
