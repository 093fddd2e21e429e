"""The reason that a rank gave leads the report, and a healthy job's text is never kept."""

import pytest

from harness import words
from harness.deaths import alone, first_problem, marked_line, no_grace
from harness.tool import PROGRAMS, require

CXX = "deaths/reasons.cc"
FORTRAN = "deaths/reasons.f90"
PYTHON = "deaths/reasons.py"


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def lines(finding):
    return [site["line"] for site in finding["sites"]]


def stored(job):
    return job.log() + "".join(path.read_text() for path in job.logs.rglob("rank-*.log"))


@pytest.mark.parametrize("source, way, says", [
    (CXX, "uncaught", 'threw std::out_of_range "vector::_M_range_check'),
    (CXX, "handler", 'threw MeshError "cell 7 is inverted"'),
    (CXX, "assert", 'failed the assertion "way != "assert""'),
    (CXX, "malloc", "could not allocate 1 PiB"),
    (CXX, "buffered", 'reported "FATAL: the grid is too coarse"'),
    (FORTRAN, "open", "reported \"Fortran runtime error: Cannot open file 'absent.nml'"),
    (FORTRAN, "buffered", 'reported "FATAL: the ground is too hot"'),
    (CXX, "routine", 'threw std::range_error "cell 1000"'),
    long(CXX, "future", 'threw std::range_error "late"'),
    long(CXX, "thread", 'threw char const* "no halo"'),
    (CXX, "new", "could not allocate 1 PiB and threw std::bad_alloc"),
    long(CXX, "closed", 'reported "cannot open mesh.dat"'),
    long(FORTRAN, "stop", 'reported "ERROR STOP the time step is zero"'),
])
def test_the_reason_leads_a_death(start, mpi, source, way, says):
    job = alone(start, mpi.compile(source), way)
    finding = first_problem(job)
    assert finding["summary"].startswith("rank 0 " + says)
    assert marked_line(source, way) in lines(finding)
    if way == "buffered" and source == CXX:
        assert "rank.txt" in words(finding)


@pytest.mark.parametrize("way, kind, says", [
    ("unwinding", "collective-mismatch", '"negative viscosity" in check()'),
    long("caught", "finished-peer", '"cell 7 is inverted" in throw_in()'),
])
def test_an_exception_that_was_never_printed_leads_a_hang(start, mpi, way, kind, says):
    job = start(mpi, 2, mpi.compile(CXX), way)
    report = job.wait_for_report(lambda report: report.problems
                                 and "threw" in report.problems[0]["summary"])
    finding = report.problems[0]
    assert (finding["kind"], finding["ranks"]) == (kind, [1])
    assert says in finding["summary"] and lines(finding)[0] == marked_line(CXX, way)
    own_words = job.stderr.partition("mpiwhy: ")[0]
    assert "viscosity" not in own_words and "inverted" not in own_words


def test_the_first_rank_speaks_for_all(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile(CXX), "finalized", mpirun=no_grace(each_mpi))
    finding = first_problem(job)
    assert finding["summary"].startswith('rank 0 reported "ERROR: Lost atoms"')
    assert words(finding).count("Lost atoms") == job.stdout.count("Lost atoms") == 1


@pytest.mark.long
@pytest.mark.parametrize("source", [CXX, FORTRAN])
def test_only_the_first_rank_has_standard_input(start, openmpi, source):
    job = start(openmpi, 2, openmpi.compile(source), "input", mpirun=no_grace(openmpi))
    assert first_problem(job)["summary"].startswith("rank 1 read from standard input")


def test_what_the_program_got_over_is_no_reason(start, mpi):
    job = alone(start, mpi.compile(CXX), "unrelated")
    assert first_problem(job)["summary"].startswith("rank 0 called MPI_Abort")
    assert "private" not in stored(job) and "stoi" not in stored(job)


def test_a_healthy_job_leaves_none_of_its_text(start, mpi):
    job = alone(start, mpi.compile(CXX), "healthy")
    assert job.wait() == 0 and "private text" in job.stdout
    assert not job.report().problems and "last-words" not in stored(job)


def test_the_setting_keeps_no_text(start, mpi):
    job = alone(start, mpi.compile(CXX), "assert", prefix=["env", "MPIWHY_LAST_WORDS=no"])
    assert first_problem(job)["kind"] == "crash"
    assert "Assertion" in job.stderr and "last-words" not in stored(job)


@pytest.mark.parametrize("way", ["uncaught", long("abort"), long("exit"), long("hook")])
def test_a_python_exception(start, python, way):
    finding = first_problem(alone(start, python, PROGRAMS / PYTHON, way))
    assert finding["summary"].startswith("rank 0 raised KeyError \"'dt'\" in look_up()")
    assert lines(finding)[0] == marked_line(PYTHON, "look_up")


@pytest.mark.long
def test_a_python_exception_that_was_handled_is_no_reason(start, python):
    finding = first_problem(alone(start, python, PROGRAMS / PYTHON, "handled"))
    assert finding["summary"].startswith('rank 0 reported "there is no mesh"')


@pytest.mark.long
def test_a_module_that_brings_its_own_cxx_run_time_can_throw(start, python, mpi):
    library = mpi.compile("deaths/module.cc", "-shared", "-fPIC")
    script = f"import ctypes; from mpi4py import MPI; ctypes.CDLL('{library}').solve()"
    finding = first_problem(alone(start, python, "-c", script))
    assert finding["summary"].startswith('rank 0 threw std::domain_error "second"')


@pytest.mark.long
def test_an_error_in_r(start):
    require("Rscript")
    script = 'if (!require(Rmpi)) quit(status = 77); f <- function() stop("no such column"); f()'
    job = alone(start, "Rscript", "-e", script)
    if job.wait() == 77:
        pytest.skip("needs Rmpi")
    assert 'reported "Error in f() : no such column"' in first_problem(job)["summary"]
