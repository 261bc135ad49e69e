"""The version of the code, and hashes of the source files that a result depends on."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.2.1"

# Each layer imports only from those before it, and from the modules beside this one.
LAYERS = ("orbits", "waveforms", "detectors", "data", "likelihood", "inference")
_ROOT = Path(__file__).parent


@cache
def code_hash(layer: str, *study_modules: str) -> str:
    """Twelve hex digits over a layer, all that it may import, and the named modules of `study`."""
    files = sorted(_ROOT.glob("*.py"))
    for name in LAYERS[: LAYERS.index(layer) + 1] if layer else ():
        files += sorted(path for path in (_ROOT / name).iterdir() if path.suffix in (".py", ".csv"))
    files += [_ROOT / "study" / f"{name}.py" for name in study_modules]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
