"""Generated jobs: the verdict and the report's length, at a size that mpirun cannot reach here."""

import subprocess

import pytest

from harness import BUILD, merge, mpiwhy, require

GENERATOR = BUILD / "bench/generate"
SIZE = 1000


@pytest.mark.parametrize("shape, kind, ranks", [
    ("skip", "collective-mismatch", [SIZE // 3]),
    ("cycle", "deadlock", list(range(SIZE))),
    ("wildcard", "deadlock", list(range(SIZE))),
], ids=["skip", "cycle", "wildcard"])
def test_a_large_job_gets_one_finding_and_a_short_report(tmp_path, shape, kind, ranks):
    require(GENERATOR)
    subprocess.run([GENERATOR, shape, str(SIZE), tmp_path], check=True)
    report = merge(tmp_path)
    assert [(f["kind"], f["certain"], f["ranks"]) for f in report.problems] == [(kind, True, ranks)]
    assert report["problems"] == []
    assert len(mpiwhy("merge", tmp_path).stdout.splitlines()) < 60
