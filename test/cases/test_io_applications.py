"""Packaged programs that write through MPI-IO: with room, and on a disk that is too small."""

import subprocess

import pytest

from harness import PROGRAMS, require
from harness.disks import with_small_disk

APPLICATIONS = {
    "lammps": (["lmp", "-log", "none", "-in", PROGRAMS / "io/dump.lammps"], "1m", "dump.mpiio"),
    "cp2k": (["cp2k.popt", "-i", PROGRAMS / "io/cube.cp2k"], "128k", ".cube"),
}


@pytest.fixture
def packaged(openmpi):
    if not openmpi.is_system:
        pytest.skip("packaged programs are built for the system's MPI")
    return openmpi


def run(start, mpi, name, disk_size):
    command = APPLICATIONS[name][0]
    require(command[0])
    job = start(mpi, 2, *command, prefix=with_small_disk(disk_size), mpirun=["--wdir", "small"],
                env={"OMP_NUM_THREADS": 1, "MPIWHY_TIMEOUT": "60s"})
    assert job.wait() == 0, job.describe()
    return job


@pytest.mark.parametrize("name", APPLICATIONS)
def test_with_room_there_is_no_finding(start, packaged, name):
    job = run(start, packaged, name, "64m")
    assert not job.report().problems, job.text_report()
    assert "checked" in job.report()["io_checks"]


@pytest.mark.parametrize("name", APPLICATIONS)
def test_a_full_disk_is_lost_data(start, packaged, name):
    _, too_small, output = APPLICATIONS[name]
    job = run(start, packaged, name, too_small)
    finding = job.report().problems[0]
    assert finding["kind"] in ("short-write", "data-loss") and finding["layer"] == "storage"
    assert f"{output}: the disk is full" in finding["summary"]
    assert "lost write" in job.stderr


@pytest.mark.parametrize("verify", ["no", "yes"])
def test_parallel_hdf5_gets_no_finding(start, packaged, verify):
    require("pkg-config")
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "hdf5-openmpi"],
                           capture_output=True, text=True)
    if flags.returncode:
        pytest.skip("parallel HDF5 is not installed")
    job = start(packaged, 3, packaged.compile("io/fields.c", *flags.stdout.split()),
                env={"MPIWHY_VERIFY_IO": verify})
    assert job.wait() == 0, job.describe()
    assert not job.report().problems, job.text_report()
    assert ("read back from" in job.report()["io_checks"]) == (verify == "yes")
