"""How the low-frequency approximation compares with the full response: Table 7, and the factors 3 and 6."""

from typing import Any

import numpy as np
import pandas as pd

import emrilab as el
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.detectors.low_frequency import FORMS, transfer_function
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import results, scoring

SCAN_MASSES = np.geomspace(3e5, 2e7, 13)


def predicted_ratio(f: Any) -> Any:
    """The bare LFA's amplitude over that of equivalent strain: 1/(2 sin 2πfL)."""
    arm = el.detector("mldc").constellation.arm
    return np.abs(transfer_function("lfa-bare", arm, f) / transfer_function("lfa", arm, f))


def _amplitudes(row: Settings, duration: float) -> dict[str, Any]:
    source = el.Source(**row["source"])
    radial, periastron, _ = keplerian_inspiral(source, 0, duration, mldc=True).phases(0.0, 1)
    f = (radial + periastron) / np.pi
    series = {form: scoring.inject(row, duration, response=form) for form in ("full", "lfa", "lfa-bare")}
    rms = {form: np.std(list(data.strain().values())) for form, data in series.items()}
    full, lfa, bare = (InnerProduct.of(data).data for data in series.values())
    return {
        "source": row["id"],
        "M": source.M,
        "main_line_mHz": 1e3 * f,
        "bare_ratio": rms["lfa-bare"] / rms["full"],
        "predicted_ratio": predicted_ratio(f),
        "ratio_with_transfer": rms["lfa"] / rms["full"],
        "bare_overlap": overlap(bare, full),
        "mismatch_with_transfer": 1 - overlap(lfa, full),
        # Above this SNR, what the approximation leaves behind has a norm above 1.
        "good_to_snr": np.sqrt(dot(full, full) / dot(lfa - full, lfa - full)),
    }


def compare(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Every source of the sheet; and the first one's orbit about other masses, shrinking no faster."""
    rows, duration = settings["rows"], settings["duration"]
    first = rows[0]["source"]
    scan = [
        rows[0]
        | {"id": "mass scan", "source": first | {"M": M, "mu": first["mu"] * min(M / first["M"], 1) ** 2}}
        for M in SCAN_MASSES
    ]
    tables.write(outputs.amplitudes, [_amplitudes(row | {"galaxy": False}, duration) for row in rows + scan])

    table = []
    for row in rows:
        product = InnerProduct.of(scoring.inject(row, duration))
        for model, form in [("ak", "full"), *((model, form) for form in FORMS for model in ("ak", "tak"))]:
            h = InnerProduct.of(scoring.inject(row, duration, model=model, response=form)).data
            table.append(
                {"source": row["id"], "mass_class": row["mass_class"], "template": model, "response": form}
            )
            table[-1] |= scoring.agreement(h, product.data, product)
    tables.write(outputs.overlaps, results.beside(pd.DataFrame(table), inputs.published, 7))
