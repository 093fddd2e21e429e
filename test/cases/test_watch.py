"""What the watchdog logs and says, and the calls of <mpiwhy.h>."""

import os
import platform
import signal
import subprocess
import time

import pytest

from harness import ROOT, require
from harness.events import Events, wait_for_stall

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"),
                                reason="only x86-64 and aarch64 have stacks")

READER, WAITER, POLLER, SPINNER, LOCKED_OUT = range(5)
CALLS = ["MPI_Barrier", "MPI_Waitall", "MPI_Test", "MPI_Barrier", "MPI_Recv"]


def functions(thread):
    return [name.partition("+")[0] for name in thread.get("names", "").split(" < ")]


@pytest.fixture(scope="module")
def postures(mpi, module_start):
    """The finished job, and each rank's stall."""
    job = module_start(mpi, len(CALLS), mpi.compile("stack/postures.c"))
    stalls = [wait_for_stall(job, call, rank) for rank, call in enumerate(CALLS)]
    (job.cwd / "release").write_text("\n")
    assert job.wait() == 0
    return job, stalls


def test_a_wait_lists_its_requests_and_recent_calls(postures):
    events = postures[1][WAITER]
    receive = "MPI_Irecv(1 x MPI_INT, 4 bytes, from rank 0, tag {}, on MPI_COMM_WORLD)".format

    assert events.of("stall")[0]["state"] == "inside"
    assert sorted(event["what"] for event in events.of("awaits")) == [receive(5), receive(6)]
    assert [event["what"] for event in events.of("pending")] == [receive(7)]
    assert events.of("awaits")[0]["at"].startswith("wait_for_two+0x")
    recent = [event["what"].partition("(")[0] for event in events.of("recent")]
    assert recent[-5:] == ["MPI_Barrier", *["MPI_Irecv"] * 3, "MPI_Waitall"]
    assert {"wait_for_two", "main"} <= set(functions(events.of("thread")[0]))


def test_polling_in_vain_is_waiting(postures):
    events = postures[1][POLLER]

    assert events.of("stall")[0]["state"] == "polling"
    assert ["tag 5" in event["what"] for event in events.of("awaits")] == [True]
    assert int(events.of("recent")[-1]["empty-polls"]) > 1


def test_a_rank_blocked_outside_mpi_names_its_file(postures):
    job, stalls = postures
    thread = stalls[READER].of("thread")[0]

    assert stalls[READER].of("stall")[0]["state"] == "outside"
    assert (thread["activity"], thread["syscall"]) == ("blocked", "read")
    assert thread["file"] == str(job.cwd / "release")
    assert "read_release main" in " ".join(functions(thread))


def test_a_computing_rank_has_its_stack(postures):
    thread = postures[1][SPINNER].of("thread")[0]

    assert thread["activity"] == "running"
    assert {"spin", "main"} <= set(functions(thread))


def test_a_lock_leads_to_its_holder(postures):
    threads = [thread for thread in postures[1][LOCKED_OUT].of("thread") if "made-by" not in thread]

    assert len(threads) == 2
    assert (threads[0]["activity"], threads[0]["waits-for"]) == ("locked-out", threads[1]["tid"])
    assert "want_lock" in functions(threads[0])
    assert "hold_lock" in functions(threads[1])


def test_waits_that_end_are_logged_and_noted(postures):
    job = postures[0]

    for rank, call in enumerate(CALLS):
        ended = [event for event in Events(job.log(rank)).of("wait-ended") if event["call"] == call]
        assert max(int(event["waited-ms"]) for event in ended) >= 2000
    assert job.report().of_kind("long-wait") and not job.report().problems


def test_ranks_stuck_in_init_and_finalize_are_watched(openmpi, start):
    program = openmpi.compile("stack/postures.c")
    only_rank_0 = 'test "$PMIX_RANK" = 0 && exec "$0"; exec sleep 600'
    in_init = start(openmpi, 2, "sh", "-c", only_rank_0, program, env={"MPIWHY_TIMEOUT": "0.5"})
    assert "main" in functions(wait_for_stall(in_init, "MPI_Init_thread").of("thread")[0])
    in_init.kill()

    program = openmpi.compile("stack/annotated.c")
    only_rank_0 = 'test "$PMIX_RANK" = 0 && exec "$0"; exec "$0" hang'
    in_finalize = start(openmpi, 2, "sh", "-c", only_rank_0, program, env={"MPIWHY_TIMEOUT": "0.5"})
    assert "main" in functions(wait_for_stall(in_finalize, "MPI_Finalize").of("thread")[0])


@pytest.mark.long
def test_time_spent_suspended_is_no_stall(mpi, start):
    program = mpi.compile("stack/annotated.c")
    job = start(mpi, 1, program, "hang", env={"MPIWHY_TIMEOUT": "5s"})
    job.wait_until(lambda: "timeout was" in job.stdout)
    rank = job.rank_pid(0)

    os.kill(rank, signal.SIGSTOP)
    time.sleep(5.2)
    os.kill(rank, signal.SIGCONT)
    job.wait_until(lambda: " suspended " in job.log(0))
    assert int(Events(job.log(0)).of("suspended")[0]["ms"]) >= 5000
    assert " stall " not in job.log(0).partition(" suspended ")[0]


@pytest.mark.parametrize("flags", [["-O0"], ["-fno-pic", "-no-pie"]], ids=["pie", "fixed"])
def test_the_header_reaches_the_library(mpi, start, flags):
    job = start(mpi, 1, mpi.compile("stack/annotated.c", *flags), "hang",
                env={"MPIWHY_TIMEOUT": "0.3s"})
    wait_for_stall(job, "MPI_Recv")
    events = Events(job.log(0))

    assert job.stdout == "errno kept\ntimeout was 0, then 600\n"
    assert {(stall["phase"], stall["step"]) for stall in events.of("stall")} == {
        ("halo exchange", "42")}
    assert events.of("stacks") == [{"reason": "no convergence"}]
    assert "doubtful_step" in functions(events.of("thread")[0])
    assert "halo exchange" in job.text_report()


def test_the_header_does_nothing_without_the_preload(mpi, start):
    job = start(mpi, 1, mpi.compile("stack/annotated.c"), mode="bare")

    assert job.wait() == 0
    assert job.stdout == "errno kept\ntimeout was 0, then 0\n"


@pytest.mark.parametrize("compiler, language, standard", [
    ("gcc", "c", "c89"), ("gcc", "c", "c17"), ("g++", "c++", "c++98"), ("clang++", "c++", "c++17")])
def test_the_header_needs_no_library_and_raises_no_warning(tmp_path, compiler, language, standard):
    require(compiler)
    source = ('#include <mpiwhy.h>\n#include <dlfcn.h>\n'
              'int main(void) { mpiwhy_phase("a", 1); return mpiwhy_set_timeout(1) > 0; }\n')
    subprocess.run([compiler, "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic",
                    "-Werror", f"-I{ROOT}/include", "-", "-o", tmp_path / "program"],
                   input=source, text=True, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 0
