"""The smoke study through a real one-node Slurm on loopback. It needs root, and EMRILAB_TEST_SLURM=1."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from workflow_support import copy, snakemake

CONFIGURATION = Path("/etc/slurm/slurm.conf")  # the plugin's inner srun looks nowhere else
TARGETS = ("all", "ensembles")
MARK = "# Written by emrilab's tests, which also remove it.\n"


def claim(path):
    if os.path.lexists(path) and not (path.is_file() and path.read_text().startswith(MARK)):
        raise FileExistsError(f"{path} was not written by these tests, so they leave it alone")


@contextmanager
def cluster():
    claim(CONFIGURATION)
    host = socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        settings = f"""ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmUser=root
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthInfo=socket={folder}/munge.sock
            StateSaveLocation={folder}/state SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid SlurmdPidFile={folder}/slurmd.pid
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none
            SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory""".split()
        settings += [f"NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000"]
        settings += ["PartitionName=main Nodes=ALL Default=YES MaxTime=60 State=UP"]
        CONFIGURATION.write_text(MARK + "\n".join(settings) + "\n")
        try:
            munge = [f"--{option}-file={folder}/munged.{option}" for option in ("key", "pid", "log", "seed")]
            subprocess.run(["mungekey", "-c", "-k", folder / "munged.key"], check=True)
            for command in ["munged", "-S", folder / "munge.sock", *munge], ["slurmctld"], ["slurmd"]:
                subprocess.run(command, check=True)
            yield
        finally:
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(["scancel", "--partition=main"], timeout=20)
            for daemon in "slurmd", "slurmctld", "munged":
                with suppress(OSError):
                    os.kill(int((folder / f"{daemon}.pid").read_text()), signal.SIGTERM)
                    time.sleep(1.5)
            CONFIGURATION.unlink()


def test_someone_elses_configuration_is_left_alone(tmp_path):
    path = tmp_path / "slurm.conf"
    claim(path)
    path.write_text("ClusterName=production\n")
    with pytest.raises(FileExistsError):
        claim(path)


@pytest.mark.skipif(
    os.environ.get("EMRILAB_TEST_SLURM") != "1", reason="set EMRILAB_TEST_SLURM=1, as .ci/run does"
)
def test_slurm_gives_the_local_tables(tmp_path):
    local, remote = copy(tmp_path / "local"), copy(tmp_path / "remote")
    with cluster(), ThreadPoolExecutor() as pool:
        meanwhile = pool.submit(snakemake, local, *TARGETS)
        assert "submitted with SLURM jobid" in snakemake(remote, *TARGETS, "--profile", "slurm")
        meanwhile.result()
    tables = sorted(path.relative_to(local) for path in local.glob("results/tables/*.csv"))
    assert len(tables) > 6 and Path("results/tables/error_rates.csv") in tables
    for table in tables:
        assert (remote / table).read_text() == (local / table).read_text(), table
