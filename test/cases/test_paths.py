"""Where the ranks' call paths part, and threads that cannot end a wait."""

import re

import pytest

from harness import PROGRAMS, words

SOURCES = PROGRAMS / "paths"
ONE_MORE = "rank 0 made one collective more than the other 2 ranks"


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


PARTINGS = [
    ("root_prints_a_norm", 3, [0], ONE_MORE + ".*part at collective #2 "),
    ("root_printed_long_ago", 3, [0], ONE_MORE + ".*collective #2 "),
    ("empty_rank_skips_a_sum", 3, [1], "rank 1 skipped a collective.*part at collective #11 "),
    ("converges_sooner", 3, [2], "rank 2 left the loop a round early: .*part at collective #7 "),
    ("worker_strays", 4, [2], "rank 2 called MPI_Barrier where"),
    long("root_prints_a_norm", 2, [0], "rank 0 made one collective more than rank 1"),
    long("empty_rank_skips_a_sum", 2, [1], "rank 1 skipped a collective that rank 0 made"),
    long("root_prints_every_step", 3, [0], "rank 0 made 5 collectives more.*collective #1 "),
    long("root_prints_before_an_exchange", 3, [0], ONE_MORE),
    long("root_prints_at_the_end", 3, [0], ONE_MORE),
    long("converges_later", 3, [1], "rank 1 went round a loop once more"),
    long("root_sends_twice_over", 2, [0], "rank 0 went round a loop once more"),
    long("root_takes_turns", 3, [1], "rank 1 called MPI_Barrier where.*collective #5 "),
]


def shows(finding, source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    [marked] = [number for number, line in enumerate(lines, 1) if re.search(rf"@ {mark}\b", line)]
    return any(place.get("line") == marked
               for site in finding["sites"] for place in [site, *site.get("callers", [])])


def wait_for_mismatch(job):
    return job.wait_for_report(lambda report: report.problems and report.problems[0]["kind"]
                               == "collective-mismatch").problems[0]


@pytest.mark.parametrize("scenario, size, ranks, says", PARTINGS)
def test_parting(start, mpi, scenario, size, ranks, says):
    first = wait_for_mismatch(start(mpi, size, mpi.compile("paths/paths.c"), scenario))
    assert first["ranks"] == ranks and re.search(says, words(first), re.S), words(first)
    assert shows(first, "paths.c", scenario)


def test_finalizer_leads_the_summary(start, openmpi, python):
    first = wait_for_mismatch(start(openmpi, 3, python, SOURCES / "finalizer.py"))
    assert (first["rule"], first["ranks"]) == ("collective-mismatch.finalizer", [1])
    assert "__del__" in first["summary"] and shows(first, "finalizer.py", "finalizer")


def start_pool(start, mpi, how):
    return start(mpi, 2, mpi.compile("paths/pool.c", "-fopenmp"), how)


def test_idle_pool_leaves_a_deadlock_certain(start, mpi):
    [finding] = start_pool(start, mpi, "idle").wait_for_report(lambda report: any(
        finding["certain"] for finding in report.problems)).problems
    assert (finding["kind"], finding["ranks"]) == ("deadlock", [0, 1])


@pytest.mark.long
def test_busy_thread_of_a_pool_withholds_certain(start, each_mpi):
    job = start_pool(start, each_mpi, "busy")
    waited = re.compile(r"still-stalled waited-ms=[3-9]\d{3}")
    job.wait_until(lambda: all(waited.search(job.log(rank)) for rank in range(2)))
    assert not job.wait_for_problem()["certain"]
    (job.cwd / "go").touch()
    assert job.wait() == 0, job.describe()
