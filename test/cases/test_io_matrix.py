"""Every family of write, under each MPI-IO implementation, on disks that really fail.

The judge is the file itself: programs/io/matrix.c reads each one back without MPI.
"""

import re

import pytest

from harness import facts
from harness.disks import with_faultfs, with_small_disk
from harness.io import findings_about

PLACED = ["write", "write_at", "write_all", "write_at_all", "write_all_begin", "write_at_all_begin",
          "iwrite", "iwrite_at", "iwrite_all", "iwrite_at_all"]
SHARED = ["write_shared", "write_ordered", "write_ordered_begin", "iwrite_shared"]
EVERY_CALL = PLACED + SHARED
STRIDED = [f"{call}+strided+derived" for call in PLACED]
LOSSES = {"short-write", "data-loss", "io-error"}
VERIFY = {"MPIWHY_VERIFY_IO": "yes"}


def play(start, implementation, folder, names, prefix=(), env=None):
    """Returns the job, its report, and the finding for each file that differs."""
    names = [name for name in names if implementation.survives(name, folder)]
    job = implementation.start(start, 2, "io/matrix.c", folder, *names, prefix=prefix, env=env)
    assert job.wait() == 0, job.describe()
    verdicts = dict(re.findall(r"^(\S+) (whole|differs)$", job.stdout, re.MULTILINE))
    assert list(verdicts) == names
    report = job.report()
    found = {name: findings_about(report.problems, name) for name in names}
    assert {name: len(found[name]) for name in names} == \
        {name: int(verdicts[name] == "differs") for name in names}, job.text_report()
    losses = {name: findings[0] for name, findings in found.items() if findings}
    assert len(report.problems) == len(losses)
    for finding in losses.values():
        assert finding["kind"] in LOSSES
        assert (finding["severity"], finding["layer"]) == ("error", "storage")
        assert finding["sites"][0]["file"].endswith("matrix.c")
    return job, report, losses


def ending(names, suffix):
    return [name + suffix for name in names]


@pytest.mark.parametrize("env", [{}, VERIFY], ids=["default", "verified"])
def test_whole_files_get_no_finding(start, implementation, env):
    job, report, losses = play(start, implementation, ".", ending(EVERY_CALL + STRIDED, ".dat"),
                               env=env)
    assert not losses and "lost write" not in job.stderr
    assert ("read back from" if env else "not read back") in report["io_checks"]
    assert "overlap and gap check was partial" in report["io_checks"]


@pytest.mark.parametrize("names", [EVERY_CALL, STRIDED, ending(PLACED[:4] + STRIDED[:4], "+sized")],
                         ids=["contiguous", "strided", "sized"])
def test_full_disk(start, implementation, names):
    _, _, losses = play(start, implementation, "small", ending(names, ".dat"), with_small_disk())
    assert len(losses) >= 4
    for name, finding in losses.items():
        if "shared" not in name and "ordered" not in name:
            assert "disk is full" in finding["summary"] and "tmpfs" in facts(finding)


def test_size_limit(start, implementation):
    names = ending(PLACED + STRIDED[:4], "+limit.dat")
    _, _, losses = play(start, implementation, ".", names)
    assert len(losses) >= 10
    assert all("size limit" in finding["summary"] for finding in losses.values())


@pytest.mark.parametrize("names", [
    ending(EVERY_CALL, ".tail"),
    ending(EVERY_CALL[:5] + STRIDED[:3], ".short") + ending(PLACED[:3], ".quota")
    + ["write+sync.late", "write_all+strided+sync.late", "write_at.late", "iwrite.late"],
    ending(PLACED[:6] + STRIDED[:4], ".dribble") + ending(STRIDED[:6], "+sync.tail"),
], ids=["tail", "refusals", "dribble"])
def test_faulty_file_system(start, implementation, names):
    _, _, losses = play(start, implementation, "fuse", names, with_faultfs(implementation.mpi))
    assert losses
    for name, finding in losses.items():
        if name.endswith(".tail"):
            assert finding["kind"] == "data-loss" and "bytes 98,304-131,071" in facts(finding)
    if "write_all.quota" in losses and implementation.name != "ompio":
        assert "quota" in losses["write_all.quota"]["summary"]


def test_dropped_middle_shows_on_reading_back(start, implementation):
    names = ending(PLACED + STRIDED[:4] + STRIDED[6:7], ".middle") + ["write_all+sized.tail"]
    job, report, losses = play(start, implementation, "fuse", names,
                               with_faultfs(implementation.mpi), VERIFY)
    assert "read back from storage;" in report["io_checks"]
    assert len(losses) >= 14
    for name, finding in losses.items():
        assert finding["kind"] == "data-loss"
        if name.endswith(".middle") and "strided" not in name:
            assert finding["ranks"] == [1] and "bytes 98,304-106,495 of" in facts(finding)
    assert job.stderr.count("/write.middle") == 1


def test_nonblocking_write_that_crashes_ompio(start, openmpi):
    job = start(openmpi, 2, openmpi.compile("io/matrix.c"), "small", "iwrite_at.dat",
                prefix=with_small_disk(), mpirun=["--mca", "io", "ompio"])
    assert job.wait() != 0
    assert "MPI_File_iwrite_at on file iwrite_at.dat" in facts(job.report().problems[0])
