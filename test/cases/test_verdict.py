"""With only the preload, a job that fails says why in its own standard error, once."""

import os
import signal
import subprocess

import pytest

from harness import line_of
from harness.disks import with_small_disk

FATES = "verdict/fates.c"
PATIENT = {"MPIWHY_TIMEOUT": "60s"}
long = pytest.mark.long


def verdicts(job):
    return [line for line in job.stderr.splitlines() if line.startswith("error: ")]


def assert_one_verdict(job, words):
    assert len(verdicts(job)) == 1 and words in verdicts(job)[0], job.describe()
    assert job.stderr.count("mpiwhy: job ") == 1, job.describe()


def await_start(job):
    job.wait_until(lambda: "started" in job.stdout)


def signal_all_ranks(job, count, number):
    for pid in [job.rank_pid(rank) for rank in range(count)]:
        os.kill(pid, number)


@pytest.fixture
def on_two_hosts(start, two_hosts, hydra_on_two_hosts, tmp_path):
    """Ranks 0-1 are on alpha and 2-3 on beta. The logs are "shared", "local" or "unwritable"."""
    def launch(mpi, logs, *arguments, env=None, prefix=(), mpirun=()):
        hosts = hydra_on_two_hosts(2) if mpi.family == "mpich" else ["-H", "alpha:2,beta:2"]
        directory = {"shared": tmp_path / "logs", "local": f"{tmp_path}/$(hostname)",
                     "unwritable": "/dev/null/logs"}[logs]
        return start(mpi, 4, "sh", "-c", f'MPIWHY_DIR={directory} exec "$@"', "sh",
                     mpi.compile(FATES), *arguments, mpirun=[*hosts, *mpirun],
                     prefix=[*prefix, *two_hosts()],
                     env=PATIENT | {"UCX_TLS": "tcp,self"} | (env or {}))
    return launch


@pytest.mark.parametrize("fate, words, statuses", [
    ("crash", "rank 2 crashed", {139, 11}),
    ("all-abort", "called MPI_Abort with code 7", {7}),
    pytest.param("exit", "rank 2 exited with status 3", {3, 9}, marks=long),
    pytest.param("failed-exit", "exited with status 5", {5}, marks=long),
])
def test_death_is_explained_once_and_keeps_its_status(start, each_mpi, fate, words, statuses):
    job = start(each_mpi, 3, each_mpi.compile(FATES), fate, env=PATIENT)
    assert job.wait() in statuses, job.describe()
    assert_one_verdict(job, words)
    assert f"more: mpiwhy merge {job.logs}/" in job.stderr and job.stdout.startswith("started")
    if fate == "crash":
        assert f"fates.c:{line_of(FATES, 'crashes')}" in verdicts(job)[0]


def test_the_rows_beside_the_jobs_site_file_are_used(start, mpi, tmp_path):
    (tmp_path / "site.conf").touch()
    (tmp_path / "site.causes").write_text("ours crash | Ours.\n signal SIGSEGV\n lead ticket 7\n")
    job = start(mpi, 3, mpi.compile(FATES), "crash",
                env=PATIENT | {"MPIWHY_CONFIG": tmp_path / "site.conf"})
    job.wait()
    assert_one_verdict(job, "error: ticket 7: rank 2 crashed")


@long
def test_the_first_rank_to_fail_still_decides_the_status(start, openmpi):
    job = start(openmpi, 3, openmpi.compile(FATES), "two-exits", env=PATIENT)
    assert job.wait() == 3, job.describe()
    assert_one_verdict(job, "rank 2 exited with status 3")


@long
def test_survivors_speak_for_a_rank_that_was_killed(start, openmpi):
    job = start(openmpi, 3, openmpi.compile(FATES), "sigkill", env=PATIENT)
    assert job.wait() == 137
    assert_one_verdict(job, "rank 2 was killed without warning")


@pytest.mark.parametrize("state", ["mapped", pytest.param("buffered", marks=long)])
def test_data_lost_by_a_job_that_exits_0(start, mpi, state):
    job = start(mpi, 3, mpi.compile(FATES), "lose", prefix=with_small_disk(),
                env=PATIENT | {"MPIWHY_STATE": state})
    assert job.wait() == 0
    assert_one_verdict(job, "ranks 0-2 lost")


@pytest.mark.parametrize("fate", ["finalize-at-exit", pytest.param("survive", marks=long)])
def test_what_only_looks_like_a_death_is_not_judged(start, mpi, fate):
    job = start(mpi, 2, mpi.compile(FATES), fate, env=PATIENT)
    assert (job.wait(), job.stderr) == (0, "")
    assert not list(job.logs.glob("*/.said-*"))


@long
def test_a_wait_past_the_timeout_for_a_busy_rank_gets_no_line(start, mpi):
    job = start(mpi, 2, mpi.compile(FATES), "slow", env={"MPIWHY_TIMEOUT": "2s"})
    job.wait_until(lambda: "still-stalled" in job.log(0))
    (job.cwd / "go").touch()
    assert (job.wait(), job.stderr) == (0, "")


@long
def test_a_wait_of_ten_timeouts_is_reported_and_taken_back(start, mpi):
    job = start(mpi, 2, mpi.compile(FATES), "slow", env={"MPIWHY_TIMEOUT": "0.3s"})
    job.wait_until(lambda: "more: " in job.stderr)
    assert_one_verdict(job, "rank 1")
    (job.cwd / "go").touch()
    assert job.wait() == 0 and not list(job.logs.glob("*/.said-hang"))


