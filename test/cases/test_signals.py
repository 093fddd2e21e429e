"""The program's signals are as without us, and every end by a signal or a status is named."""

import re
import signal

import pytest

from harness import LIBRARY, PROGRAMS, require, words
from harness.deaths import alone, first_problem, marked_line, no_grace

ENDS = "deaths/ends.c"
STOPS = "deaths/stops.f90"
SMALL_STACK = ["prlimit", "--core=0", "--stack=2097152", "env", "OMP_STACKSIZE=1M"]
AS_A_RANK = ["env", "PALS_RANKID=0"]  # which neither MPI reads


def end(start, mpi, *arguments):
    return alone(start, mpi.compile(ENDS, "-fopenmp"), *arguments, prefix=SMALL_STACK + AS_A_RANK)


def lines(finding):
    return [site["line"] for site in finding["sites"]]


def test_the_program_sees_and_gets_its_signals_as_without_us(start, each_mpi):
    def view(preload):
        job = alone(start, each_mpi.compile("deaths/view.c"), "started", preload=preload,
                    prefix=AS_A_RANK + ["MPIWHY_TIMEOUT=0.2s"])
        if preload:
            job.wait_until(lambda: "look_without_pause" in job.log(0))
        (job.cwd / "go").touch()
        assert job.wait() == 0, job.describe()
        return job

    bare, recorded = view(preload=False), view(preload=True)
    assert "changes: 0" in bare.stdout and "finalized stack" in bare.stdout
    assert recorded.stdout.splitlines() == bare.stdout.splitlines()
    assert not recorded.report().problems


@pytest.mark.parametrize("way, status, kind, mark, says", [
    ("pipe", -signal.SIGPIPE, "killed", "pipe", "SIGPIPE for writing to a pipe"),
    ("late-handler", signal.SIGSEGV, "crash", "crash", "a null pointer"),
    ("after-other-thread", signal.SIGSEGV, "crash", "crash", "a null pointer"),
    ("late-default", -signal.SIGSEGV, "crash", "crash", "a null pointer"),
    ("small-stack", signal.SIGSEGV, "crash", "crash", "a null pointer"),
    ("openmp", -signal.SIGSEGV, "crash", "overflow", "raise OMP_STACKSIZE"),
    ("before-init", -signal.SIGSEGV, "crash", "crash", "before MPI_Init"),
    ("handled-before-init", -signal.SIGSEGV, "crash", "overflow", "ulimit -s"),
    ("exit-in-early-handler", signal.SIGSEGV, "crash", "crash", "before MPI_Init"),
    ("exit", 3, "failed-exit", "exit", "status 3 in main"),
    ("_exit", 4, "failed-exit", "_exit", "status 4 in main"),
    ("quick_exit", 5, "failed-exit", "quick_exit", "status 5 in main"),
    ("exit-handler", 6, "failed-exit", "exit-handler", "status 6 in end_while_running"),
    ("return", 7, "failed-exit", "finalize", "status 7 by a return from main"),
    ("after-finalize", -signal.SIGSEGV, "failed-exit", "crash", "a segmentation fault"),
])
def test_the_end_keeps_its_status_and_gets_its_line(start, mpich, way, status, kind, mark, says):
    job = end(start, mpich, way)
    finding = first_problem(job)
    assert (job.wait(), finding["kind"], finding["certain"]) == (status, kind, True)
    assert marked_line(ENDS, mark) in lines(finding) and says in words(finding)


@pytest.mark.parametrize("number, name", [
    (signal.SIGVTALRM, "SIGVTALRM"), (signal.SIGPWR, "SIGPWR"), (signal.SIGRTMIN + 3, "SIGRTMIN+3"),
])
def test_a_signal_is_named(start, mpich, number, name):
    job = end(start, mpich, "raise", int(number))
    finding = first_problem(job)
    assert job.wait() == -number and f"killed by {name} from" in finding["summary"]
    assert lines(finding) == [marked_line(ENDS, "raise")]


@pytest.mark.parametrize("way", ["status-256", "child-crashes", "collector"])
def test_what_is_no_failure_of_the_rank(start, mpich, way):
    job = end(start, mpich, way)
    assert job.wait() == 0 and not job.report().problems
    assert len(list(job.logs.iterdir())) == 1


def test_no_thread_works_on_while_sigterm_is_recorded(start, mpich):
    job = end(start, mpich, "busy-thread")
    job.wait_until(lambda: job.stdout)
    job.process.terminate()
    job.wait_until(lambda: " signal " in job.log(0))
    printed = len(job.stdout)
    assert job.wait() == -signal.SIGTERM and len(job.stdout) <= printed + 1


def test_a_crash_before_init_in_one_rank(start, each_mpi):
    script = 'exec "$0" $([ "${PMIX_RANK-$PMI_RANK}" = 1 ] && echo before-init || echo none)'
    job = start(each_mpi, 2, "sh", "-c", script, each_mpi.compile(ENDS, "-fopenmp"),
                mpirun=no_grace(each_mpi))
    # Intel's launcher leaves the other rank waiting.
    finding = job.wait_for_problem()
    assert (finding["kind"], finding["ranks"]) == ("crash", [1])
    assert lines(finding)[0] == marked_line(ENDS, "crash")


def test_a_crash_in_init(start, mpich):
    library = mpich.compile("deaths/crash_in_init.c", "-shared", "-fPIC")
    finding = first_problem(alone(start, "env", f"LD_PRELOAD={LIBRARY}:{library}",
                                  mpich.compile(ENDS, "-fopenmp"), "none"))
    assert finding["kind"] == "crash" and "it was in MPI_Init" in words(finding)
    assert "the instruction is in crash_in_init" in words(finding) and "doctor" in finding["hint"]


@pytest.mark.parametrize("way, kind, says", [
    ("stop", "failed-exit", "status 2"),
    ("error-stop", "failed-exit", "status 3"),
    ("before-init", "crash", "a null pointer"),
])
def test_fortran(start, mpich, way, kind, says):
    finding = first_problem(alone(start, mpich.compile(STOPS), way, prefix=AS_A_RANK))
    assert (finding["kind"], lines(finding)) == (kind, [marked_line(STOPS, way)])
    assert says in words(finding)


@pytest.mark.parametrize("way, status", [("sys.exit", 3), ("raise", 4), ("caught", 1)])
def test_python(start, python, way, status):
    job = alone(start, python, PROGRAMS / "deaths/exits.py", way)
    finding = first_problem(job)
    assert (job.wait(), finding["kind"]) == (status, "failed-exit")
    if way == "caught":
        assert "status 1 as Python ended" in finding["summary"]
    else:
        assert lines(finding) == [marked_line("deaths/exits.py", way)]


def test_lammps_with_a_mistake_in_its_input(start, openmpi, tmp_path):
    require("lmp")
    if not openmpi.is_system:
        pytest.skip("LAMMPS is built for the distribution's MPI")
    (tmp_path / "input").write_text("units nonsense\n")
    finding = first_problem(start(openmpi, 2, "lmp", "-in", tmp_path / "input",
                                  mpirun=no_grace(openmpi)))
    assert finding["kind"] == "failed-exit"
    assert re.search('"ERROR: Illegal units.* status 1 in LAMMPS_NS::Update', finding["summary"])
