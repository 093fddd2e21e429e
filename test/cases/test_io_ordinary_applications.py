"""Packaged programs that write ordinary files: with room, and on a full disk."""

import pytest

from harness import PROGRAMS, require
from harness.disks import with_small_disk

pytestmark = pytest.mark.long
INPUTS = PROGRAMS / "io"
APPLICATIONS = {
    **{f"lammps-{how}": (["lmp", "-log", "none", "-var", "how", how, "-in",
                          INPUTS / "outputs.lammps"], "out")
       for how in ("dump", "restart", "data")},
    "cp2k": (["cp2k.popt", "-i", INPUTS / "restart.cp2k"], "argon-1.restart"),
    "elk": (["elk-lapw"], "EIGVAL.OUT"),
}


def run(start, mpi, name, fill="true", **how):
    """The job runs in the small disk, which is kept as the folder "copy"."""
    command = APPLICATIONS[name][0]
    require(command[0])
    if not mpi.is_system:
        pytest.skip("packaged programs are built for the system's MPI")
    script = f'cd small; cp {INPUTS}/elk.in .; {fill}; "$@"; s=$?; cp -r . ../copy; exit $s'
    return start(mpi, 2, *command, prefix=[*with_small_disk("16m"), "sh", "-c", script, "sh"],
                 env={"OMP_NUM_THREADS": 1}, **how)


def output(job, name):
    content = (job.directory / "copy" / APPLICATIONS[name][1]).read_bytes()
    return [line for line in content.split(b"\n")
            if not line.startswith(b" # current ") and b"AVECPU" not in line]


@pytest.mark.parametrize("name", APPLICATIONS)
def test_with_room_the_files_are_the_same(start, openmpi, name):
    recorded = run(start, openmpi, name, mode="run", options=["--fail-on-error"])
    assert recorded.wait() == 0, recorded.describe()
    assert not recorded.report().problems, recorded.text_report()
    bare = run(start, openmpi, name, mode="bare")
    assert bare.wait() == 0
    assert output(recorded, name) == output(bare, name)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_a_full_disk_is_lost_data(start, openmpi, name):
    job = run(start, openmpi, name, "cat /dev/zero >ballast", mode="run",
              options=["--fail-on-error"])
    dies_of_exception = name == "lammps-data"
    assert job.wait() == (134 if dies_of_exception else 1), job.describe()
    finding = job.report().problems[0]
    assert finding["layer"] == "storage" and finding["summary"].endswith("the disk is full")
