"""Let an interrupted run of dynesty carry on where it stopped."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from emrilab.provenance import code_hash

INTERVAL = 10.0  # seconds between checkpoints


@contextmanager
def resumable(sampler: Any, folder: Path | None, *identity: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The sampler, or the furthest saved copy of it, and the arguments that make `run_nested` save and resume.

    Files are named after the code and `identity`, which must hold all that decides the run, so a
    stale one is never found. Each process writes its own, so two copies of a job cannot mix theirs.
    """
    if folder is None:
        yield sampler, {}
        return
    folder.mkdir(parents=True, exist_ok=True)
    key = sha256(code_hash("inference").encode() + pickle.dumps(identity)).hexdigest()[:24]
    saved = [copy for path in folder.glob(f"{key}.*.save") if (copy := _restore(type(sampler), path))]
    if saved:
        sampler = max(saved, key=lambda copy: copy.ncall)
        print(f"Resuming dynesty from a checkpoint, after {sampler.ncall} calls", flush=True)
    own = folder / f"{key}.{os.urandom(4).hex()}.save"
    yield sampler, {"resume": bool(saved), "checkpoint_file": str(own), "checkpoint_every": INTERVAL}
    for path in folder.glob(f"{key}.*.save"):
        path.unlink(missing_ok=True)


def _restore(kind: Any, path: Path) -> Any:
    try:
        return kind.restore(str(path))
    except Exception:  # unpickling a damaged file can raise nearly anything
        path.unlink(missing_ok=True)
        return None
