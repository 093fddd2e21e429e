"""How the first rank ended, in real jobs."""

import os
import resource
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from harness import words
from harness.deaths import alone, first_problem, marked_line, no_grace
from harness.tool import wait_until

DIE = "deaths/die.c"
HANDLERS = "deaths/handlers.c"


@pytest.mark.parametrize("way, kind, says", [
    ("null-pointer", "crash", "SIGSEGV at address 0x0: a null pointer"),
    ("failed-check", "crash", "SIGABRT"),
    ("recursion", "crash", "(ulimit -s) is 2 MiB"),
    ("mpi-abort", "abort", "code 9"),
    ("bad-rank", "mpi-error", "77"),
    ("bad-buffer", "crash", "it was in MPI_Allreduce"),
    ("late-call", "mpi-error", "after MPI_Finalize"),
    ("early-exit", "no-finalize", "status 3"),
    ("quiet-exit", "no-finalize", "status 0"),
])
def test_the_rank_and_line_are_named(start, each_mpi, way, kind, says):
    finding = first_problem(start(each_mpi, 3, each_mpi.compile(DIE), way,
                                  mpirun=no_grace(each_mpi)))
    assert (finding["kind"], finding["layer"], finding["ranks"]) == (kind, "application", [1])
    assert finding["certain"]
    assert marked_line(DIE, way) in [site["line"] for site in finding["sites"]]
    assert says in words(finding)


def test_overflow_in_a_thread(start, mpi):
    finding = first_problem(start(mpi, 2, mpi.compile(DIE), "thread-overflow",
                                  mpirun=no_grace(mpi), env={"MPIWHY_STATE": "buffered"}))
    assert "stack overflow" in finding["summary"]
    assert "this thread's stack is 1 MiB" in words(finding)


def test_a_grid_that_outgrows_the_stack(start, mpi):
    program = mpi.compile("deaths/grid.f90", "-fstack-arrays")
    limited = ["sh", "-c", 'ulimit -s 8192; exec "$@"', "sh"]
    small = alone(start, program, 40, prefix=limited)
    assert small.wait() == 0 and not small.report().problems

    finding = first_problem(alone(start, program, 100, prefix=limited))
    assert "stack overflow in smooth" in finding["summary"]
    assert "needs 15.3 MiB or more; the limit (ulimit -s) is 8 MiB" in words(finding)
    assert "allocatable" in finding["hint"] and "ulimit -s unlimited" in finding["hint"]


def test_a_fortran_stop(start, mpi):
    finding = first_problem(alone(start, mpi.compile("deaths/grid.f90", "-fstack-arrays"), 0))
    assert finding["kind"] == "no-finalize" and "STOP" in finding["hint"]
    assert finding["sites"][0]["line"] == marked_line("deaths/grid.f90", "stop")


@pytest.mark.parametrize("state", ["mapped", "buffered"])
def test_sigkill_is_told_from_what_the_launcher_does_next(start, openmpi, state):
    finding = first_problem(start(openmpi, 3, openmpi.compile(DIE), "sigkill",
                                  env={"MPIWHY_STATE": state}))
    assert (finding["kind"], finding["layer"], finding["ranks"]) == ("killed", "unknown", [1])
    assert finding["sites"][0]["line"] == marked_line(DIE, "sigkill")


def test_hydra_leaves_no_order(start, mpich):
    job = start(mpich, 3, mpich.compile(DIE), "sigkill")
    job.wait()
    report = job.report()
    assert not report.problems
    assert "which rank ended first cannot be told" in report.of_kind("killed")[0]["summary"]


