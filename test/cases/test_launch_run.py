"""`mpiwhy run` and `exec` with real launchers."""

import os
import signal
import subprocess

import pytest

from harness import LIBRARY, PROGRAMS, ROOT, TOOL, mpiwhy
from harness.record import records


def in_script(start, mpi, script):
    return start.command(TOOL, "run", "--dir=logs", "--", "sh", "-c", script, "sh",
                         *mpi.launcher(2), mpi.compile("launch/hello.c"))


def test_healthy_job_is_recorded_and_its_output_is_its_own(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("launch/hello.c"), "LD_PRELOAD", mode="run",
                env={"LD_PRELOAD": "libm.so.6"}, options=["--fail-on-error", "--kill=certain"])
    assert job.wait() == 0, job.describe()
    assert job.stdout == f"sum 1\nLD_PRELOAD=libm.so.6:{LIBRARY.resolve()}\n"
    (line,) = job.stderr[job.stderr.index("mpiwhy: "):].splitlines()
    assert line.endswith(": no problem found")
    assert job.report()["job"]["size"] == 2 and not job.report().problems


@pytest.mark.parametrize("ending, status, verdict", [
    ("true", 0, ": no problem found"),
    ("exit 3", 3, "; the launcher failed with status 3, and the records do not say why"),
    ("kill -9 $$", 137, "; the launcher was killed by SIGKILL, and the records do not say why"),
])
def test_a_launcher_that_fails_after_healthy_ranks(start, mpi, ending, status, verdict):
    job = in_script(start, mpi, f'"$@"; {ending}')
    assert job.wait() == status, job.describe()
    (line,) = [line for line in job.stderr.splitlines() if line.startswith("mpiwhy: ")]
    assert line.endswith(verdict)


@pytest.mark.parametrize("state", ["mapped", "buffered"])
@pytest.mark.parametrize("killed", [False, True])
def test_a_finalized_rank_is_not_healthy_until_it_exits(start, mpi, state, killed):
    job = start(mpi, 2, mpi.compile("launch/held.c"), "go", "late", env={"MPIWHY_STATE": state})
    job.wait_until(lambda: "started" in job.stdout and "ranks 0-1 ended after" in job.text_report())
    if killed:
        os.kill(job.rank_pid(1), signal.SIGKILL)
    (job.cwd / "go").touch()
    job.wait()
    assert (job.report()["job"]["verdict"] == "healthy") != killed, job.describe()


def test_exec_records_under_any_launcher(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("launch/hello.c"), mode="exec")
    assert (job.wait(), job.stdout) == (0, "sum 1\n") and "mpiwhy" not in job.stderr
    assert job.log(0) and job.log(1)


def test_every_program_of_a_launch_on_every_host_is_recorded(start, openmpi, two_hosts):
    hello = openmpi.compile("launch/hello.c")
    job = start(openmpi, 1, hello, ":", "-H", "beta", "-np", "1", hello, mode="run",
                mpirun=["-H", "alpha"], prefix=two_hosts())
    assert job.wait() == 0, job.describe()
    hosts = {path.name: list(records(path)) for path in job.logs.rglob("*.record")}
    assert hosts == {"host-alpha.record": [0], "host-beta.record": [1]}


def test_certain_hang_is_ended_long_before_the_timeout(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("launch/held.c"), mode="run",
                options=["--kill=certain", "--timeout=1h"])
    assert job.wait() == 124 and not job.pids(), job.describe()
    assert job.stderr.count("error: ") == 1 and "held.c" in job.stderr
    assert job.report().problems[0]["kind"] == "deadlock"


def test_hang_is_only_printed_unless_asked_and_a_signal_leaves_no_rank(start, mpi):
    job = start(mpi, 2, mpi.compile("launch/held.c"), mode="run", options=["--timeout=1h"])
    job.wait_until(lambda: "certain" in job.stderr)
    assert job.running and "ending" not in job.stderr
    job.process.terminate()
    assert job.wait() not in (0, 124) and not job.pids()


def test_slow_job_is_reported_but_not_ended_by_kill_certain(start, mpi):
    job = start(mpi, 2, mpi.compile("launch/held.c"), "go", mode="run",
                options=["--kill=certain", "--timeout=1s", "--fail-on-error"])
    job.wait_until(lambda: "no progress" in job.stderr and "rank 0" in job.stderr)
    (job.cwd / "go").touch()
    assert job.wait() == 0, job.describe()


