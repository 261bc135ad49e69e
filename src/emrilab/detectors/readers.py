"""Orbits and noise spectra from users' files."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emrilab.columns import read_columns, require_file
from emrilab.constants import ASTRONOMICAL_UNIT, SPEED_OF_LIGHT, Array
from emrilab.detectors.constellation import ORBITS
from emrilab.detectors.instrument import Detector
from emrilab.detectors.instrument import detector as make_detector
from emrilab.detectors.tabulated import tabulate
from emrilab.detectors.tdi import CHANNELS
from emrilab.validation import InputError, number

_OBLIQUITY = np.radians(84381.406 / 3600)
_TAIJI_AU = 1.496e11  # metres, as Taiji's simulator converts its files
_MAX_EPOCHS = 2_000_000


def with_orbits(detector: Detector, path: str | Path, epoch: float | None = None) -> Detector:
    """The detector on the orbits of a lisaorbits HDF5 file, or of a Taiji Data Challenge file or folder.

    `epoch` is the file's time, in seconds, at our t = 0; by default its first.
    """
    path = Path(path)
    try:
        times, metres = _taiji_folder(path) if path.is_dir() else _hdf5_orbits(path)
    except InputError:
        raise
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not an orbit file of lisaorbits or of the Taiji Data Challenge: {error}"
        ) from None
    if metres.shape != (len(times), 3, 3) or len(times) < 6 or not np.isfinite(metres).all():
        raise InputError(f"{path}: the positions must be finite, for three spacecraft at six or more times")
    steps = np.diff(times)
    if not (steps > 0).all() or steps.max() > 10 * 86400:
        raise InputError(f"{path}: the times must increase, with no gap above ten days")
    height = np.abs(metres.mean(axis=1)[:, 2]).max() / ASTRONOMICAL_UNIT
    if height > 0.03:
        raise InputError(
            f"{path}: the constellation leaves the ecliptic by {height:.2f} au; its axes are not as expected"
        )
    start = times[0] if epoch is None else number("epoch", epoch)
    result = tabulate(detector, {"times": times, "positions": metres / SPEED_OF_LIGHT}, float(start))
    if abs(result.constellation.arm / detector.constellation.arm - 1) > 0.1:
        arms = (f"{one.constellation.arm * SPEED_OF_LIGHT:.3g} m" for one in (result, detector))
        raise InputError(
            f"{path}: the arms are {next(arms)} long, but those of {detector.name} are {next(arms)}"
        )
    return result


def _taiji_folder(path: Path) -> tuple[Array, Array]:
    files = [path / f"SCP{number}.dat" for number in (1, 2, 3)]
    for file in files:
        require_file(file, 200_000_000)
    positions = np.stack([np.loadtxt(file, encoding="utf-8-sig") for file in files], axis=1)
    return 86400.0 * np.arange(len(positions)), positions * _TAIJI_AU


def _hdf5_orbits(path: Path) -> tuple[Array, Array]:
    require_file(path)
    with h5py.File(path) as file:
        if len(file["tcb/x" if "tcb/x" in file else "tcb/t"]) > _MAX_EPOCHS:
            raise InputError(f"{path}: the orbits have more than the limit of {_MAX_EPOCHS:,} times")
        if "tcb/x" not in file:
            records = [file[f"tcb/sc_{number}"][()] for number in (1, 2, 3)]
            return file["tcb/t"][()], np.array(
                [[record[axis] for axis in "xyz"] for record in records]
            ).transpose(2, 0, 1)
        metres = file["tcb/x"][()]
        times = file.attrs["t0"] + file.attrs["dt"] * np.arange(len(metres))
        # No attribute names the axes: version 2 is ecliptic, and version 3 equatorial.
        if int(np.asarray(file.attrs["version"], dtype=str).item().split(".")[0]) >= 3:
            cos, sin = np.cos(_OBLIQUITY), np.sin(_OBLIQUITY)
            metres = metres @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        return times, metres


def with_spectrum(detector: Detector, path: str | Path) -> Detector:
    """The detector with the one-sided spectra, of fractional frequency in 1/Hz, in a text file.

    The columns are f, in Hz, and one for each channel; a single column named psd serves A and E.
    """
    path = Path(path)
    table, lines = read_columns(path, _spectrum_column, "f and a channel")
    if "psd" in table:
        table = dict.fromkeys("AE", table.pop("psd")) | table
    if "f" not in table or len(table) < 2:
        raise InputError(f"{path}: the header must name f and a channel, not only {', '.join(table)}")
    f = table["f"]
    for line in lines[1:][np.diff(f) <= 0]:
        raise InputError(f"{path}, line {line}: f does not increase")
    band = (f > 5e-4) & (f < 0.01)
    if band.sum() < 2:
        raise InputError(f"{path}: f has fewer than two values from 0.0005 to 0.01; is it in Hz?")
    for name in sorted(table.keys() - {"f"}):
        for line in lines[(table[name] <= 0) & (f > 0)]:
            raise InputError(f"{path}, line {line}: the spectrum of {name} is not above zero")
        ratio = np.median(table[name][band] / detector.psd(name, f[band]))
        if not 1e-3 < ratio < 1e3:
            raise InputError(
                f"{path}: {name} is {ratio:.1g} times the noise of {detector.name}; give the channel's power "
                "spectrum in fractional frequency, not an amplitude spectrum or a strain sensitivity"
            )
    return tabulate(detector, {name: column[f > 0] for name, column in table.items()})


def _spectrum_column(header: str) -> str | None:
    word = header.lower().removeprefix("s_").removeprefix("psd_")
    names = {"f": "f", "freq": "f", "frequency": "f", "psd": "psd"}
    return names.get(word, word.upper() if word.upper() in CHANNELS else None)


def configured(
    orbit: str = "equal", epoch: float | None = None, spectrum: str | None = None, **options: Any
) -> Detector:
    """A detector from a config's keys, in which `orbit` may name a file and `spectrum` does."""
    if spectrum and options.get("galaxy"):
        raise InputError("galaxy cannot be added to a spectrum from a file, which stands for all the noise")
    if orbit in ORBITS:
        if epoch is not None:
            raise InputError("epoch applies only to an orbit from a file; use kappa")
        result = make_detector(orbit=orbit, **options)
    elif not Path(orbit).exists():
        raise InputError(f"orbit {orbit!r} is neither {' nor '.join(ORBITS)} nor a file that exists")
    else:
        result = with_orbits(make_detector(**options), orbit, epoch)
    return with_spectrum(result, spectrum) if spectrum else result
