"""Progress bars, shown on a terminal or in a notebook when the work lasts."""

from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def progress(label: str, items: Iterable[Any] | None = None, total: int | None = None) -> Any:
    return tqdm(items, label, total, leave=False, disable=None, delay=0.5)
