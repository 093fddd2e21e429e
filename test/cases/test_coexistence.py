"""The preload beside other tools, and beside what the program does for itself."""

import os
import re

import pytest

from harness import LIBRARY, require

STUCK = "harm/stuck.c"


def finish(job):
    assert job.wait() == 0, job.describe()
    return job.stdout


def wait_for_deadlock(job, source):
    finding = job.wait_for_problem()
    assert finding["kind"] == "deadlock"
    assert any(site["call"] == "MPI_Recv" and site["file"].endswith(source)
               for site in finding["sites"])


@pytest.mark.parametrize("place", ["before", "after", "linked"])
def test_second_pmpi_tool_sees_every_call_and_so_do_we(each_mpi, start, place):
    tool = each_mpi.compile("harm/counter.c", "-shared", "-fPIC")
    program = each_mpi.compile(STUCK, *([tool] if place == "linked" else []))
    preload = {"before": f"{tool}:{LIBRARY}", "after": f"{LIBRARY}:{tool}", "linked": LIBRARY}
    job = start(each_mpi, 2, program, env={"LD_PRELOAD": preload[place]})
    assert "counted 40 sends and 20 reductions" in finish(job)
    assert not job.report().problems
    assert "MPI_Allreduce" in job.text_report("--recent=0")


@pytest.mark.parametrize("state", ["mapped", "buffered"])
def test_tool_that_follows_descriptors_sees_only_the_programs(mpi, start, state):
    tool = mpi.compile("harm/follower.c", "-shared", "-fPIC")
    env = {"LD_PRELOAD": f"{tool}:{LIBRARY}", "MPIWHY_TIMEOUT": "0.2s", "MPIWHY_STATE": state}
    job = start(mpi, 2, mpi.compile("harm/gated.c"), env=env)
    job.wait_until(lambda: " sockets " in job.log(0) and " thread " in job.log(0))
    (job.cwd / "go").touch()
    finish(job)
    assert "following the program" in job.stderr
    assert "misled" not in job.stderr


def test_program_sees_its_handlers_children_and_errno_unchanged(each_mpi, start, tmp_path):
    program = each_mpi.compile("harm/observer.c")
    (tmp_path / "go").touch()
    expected = finish(start(each_mpi, 2, program, mode="bare", cwd=tmp_path))
    assert "signals handled: 4" in expected and "flushed at exit" in expected

    job = start(each_mpi, 2, program, env={"MPIWHY_TIMEOUT": "0.2s"})
    job.wait_until(lambda: " stall " in job.log(0))
    (job.cwd / "go").touch()
    assert finish(job) == expected
    assert not job.report().problems


def test_recording_goes_on_after_exceptions_through_mpi(mpi, start):
    job = start(mpi, 2, mpi.compile("harm/thrower.cc"))
    wait_for_deadlock(job, "thrower.cc")
    assert "caught 100, unwound 1" in job.stdout


def test_program_built_with_address_sanitizer(mpi, start):
    program = mpi.compile(STUCK, "-fsanitize=address")
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    bare = start(mpi, 2, "setarch", "-R", program, env=env, mode="bare")
    if bare.wait() != 0 and "Sanitizer" in bare.stderr:
        pytest.skip("AddressSanitizer finds a fault in this MPI itself")
    job = start(mpi, 2, "setarch", "-R", program, "hang", env=env)
    wait_for_deadlock(job, "stuck.c")
    assert "Sanitizer" not in job.stderr


@pytest.mark.long
def test_valgrind_finds_no_fault_in_the_preload(mpi, start):
    require("valgrind")
    job = start(mpi, 1, "valgrind", "--quiet", "--read-inline-info=no", "--fullpath-after=",
                "--log-file=valgrind.txt", mpi.compile(STUCK))
    assert finish(job).startswith("done ")
    assert job.report()["job"]["size"] == 1
    complaints = (job.cwd / "valgrind.txt").read_text()
    ours = r"^==\d+== +at .*(libmpiwhy|/lib/(front|wrap|record|watch|stack|format)/)|unhandled"
    assert not re.search(ours, complaints, re.MULTILINE), complaints


def test_debugger_is_not_stopped_by_the_watchdog(mpi, start):
    require("gdb")
    gdb = ["gdb", "-nx", "-batch", "-iex", "set auto-solib-add off", "-ex", "break await_file",
           "-ex", "run", "-ex", "backtrace", "-ex", "continue", "--args"]
    job = start(mpi, 1, *gdb, mpi.compile("harm/gated.c"), "spin", env={"MPIWHY_TIMEOUT": "0.2s"})
    job.wait_until(lambda: "in main" in job.stdout and " stall " in job.log(0))
    (job.cwd / "go").touch()
    assert "exited normally" in finish(job)
    assert "received signal" not in job.stdout


@pytest.mark.parametrize("linked_to_mpi", [False, True])
def test_inert_without_an_mpi_call(mpi, start, linked_to_mpi):
    script = "ls /proc/self/fd; grep -E '^(Threads|Sig(Blk|Ign|Cgt))' /proc/self/status"
    command = [mpi.compile("harm/abstainer.c")] if linked_to_mpi else ["sh", "-c", script]
    job = start.command(*command, env={"LD_PRELOAD": LIBRARY, "MPIWHY_TIMEOUT": "nonsense"})
    assert finish(job) == finish(start.command(*command))
    assert job.stderr == ""
    assert sorted(os.listdir(job.cwd)) == ["stderr", "stdout"]
