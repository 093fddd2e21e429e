"""A record that is copied, as on network storage, gives what a mapped one does."""

import os
import signal
from pathlib import Path

import pytest

from harness.disks import with_small_disk
from harness.tool import wait_until

states = pytest.mark.parametrize("state", [pytest.param("mapped", marks=pytest.mark.long),
                                           "buffered"])


def last_report(job):
    """A keeper outlives its ranks by a moment."""
    wait_until(lambda: job.report()["job"]["status"] == "unfinished", job.describe)
    return job.report()


def fill(path):
    with pytest.raises(OSError, match="No space left"), open(path, "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def on_small_disk(start, mpi, program, *arguments, state, options=()):
    """A job under `run`, and its log disk as seen from here."""
    job = start(mpi, 2, mpi.compile(program), *arguments, mode="run", prefix=with_small_disk("2m"),
                options=["--dir=small/logs", f"--state={state}", *options])
    disk = Path(f"/proc/{job.process.pid}/root{job.cwd}/small")
    job.logs = disk / "logs"
    job.wait_until(lambda: job.log().count(" mpi ") == 2)
    return job, disk


def test_a_stopped_rank_is_named_and_ends_the_job_at_its_timeout(start, mpi):
    job = start(mpi, 2, mpi.compile("harm/endless.c"), 1, mode="run",
                options=["--kill=timeout", "--timeout=1s", "--state=buffered"])
    job.wait_until(lambda: job.log().count(" mpi ") == 2)
    os.kill(job.rank_pid(1), signal.SIGSTOP)
    assert job.wait() == 124, job.describe()
    assert "error: rank 1 has stopped running" in job.stderr


@states
def test_a_kill_under_a_launcher_that_kills_the_rest_at_once_is_on_record(start, mpich, state):
    job = start(mpich, 2, mpich.compile("deaths/die.c"), "sigkill", env={"MPIWHY_STATE": state})
    assert job.wait() != 0
    assert last_report(job).of_kind("killed")


@states
def test_a_busy_job_killed_with_its_keeper_is_said_to_be_killed(start, mpi, state):
    job = start(mpi, 2, mpi.compile("harm/endless.c"), 1, env={"MPIWHY_STATE": state},
                prefix=with_small_disk())
    job.wait_until(lambda: job.log().count(" mpi ") == 2)
    job.kill()
    report = last_report(job)
    assert report.of_kind("killed") and not any(found["certain"] for found in report.problems)


@states
def test_a_hang_is_found_after_the_log_disk_has_filled(start, mpi, state):
    job, disk = on_small_disk(start, mpi, "harm/stuck.c", "hang", state=state,
                              options=["--kill=certain"])
    fill(disk / "filler")
    assert job.wait() == 124 and "[application, certain]" in job.stderr, job.describe()


@states
def test_a_job_that_once_waited_ends_well_on_a_full_log_disk(start, mpi, state):
    job, disk = on_small_disk(start, mpi, "harm/gated.c", state=state,
                              options=["--fail-on-error", "--timeout=0.2s"])
    job.wait_until(lambda: job.log().count(" stall ") >= 2)
    fill(disk / "filler")
    (job.cwd / "go").touch()
    assert job.wait() == 0 and "no problem found" in job.stderr, job.describe()


@pytest.mark.parametrize("program, argument, words", [
    ("harm/stuck.c", "hang", "deadlock"), ("deaths/die.c", "null-pointer", "SIGSEGV")])
def test_with_no_room_at_all_the_verdict_goes_to_standard_error(start, mpi, program, argument,
                                                                words):
    job = start(mpi, 2, mpi.compile(program), argument, env={"MPIWHY_DIR": "/dev/null/logs"})
    job.wait_until(lambda: "cannot be stored" in job.stderr and words in job.stderr)


@states
def test_a_healthy_job_leaves_one_small_file_and_no_shared_memory(start, mpi, state):
    def segments():
        return {line.split()[1] for line in Path("/proc/sysvipc/shm").read_text().splitlines()}

    before = segments()
    job = start(mpi, 4, mpi.compile("harm/stuck.c"),
                env={"MPIWHY_STATE": state, "MPIWHY_TIMEOUT": "60s"})
    assert job.wait() == 0
    [file] = job.logs.glob("*/*")
    assert file.stat().st_size <= 4 * 32 * 1024
    wait_until(lambda: segments() <= before, job.describe)
