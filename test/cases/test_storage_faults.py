"""Whatever befalls the log directory, the job's output and exit status are as without mpiwhy."""

import ctypes
import errno
import os
import shutil
from pathlib import Path

import pytest

from harness import mpiwhy
from harness.disks import with_faultfs, with_small_disk

GATED = "harm/gated.c"
QUICK_STALL = {"MPIWHY_TIMEOUT": "0.2s"}
both_states = pytest.mark.parametrize("state", ["mapped", "buffered"])


@pytest.fixture
def tolerant_mpi(mpi):
    if mpi.family != "openmpi":
        pytest.skip("MPICH 5 itself does not survive this")
    return mpi


def open_gate(job):
    (job.cwd / "go").touch()


def wait_at_gate(job):
    job.wait_until(lambda: "before" in job.stdout)


def seen_by(job, name):
    """A path in the job's directory, through the mounts that only the job has."""
    return Path(f"/proc/{job.process.pid}/root{job.cwd}/{name}")


def after_shell(script):
    return ["sh", "-c", script + ' && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def bare_output(mpi, module_start):
    job = module_start(mpi, 2, mpi.compile(GATED), mode="bare")
    open_gate(job)
    assert job.wait() == 0
    return job.stdout


@pytest.fixture
def finish(bare_output):
    """Lets the job end, compares it with the bare run, and returns what mpiwhy said of faults."""
    def check(job):
        open_gate(job)
        assert job.wait() == 0, job.describe()
        assert job.stdout == bare_output
        return [line for line in job.stderr.splitlines() if "the job goes on" in line]
    return check


def assert_one(lines, reason):
    assert len(lines) == 1 and lines[0].startswith("mpiwhy: ") and reason in lines[0], lines


def test_missing_directory_is_made_and_outlasts_chdir(mpi, start, finish, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    job = start(mpi, 2, mpi.compile(GATED), "wander", cwd=tmp_path,
                env={"MPIWHY_DIR": "new/deep dir", "MPIWHY_STATE": "buffered"})
    assert finish(job) == []
    job.logs = tmp_path / "new/deep dir"
    assert job.log().count(" finalized") == 2
    assert not os.listdir(tmp_path / "elsewhere")


def test_directory_that_cannot_be_made(mpi, start, finish):
    job = start(mpi, 2, mpi.compile(GATED), env={"MPIWHY_DIR": "/dev/null/logs"})
    assert_one(finish(job), "/dev/null/logs: Not a directory")


@pytest.mark.parametrize("state, preparation, reason", [
    ("mapped", "mount -o remount,ro small", "Read-only file system"),
    ("mapped", "! cat /dev/zero >small/filler 2>&-", "No space left on device"),
    ("buffered", "! cat /dev/zero >small/filler 2>&-", "No space left on device"),
])
def test_read_only_or_full_disk(mpi, start, finish, state, preparation, reason):
    job = start(mpi, 2, mpi.compile(GATED), prefix=with_small_disk() + after_shell(preparation),
                env={"MPIWHY_DIR": "small/logs", "MPIWHY_STATE": state})
    assert_one(finish(job), reason)


@both_states
def test_size_limit_set_in_mid_run(tolerant_mpi, start, finish, state):
    job = start(tolerant_mpi, 2, tolerant_mpi.compile(GATED), "limit-size",
                env={"MPIWHY_STATE": state} | QUICK_STALL)
    job.wait_until(lambda: job.log().count(" stall ") >= 2)
    assert finish(job) == []
    assert job.report()["job"]["status"] == "finished"


def test_size_limit_below_the_record(openmpi, start):
    """With one rank, since the limit is also too small for MPI's shared memory."""
    job = start(openmpi, 1, openmpi.compile(GATED), "limit-size-first",
                mpirun=["--mca", "pml", "ob1", "--mca", "btl", "self"])
    open_gate(job)
    assert job.wait() == 0 and "after" in job.stdout, job.describe()
    assert job.report()["job"]["status"] == "finished"


@both_states
def test_directory_deleted_in_mid_run(mpi, start, finish, state):
    job = start(mpi, 2, mpi.compile(GATED), env={"MPIWHY_STATE": state})
    wait_at_gate(job)
    job.wait_until(lambda: job.log().count(" mpi ") == 2)
    shutil.rmtree(job.logs.rename(job.cwd / "doomed"), ignore_errors=True)
    assert_one(finish(job), "No such file or directory")
    assert not job.logs.exists()


@pytest.mark.parametrize("deed", ["nothing", "take-sigbus"])
def test_files_truncated_in_mid_run(each_mpi, start, finish, deed):
    job = start(each_mpi, 2, each_mpi.compile(GATED), deed)
    wait_at_gate(job)
    os.truncate(next(job.logs.glob("*/*.record")), 0)
    job.wait_until(lambda: "truncated" in job.stderr)
    assert_one(finish(job), "truncated")
    merged = mpiwhy("merge", job.logs)
    assert ".record is empty" in " ".join((merged.stdout + merged.stderr).split())


def test_directory_that_never_answers(mpi, start, finish):
    """Rank 0 comes when the keeper is already stuck."""
    late = after_shell('until [ "$PMI_RANK$OMPI_COMM_WORLD_RANK" = 1 ] || '
                       "grep -q @mpiwhy /proc/net/unix; do sleep 0.05; done")
    job = start(mpi, 2, *late, mpi.compile(GATED), env={"MPIWHY_DIR": "fuse/logs"},
                prefix=with_faultfs(mpi) + after_shell("touch backing/.hang"))
    assert_one(finish(job), "does not answer")


def test_directory_that_stops_answering(mpi, start, finish):
    job = start(mpi, 2, mpi.compile(GATED), "first-ends-last", prefix=with_faultfs(mpi),
                env={"MPIWHY_DIR": "fuse/logs"} | QUICK_STALL)
    wait_at_gate(job)
    backing = seen_by(job, "backing")
    job.wait_until(lambda: len(list(backing.glob("logs/*/*.record"))) == 1)
    (backing / ".hang").touch()
    assert_one(finish(job), "does not answer")


def test_records_catch_up_when_the_directory_answers_again(mpi, start):
    job = start(mpi, 2, mpi.compile("harm/stuck.c"), "hang", env={"MPIWHY_DIR": "fuse/logs"},
                prefix=with_faultfs(mpi) + after_shell("touch backing/.hang"))
    job.wait_until(lambda: "done" in job.stdout)
    seen_by(job, "backing/.hang").unlink()
    job.logs = seen_by(job, "backing/logs")
    job.wait_for_report(lambda report: report.of_kind("deadlock"))


def test_no_descriptors_left(tolerant_mpi, start, finish):
    job = start(tolerant_mpi, 2, tolerant_mpi.compile(GATED), "use-up-descriptors",
                env=QUICK_STALL)
    job.wait_until(lambda: job.log().count(" stall ") >= 2)
    assert finish(job) == []
    assert not job.report().problems


def kernel_lends_descriptors():
    pidfd_getfd = 438
    libc = ctypes.CDLL(None, use_errno=True)
    return libc.syscall(pidfd_getfd, -1, 0, 0) < 0 and ctypes.get_errno() == errno.EBADF


def test_the_watchdog_needs_none_of_the_programs_descriptors(tolerant_mpi, start, finish):
    if not kernel_lends_descriptors():
        pytest.skip("pidfd_getfd is missing or forbidden")
    job = start(tolerant_mpi, 2, tolerant_mpi.compile(GATED), "use-up-descriptors",
                env=QUICK_STALL)
    job.wait_until(lambda: job.log().count(" < await_file+") >= 2)
    assert finish(job) == []


def test_program_that_closes_and_reuses_all_descriptors(tolerant_mpi, start, finish):
    job = start(tolerant_mpi, 2, tolerant_mpi.compile(GATED), "replace-descriptors",
                env={"MPIWHY_STATE": "buffered"})
    assert finish(job) == []
    assert (job.cwd / "precious").read_bytes() == b""
    assert not job.report().problems


@pytest.mark.long
def test_tables_overflow_and_no_message_is_kept(each_mpi, start):
    program = each_mpi.compile("harm/overflow.c")
    bare = start(each_mpi, 2, program, mode="bare")
    assert bare.wait() == 0, bare.describe()
    job = start(each_mpi, 2, program)
    assert job.wait() == 0, job.describe()
    assert job.stdout == bare.stdout
    assert not job.report().problems
    assert "not all calls of ranks 0-1" in " ".join(job.text_report().split())
    files = list(job.logs.glob("*/*"))
    assert files and not any(b"contents of a message" in path.read_bytes() for path in files)
