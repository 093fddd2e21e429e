"""A fault amid much of one thing is told as well as in a small program."""

import re

import pytest

from harness import PROGRAMS, line_of, words

MANY = "limits/many.c"

# scenario: how many, ranks, kind, the ranks at fault, the mark of a site, what is said
FAULTS = {
    "communicators_mismatch": (1000, 3, "collective-mismatch", [1], "barrier", "#3 "),
    "communicators_wrong_tag": (1000, 2, "message-mismatch", [0, 1], "wrong_tag", "sent tag 41"),
    "communicators_old_mismatch": (1000, 3, "collective-mismatch", [1], "own_root", "#3 "),
    "communicators_leaked": (200, 3, "collective-mismatch", [1], "barrier", "MPI_Comm_split"),
    "requests_wrong_tag": (10000, 2, "message-mismatch", [0, 1], "posted",
                           "tag 29980 from rank 0, which sent tag 29981"),
    "requests_send_skipped": (10000, 2, "deadlock", [0, 1], "waitall", "tag 29980"),
    "requests_cycle": (10000, 3, "deadlock", [0, 1], "wait_for_last", "tag 9999"),
    "sites": (2048, 2, "message-mismatch", [0, 1], "wrong_tag", "sent tag 41"),
    "files": (1000, 2, "io-overlap", [0, 1], "write", "same 4 (B|bytes) of step-7"),
    "threads": (64, 2, "deadlock", [0, 1], "receive_first", ""),
}
ALWAYS = {("requests_wrong_tag", "mapped"), ("communicators_wrong_tag", "buffered")}


def lines(finding):
    return [site.get("line") for site in finding["sites"]]


def first_problem(job, is_told):
    """What is said may grow while the ranks settle."""
    return job.wait_for_report(
        lambda report: report.problems and is_told(report.problems[0])).problems[0]


@pytest.mark.parametrize("scenario, state", [
    pytest.param(scenario, state, marks=() if (scenario, state) in ALWAYS else pytest.mark.long)
    for scenario in FAULTS for state in ("mapped", "buffered")])
def test_a_fault_amid_many(start, mpi, scenario, state):
    count, size, kind, ranks, mark, says = FAULTS[scenario]
    job = start(mpi, size, mpi.compile(MANY), scenario, count, env={"MPIWHY_STATE": state})
    first = first_problem(job, lambda first: first["certain"] and first["kind"] != "startup")
    assert (first["kind"], first["ranks"]) == (kind, ranks), words(first)
    assert re.search(says, words(first)) and line_of(MANY, f"@ {mark} ") in lines(first)


@pytest.mark.long
def test_a_fault_after_many_lines_of_python(start, openmpi, python):
    job = start(openmpi, 2, python, PROGRAMS / "limits/lines.py")
    first = first_problem(job, lambda first: first["kind"] == "deadlock")
    assert line_of("limits/lines.py", "@ receive") in lines(first)


@pytest.mark.long
@pytest.mark.parametrize("scenario, count, size, limit", [
    ("requests_cycle", 66000, 3, "65,536 pending requests"),
    ("threads", 260, 2, "256 threads")])
def test_past_a_limit_the_report_names_it_and_blames_no_bystander(start, mpi, scenario, count,
                                                                  size, limit):
    job = start(mpi, size, mpi.compile(MANY), scenario, count)
    first = first_problem(job, lambda first: f"ranks 0-1 had more than {limit}" in words(first))
    assert not first["certain"] and set(first["ranks"]) <= {0, 1}, words(first)
