"""The profile and the imbalance note, against a program that measures its own split of time."""

import json
import re

import pytest

from harness import mpiwhy

# About 60 samples a rank, and each of a step's edges can fall on either side of one.
TOLERANCE = 0.12


@pytest.fixture(scope="module")
def job(module_start, mpi):
    job = module_start(mpi, 3, mpi.compile("render/known_split.c"), env={"MPIWHY_TIMEOUT": "60"})
    assert job.wait() == 0
    return job


def test_shares_are_those_that_the_program_measured(job):
    rows = sorted(tuple(map(float, line.split())) for line in job.stdout.splitlines())
    profile = json.loads(job.text_report("--format=json", "--profile"))["profile"]
    assert [rank["share"] for rank in profile["by_rank"]] == pytest.approx(
        [reducing + synchronising for _, reducing, synchronising in rows], abs=TOLERANCE)

    busiest = profile["by_site"][0]
    reducing = [row[1] for row in rows]
    assert (busiest["call"], busiest["file"]) == ("MPI_Allreduce", "known_split.c")
    assert (busiest["share"], busiest["least"], busiest["most"]) == pytest.approx(
        (sum(reducing) / 3, min(reducing), max(reducing)), abs=TOLERANCE)
    assert (busiest["calls"], busiest["bytes"]) == (3 * 4, 3 * 4 * 1000 * 8)


def test_the_rank_that_the_others_wait_for_is_named(job):
    [note] = job.report().of_kind("imbalance")
    assert (note["severity"], note["ranks"]) == ("note", [1])
    assert (note["sites"][0]["ranks"], note["sites"][0]["call"]) == ("0,2", "MPI_Allreduce")


def test_a_healthy_job_gets_at_most_three_lines(job):
    result = mpiwhy("merge", job.logs)
    lines = result.stdout.splitlines()
    assert result.returncode == 0 and len(lines) <= 3
    assert re.fullmatch(r"mpiwhy: job \S+ \(3 ranks, 1 host\) finished in .*: no problem found",
                        lines[0])


def test_the_profile_as_text(job):
    text = job.text_report("--profile")
    assert re.search(r"% +rank [02] +12 +93.8 KiB +MPI_Allreduce at known_split.c:\d+\n", text)
    assert re.search(r"^ +\d+\.\d% +rank 1$", text, re.MULTILINE)
    assert "share out the work more evenly" in " ".join(text.split())
