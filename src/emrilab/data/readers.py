"""TDI series from users' files. A gap is refused, never filled."""

import re
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from emrilab.columns import read_columns, require_file
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.inner_product import InnerProduct
from emrilab.data.series import MAX_SAMPLES, Data
from emrilab.detectors.instrument import Detector, channel_names
from emrilab.validation import InputError

_ZERO_RUN = 8  # exact zeros in a row, inside a noisy channel, that mark a gap someone has filled


def read_data(
    path: str | Path,
    detector: Detector,
    channels: Sequence[str] | None = None,
    dt: float | None = None,
    group: str | None = None,
) -> Data:
    """Channels of fractional frequency from HDF5 or text columns, named A, E, T or X, Y, Z.

    A column t or time, in seconds on the detector's clock, gives the sampling; without one, an
    attribute dt or the argument does. The first sample becomes t = 0, at which source parameters
    hold. `channels` picks or forms some; `group` picks one place in an HDF5 file that has several.
    """
    path = Path(path)
    require_file(path)
    if files.kind_of(path) == "data":  # ours, which names its own detector
        stored = files.load_data(path)
        return Data(
            _select(stored.channels, channels, stored.detector), stored.dt, stored.detector, stored.source
        )
    if h5py.is_hdf5(path):
        columns, stated = _hdf5_columns(path, group)
        lines = None
    else:
        (columns, lines), stated = read_columns(path, _meaning, "a channel: A, E, T, X, Y or Z"), None
    try:
        start, step = _sampling(columns, lines, stated or dt)
        if dt is not None and not np.isclose(dt, step, rtol=1e-6):
            raise InputError(f"dt = {dt:g} s was given, but the file's samples are {step:g} s apart")
        data = Data(_select(columns, channels, detector), step, detector.later(start))
        _require_plausible(data, columns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return data


def _meaning(header: str) -> str | None:
    if header == "t" or header.lower() in ("time", "times", "t_s", "time_s"):
        return "t"
    found = re.fullmatch(r"(?:TDI_?)?([AETXYZ])[12]?", header.upper())
    return found[1] if found else None


def _hdf5_columns(path: Path, group: str | None) -> tuple[dict[str, Array], float | None]:
    places: dict[str, dict[str, tuple[h5py.Dataset, str | None]]] = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            folder, _, leaf = name.rpartition("/")
            for field in item.dtype.names or (None,):
                if meaning := _meaning(field or leaf):
                    place = places.setdefault(name if field else folder, {})
                    if place.setdefault(meaning, (item, field)) != (item, field):
                        raise InputError(f"{path}: {name} is a second series for {meaning}")

    try:
        with h5py.File(path) as file:
            file.visititems(note)
            named = [name for name, place in places.items() if place.keys() - {"t"}]
            chosen = [name for name in named if group is None or name == group.strip("/")]
            if len(chosen) != 1:
                found = (
                    f"series are in {', '.join('/' + name for name in named)}"
                    if named
                    else "no series is named"
                )
                raise InputError(
                    f"{path}: {found}{': choose one as the group' if named else ' A, E, T, X, Y or Z'}"
                )
            place = {key: value for key, value in places.get("", {}).items() if key == "t"} | places[
                chosen[0]
            ]
            if max(dataset.size for dataset, _ in place.values()) > MAX_SAMPLES:
                raise InputError(f"{path}: the series is above the limit of {MAX_SAMPLES:,} samples")
            holders = [dataset for dataset, _ in place.values()] + [file[chosen[0] or "/"], file]
            stated = next((float(holder.attrs["dt"]) for holder in holders if "dt" in holder.attrs), None)
            return {key: np.squeeze(dataset[field or ()]) for key, (dataset, field) in place.items()}, stated
    except OSError as error:
        raise InputError(f"{path}: cannot be read as HDF5: {error}") from None


def _sampling(columns: dict[str, Array], lines: Array | None, dt: float | None) -> tuple[float, float]:
    """The first time and the step. Takes the times out of `columns`."""
    # T is a channel, and t the time, unless the numbers show that letter case has changed.
    if "t" not in columns and "T" in columns and (np.diff(columns["T"]) > 0).all():
        columns["t"] = columns.pop("T")
    if "t" not in columns:
        if dt is None:
            raise InputError("there is no column t or time, and no dt was given")
        return 0.0, dt
    t = np.asarray(columns.pop("t"), dtype=float)
    if t.ndim != 1 or len(t) < 2 or any(len(x) != len(t) for x in columns.values()):
        raise InputError("the times and the channels must be rows of one length")
    step = np.median(np.diff(t))
    for i in np.flatnonzero(~(np.abs(np.diff(t) - step) <= 1e-3 * step)):
        where = f"sample {i + 1}" if lines is None else f"line {lines[i + 1]}"
        raise InputError(
            f"{where}: the time goes from {t[i]:.12g} to {t[i + 1]:.12g} s, but the step is {step:g} s; gaps are "
            "not filled, so analyse one unbroken stretch"
        )
    return float(t[0]), float(f"{(t[-1] - t[0]) / (len(t) - 1):.12g}")


def _select(
    columns: dict[str, Array], channels: Sequence[str] | None, detector: Detector
) -> dict[str, Array]:
    if channels is None:
        channels = [name for name in "AET" if name in columns] or list(columns)
    selected = {}
    for name in channel_names(channels):
        if name not in columns and not set("XYZ") <= columns.keys():
            raise InputError(f"channel {name} is missing, and cannot be formed from {', '.join(columns)}")
        selected[name] = (
            columns[name] if name in columns else detector.weights(name)[0] @ [columns[c] for c in "XYZ"]
        )
    return selected


def _require_plausible(data: Data, columns: dict[str, Array]) -> None:
    for name, x in columns.items():
        alive = np.flatnonzero(x)
        for i in alive[:-1][np.diff(alive) > _ZERO_RUN]:
            raise InputError(
                f"channel {name} is exactly zero from sample {i + 1}: a gap filled with zeros is refused"
            )
    excess = np.median(np.abs(InnerProduct.of(data).data) ** 2) / np.log(4)
    if excess > 100:
        raise InputError(
            f"the data have {excess:.1g} times the power of the noise of {data.detector.name}; are they fractional "
            f"frequency, of TDI generation {data.detector.tdi}?"
        )