@pytest.fixture
def small_cgroup():
    """A prefix that runs a command with 128 MiB of memory."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    parent, limits = ((f"memory{own['memory']}", ["memory.limit_in_bytes"]) if "memory" in own
                      else (own[""].lstrip("/"), ["memory.max"]))
    group = Path("/sys/fs/cgroup", parent, f"mpiwhy-{uuid.uuid4().hex}")
    if len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("with swap, a memory limit kills nothing")
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a control group: {error}")
    try:
        if not (group / limits[0]).exists():
            pytest.skip("the memory controller is not delegated")
        (group / limits[0]).write_text("128M")
        yield ["sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "sh"]
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), lambda: "a keeper lives on")
        group.rmdir()


def test_the_out_of_memory_killer(small_cgroup, start, each_mpi):
    finding = first_problem(start(each_mpi, 2, *small_cgroup, each_mpi.compile(DIE), "leak"))
    assert (finding["kind"], finding["layer"], finding["ranks"]) == ("killed", "system", [1])
    assert "limit of 128 MiB" in words(finding)
    assert "kills in the control group rose by 1" in words(finding)


def test_another_jobs_lack_of_memory_is_not_the_cause(small_cgroup, start, openmpi):
    job = start(openmpi, 2, openmpi.compile("deaths/exchange.c"))
    job.wait_until(lambda: "running" in job.stdout)
    other = subprocess.run([*small_cgroup, sys.executable, "-c", "bytearray(b'x') * 2**29"])
    assert other.returncode == -signal.SIGKILL
    os.kill(job.rank_pid(1), signal.SIGKILL)
    finding = first_problem(job)
    assert (finding["rule"], finding["layer"], finding["ranks"]) == ("killed", "unknown", [1])


def test_a_cpu_time_limit(start, mpi):
    finding = first_problem(start(mpi, 2, mpi.compile(DIE), "cpu-limit", mpirun=no_grace(mpi),
                                  prefix=["prlimit", "--core=0"]))
    assert (finding["kind"], finding["layer"], finding["ranks"]) == ("killed", "system", [1])
    assert "SIGXCPU" in finding["summary"] and "ulimit -t" in finding["hint"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_hang_comes_before_the_end_of_the_launcher(start, openmpi, number):
    job = start(openmpi, 2, openmpi.compile(DIE), "wait-for-ever")
    job.wait_for_report(lambda report: [found["kind"] for found in report.problems] == ["deadlock"])
    job.process.send_signal(number)
    job.wait_until(lambda: not job.pids())
    report = job.report()
    assert [finding["kind"] for finding in report.problems] == ["deadlock"]
    assert [finding["severity"] for finding in report.of_kind("killed")] == ["note"]


def test_a_signal_to_one_rank(start, openmpi):
    job = start(openmpi, 2, openmpi.compile("deaths/exchange.c"))
    job.wait_until(lambda: "running" in job.stdout)
    os.kill(job.rank_pid(1), signal.SIGTERM)
    finding = first_problem(job)
    assert (finding["kind"], finding["ranks"]) == ("killed", [1])
    assert "SIGTERM from another process" in finding["summary"]


def cores_are_files():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return "/" not in pattern and resource.getrlimit(resource.RLIMIT_CORE)[1] != 0


@pytest.mark.parametrize("way", ["null-pointer", "failed-check", "recursion"])
def test_status_core_and_the_runtimes_report_are_unchanged(start, mpi, way):
    def outcome(preload):
        job = alone(start, mpi.compile(DIE), way, preload=preload,
                    prefix=["prlimit", "--core=65536:"] if cores_are_files() else [])
        return (job.wait(), any(job.cwd.glob("core*")), job.stderr.count("Signal code"))

    bare = outcome(preload=False)
    assert bare[0] < 0 and bare[1] == cores_are_files()
    assert outcome(preload=True) == bare


def test_the_programs_handlers_still_run(start, mpi):
    job = alone(start, mpi.compile(HANDLERS), "finish")
    assert (job.wait(), job.stdout) == (0, "3 requests\n")
    assert not job.report().problems


@pytest.mark.parametrize("way", ["abort", "crash"])
def test_a_fault_that_was_survived_hides_no_later_end(start, mpi, way):
    finding = first_problem(alone(start, mpi.compile(HANDLERS), way))
    assert finding["kind"] == way
    assert finding["sites"][0]["line"] == marked_line(HANDLERS, way)


def test_finalize_in_an_exit_handler_is_proper(start, mpi):
    job = start(mpi, 2, mpi.compile("deaths/late_finalize.c"))
    assert job.wait() == 0
    assert not job.report().problems


def test_python_gets_its_own_hint(start, python):
    script = "import os; from mpi4py import MPI; MPI.COMM_WORLD.Barrier(); os._exit(2)"
    finding = first_problem(alone(start, python, "-c", script))
    assert finding["kind"] == "no-finalize" and "sys.exit()" in finding["hint"]
