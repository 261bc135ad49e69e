"""HDF5 files that describe themselves and are never seen half written."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from emrilab.constants import Array
from emrilab.data.series import Data
from emrilab.detectors.tabulated import TabulatedDetector, restore
from emrilab.provenance import VERSION, code_hash
from emrilab.source import Source
from emrilab.validation import InputError

FORMAT_VERSION = 1
_DETECTOR = "detector_"  # starts the names of the arrays that describe a tabulated detector


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: str | Path, kind: str, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Store each fact as a JSON attribute and each array as a dataset."""
    with atomic(path) as draft, h5py.File(draft, "w", track_order=True) as file:
        file.attrs.update(
            format=f"emrilab {kind}",
            format_version=FORMAT_VERSION,
            version=VERSION,
            code_hash=code_hash("inference"),
        )
        file.create_group("facts").attrs.update(
            {name: json.dumps(fact, default=lambda x: x.tolist()) for name, fact in facts.items()}
        )
        file.create_group("arrays", track_order=True).update(arrays)


def kind_of(path: str | Path) -> str | None:
    """What one of our files holds; None for any other file."""
    try:
        with h5py.File(path) as file:
            label = str(file.attrs.get("format"))
    except OSError:
        return None
    return label.removeprefix("emrilab ") if label.startswith("emrilab ") else None


def read(path: str | Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The facts and arrays that `write` stored."""
    try:
        with h5py.File(path) as file:
            if file.attrs.get("format") != f"emrilab {kind}":
                raise InputError(f"{path}: format is {file.attrs.get('format')!r}, not 'emrilab {kind}'")
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: format_version {file.attrs['format_version']} needs a newer emrilab"
                )
            facts = {name: json.loads(text) for name, text in file["facts"].attrs.items()}
            return facts, {name: dataset[()] for name, dataset in file["arrays"].items()}
    except OSError as error:
        raise InputError(f"{path}: cannot be read as HDF5: {error}") from error


def save_data(path: str | Path, data: Data, **facts: Any) -> None:
    source = data.source and data.source.values
    own = {"dt": data.dt, "detector": data.detector.settings, "source": source, "noise_seed": data.noise_seed}
    tables = data.detector.tables if isinstance(data.detector, TabulatedDetector) else {}
    write(
        path, "data", facts | own, data.channels | {_DETECTOR + name: table for name, table in tables.items()}
    )


def load_data(path: str | Path) -> Data:
    facts, channels = read(path, "data")
    tables = {
        key.removeprefix(_DETECTOR): channels.pop(key) for key in list(channels) if key.startswith(_DETECTOR)
    }
    try:
        source = facts["source"] and Source.of(facts["source"])
        return Data(channels, facts["dt"], restore(facts["detector"], tables), source, facts["noise_seed"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