@pytest.mark.long
def test_kill_timeout_ends_a_job_with_a_stopped_rank(start, mpi):
    job = start(mpi, 2, mpi.compile("launch/held.c"), "go", mode="run",
                options=["--kill=timeout", "--timeout=2s"])
    job.wait_until(lambda: "started" in job.stdout)
    os.kill(job.rank_pid(0), signal.SIGSTOP)
    assert job.wait() == 124 and not job.pids(), job.describe()
    assert "MPI_Barrier" in job.stderr and "no progress" in job.stderr


def test_fail_on_error_fails_a_job_that_lost_data(start, mpi):
    job = start(mpi, 4, mpi.compile(ROOT / "share/demo/checkpoint.c"), mode="run",
                options=["--fail-on-error"])
    assert job.wait() == 1 and "checkpoint written" in job.stdout, job.describe()
    assert "checkpoint.dat" in job.stderr and "--fail-on-error" in job.stderr


def no_logs_line(job):
    job.wait()
    (line,) = [line for line in job.stderr.splitlines() if line.startswith("mpiwhy: no logs: ")]
    return line


@pytest.mark.parametrize("flags, reason", [
    ([], "has MPI linked in statically"),
    (["-static"], "is linked statically"),
])
def test_no_logs_because_of_static_linking(start, mpi, tmp_path, flags, reason):
    program = tmp_path / "program"
    if subprocess.run(["cc", *flags, PROGRAMS / "launch/own_mpi.c", "-o", program]).returncode:
        pytest.skip("there is no static C library")
    assert reason in no_logs_line(start(mpi, 1, program, mode="run"))
    assert reason in mpiwhy("doctor", program).stdout


def test_no_logs_because_a_library_is_missing(start, mpi, tmp_path):
    library = tmp_path / "libsolver.so"
    program = tmp_path / "program"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    subprocess.run(["cc", PROGRAMS / "launch/own_mpi.c", "-Wl,--no-as-needed", f"-L{tmp_path}",
                    "-lsolver", "-o", program], check=True)
    line = no_logs_line(start.command(TOOL, "run", *mpi.launcher(1), program,
                                      env={"LIBRARY_PATH": tmp_path}))
    assert "needs the shared library libsolver.so" in line and f"it is at {library}" in line


def test_no_logs_because_mpi_is_never_called(start, mpi):
    assert "links no MPI library" in no_logs_line(start(mpi, 1, "true", mode="run"))
    job = start(mpi, 1, mpi.compile("launch/no_init.c"), mode="run")
    # The rest of the line depends on whether the program lived long enough to be seen.
    assert "before MPI_Init" in no_logs_line(job)


def test_no_logs_because_the_preload_is_dropped(start, mpi):
    program = mpi.compile("launch/held.c")
    job = start(mpi, 1, "sh", "-c", f"unset LD_PRELOAD; (sleep 1; touch go) & exec {program} go",
                mode="run")
    line = no_logs_line(job)
    assert "the preload was not passed on to" in line and "mpiwhy exec" in line


def test_no_logs_because_the_directory_cannot_be_made(start, mpi):
    job = start(mpi, 1, mpi.compile("launch/hello.c"), mode="run", options=["--dir=/dev/null/x"])
    assert "cannot write in /dev/null/x" in no_logs_line(job) and job.wait() == 0


def test_no_logs_because_the_directory_was_deleted(start, mpi):
    line = no_logs_line(in_script(start, mpi, '"$@"; rm -r logs'))
    assert "is missing" in line and "deleted" in line and "no MPI call" not in line


@pytest.mark.parametrize("free_pages", [0, 4])
def test_the_last_line_says_that_the_directory_is_full(start, mpi, free_pages):
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("mounting a small file system needs root")
    fill = ("mkdir logs; mount -t tmpfs -o size=64k none logs; "
            f'head -c {64 - 4 * free_pages}k /dev/zero > logs/filler; exec "$@"')
    job = start.command("unshare", "--mount", "sh", "-ec", fill, "sh", TOOL, "run", "--dir=logs",
                        "--", *mpi.launcher(6), mpi.compile("launch/hello.c"))
    assert (job.wait(), job.stdout) == (0, "sum 15\n"), job.describe()
    assert "logs is full" in job.stderr.splitlines()[-1], job.stderr
    assert "no MPI call" not in job.stderr and "no problem found" not in job.stderr
