"""One look for all figures: every series has its own dashes and marker as well as its colour."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from emrilab.data.files import atomic

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")  # Okabe and Ito's, for colour-blind readers
DASHES = ("solid", "dashed", "dashdot", "dotted", "solid")
MARKERS = ("o", "s", "^", "D", "v")
LABELS = {"M": "$M$ ($M_\\odot$)", "mu": "$\\mu$ ($M_\\odot$)", "a": "$a$", "eps2": "$\\epsilon_2$"}
LABELS |= {"e0": "$e_0$", "duration": "duration (years)"}


def series(i: int, **changes: Any) -> dict[str, Any]:
    """The look of a figure's ith series."""
    return {"color": COLOURS[i % 5], "ls": DASHES[i % 5], "marker": MARKERS[i % 5]} | changes


@contextmanager
def figure(path: str, width: float, height: float, layout: str | None = "constrained") -> Iterator[Figure]:
    """A figure, sized in inches, that is saved when the block ends."""
    with rc_context({"font.size": 10, "legend.frameon": False, "axes.formatter.use_mathtext": True}):
        drawing = Figure(figsize=(width, height), layout=layout)  # type: ignore[arg-type]
        yield drawing
        with atomic(path) as draft:
            drawing.savefig(draft, dpi=150)