@long
def test_hang_is_reported_and_not_repeated_when_the_job_is_ended(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile(FATES), "deadlock", env=PATIENT)
    job.wait_until(lambda: "more: " in job.stderr)
    assert job.running
    assert_one_verdict(job, "deadlock")
    signal_all_ranks(job, 2, signal.SIGTERM)
    job.wait()
    assert len(verdicts(job)) == 1 and job.stderr.count("while it was hung") == 1, job.describe()


@long
@pytest.mark.parametrize("state", ["mapped", "buffered"])
def test_job_that_is_ended_at_work_says_so(start, each_mpi, state):
    job = start(each_mpi, 2, each_mpi.compile(FATES), "work", env=PATIENT | {"MPIWHY_STATE": state})
    await_start(job)
    signal_all_ranks(job, 2, signal.SIGTERM)
    job.wait()
    assert job.stderr.count("mpiwhy: ") == 1 and "while it was working" in job.stderr
    assert not verdicts(job)


def test_kill_ends_even_a_program_that_would_exit_0(start, mpi):
    job = start(mpi, 2, mpi.compile(FATES), "deadlock", "handle-sigterm",
                env=PATIENT | {"MPIWHY_KILL": "certain"})
    assert job.wait() == 124, job.describe()
    assert_one_verdict(job, "deadlock")
    assert job.stderr.count("it can never finish") == 1
    assert [found["kind"] for found in job.report().problems] == ["deadlock"]


@long
def test_kill_at_the_timeout_with_no_report(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile(FATES), "slow",
                env={"MPIWHY_KILL": "timeout", "MPIWHY_REPORT": "never"})
    assert job.wait() != 0
    assert job.stderr.count("mpiwhy: ") == 1 and "no progress for" in job.stderr
    assert job.report().problems[0]["kind"] == "stalled-rank"


@long
def test_a_suspended_job_is_neither_reported_nor_ended(start, mpi):
    """The keeper is in a session of its own, so Ctrl-Z does not stop it."""
    job = start(mpi, 2, mpi.compile(FATES), "work", env={"MPIWHY_KILL": "timeout"})
    await_start(job)
    signal_all_ranks(job, 2, signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        job.process.wait(6)
    signal_all_ranks(job, 2, signal.SIGCONT)
    job.wait_until(lambda: job.log().count(" suspended ") == 2)
    assert job.report()["job"]["status"] == "running" and job.stderr == ""


@long
def test_a_spawned_world_and_its_parent_share_one_verdict(start, openmpi):
    job = start(openmpi, 1, openmpi.compile(FATES), "spawn", env=PATIENT)
    assert job.wait() != 0
    assert_one_verdict(job, "crashed")


@long
def test_report_never(start, mpi):
    job = start(mpi, 2, mpi.compile(FATES), "abort", env={"MPIWHY_REPORT": "never"})
    assert job.wait() == 7 and "mpiwhy" not in job.stderr


@long
@pytest.mark.parametrize("fate, options", [("crash", []), ("deadlock", ["--kill=certain"])])
def test_nothing_is_said_twice_under_run(start, each_mpi, fate, options):
    job = start(each_mpi, 2, each_mpi.compile(FATES), fate, mode="run", options=options)
    assert job.wait() != 0
    assert len(verdicts(job)) == 1 and job.stderr.count("ending job") == len(options)


@long
@pytest.mark.parametrize("logs", ["shared", "local", "unwritable"])
@pytest.mark.parametrize("fate, words", [("crash", "rank 3 crashed"), ("all-abort", "MPI_Abort")])
def test_two_hosts_give_one_verdict_on_a_death(on_two_hosts, each_mpi, logs, fate, words):
    job = on_two_hosts(each_mpi, logs, fate)
    assert job.wait() != 0
    assert_one_verdict(job, words)
    assert ("can read no record of 2 of the 4 ranks" in job.stderr) == (logs != "shared")


@long
@pytest.mark.parametrize("logs", ["shared", "local"])
def test_two_hosts_give_one_verdict_on_lost_data(on_two_hosts, openmpi, logs):
    job = on_two_hosts(openmpi, logs, "lose", prefix=with_small_disk())
    assert job.wait() == 0
    assert_one_verdict(job, "ranks 0-3 lost" if logs == "shared" else "ranks 0-1 lost")


@long
@pytest.mark.parametrize("logs, kill", [("shared", "certain"), ("local", "timeout"),
                                        ("unwritable", "timeout")])
def test_two_hosts_give_one_verdict_on_a_hang(on_two_hosts, openmpi, logs, kill):
    job = on_two_hosts(openmpi, logs, "deadlock", env={"MPIWHY_KILL": kill, "MPIWHY_TIMEOUT": "2s"})
    assert job.wait() == 124, job.describe()
    assert job.stderr.count("mpiwhy: job ") == job.stderr.count("ending job") == 1, job.describe()
    assert logs != "shared" or "deadlock: ranks 0-3" in job.stderr


@long
def test_kill_reaches_the_hosts_that_the_launcher_would_leave(on_two_hosts, mpich):
    job = on_two_hosts(mpich, "shared", "deadlock", env={"MPIWHY_KILL": "certain"},
                       mpirun=["-disable-auto-cleanup"])
    assert job.wait() != 0
    assert_one_verdict(job, "deadlock: ranks 0-3")
