"""Interruptions, damaged checkpoints and full disks."""

import resource
import signal

import numpy as np
import pytest

import emrilab as el
from emrilab.data import files
from emrilab.inference import checkpoints, samplers


class Killed(BaseException):
    pass


@pytest.mark.parametrize("dynamic", [False, True])
def test_dynesty_resumes_exactly_and_never_from_a_bad_checkpoint(
    kerr, modes, dynamic, tmp_path, monkeypatch, capsys
):
    def analyse(seed=1):
        return el.analyse(kerr, seed, modes, live_points=100, dynamic=dynamic, checkpoints=tmp_path)

    def interrupt():
        calls, healthy = iter(range(400)), samplers._UnderMixture.ln_l

        def ln_l(self, point):
            if next(calls, None) is None:
                raise Killed
            return healthy(self, point)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(checkpoints, "INTERVAL", 0.0)
            patch.setattr(samplers._UnderMixture, "ln_l", ln_l)
            analyse()
        (saved,) = tmp_path.iterdir()
        return saved

    def resumed():
        return "Resuming" in capsys.readouterr().out

    whole, saved = analyse(), interrupt()
    assert analyse(seed=2).ln_z != whole.ln_z
    assert not resumed()  # another run's checkpoint is not this one's
    again = analyse()
    assert resumed()
    assert (again.ln_z, again.calls, again.checks) == (whole.ln_z, whole.calls, whole.checks)
    assert not list(tmp_path.iterdir())

    saved = interrupt()
    saved.write_bytes(saved.read_bytes()[:-100])
    assert analyse().ln_z == whole.ln_z
    assert not resumed()


def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "result.h5"
    files.write(path, "test", {"run": 1}, {})
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            files.write(path, "test", {"run": 2}, {"x": np.zeros(1_000_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert files.read(path, "test")[0] == {"run": 1}
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with files.atomic(tmp_path / "table.csv") as one, files.atomic(tmp_path / "table.csv") as other:
        one.write_text("first")
        other.write_text("second, and longer")
    assert (tmp_path / "table.csv").read_text() == "first"
