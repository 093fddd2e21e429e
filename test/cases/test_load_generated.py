"""Generated jobs: the verdict and the report's length, at a size that mpirun cannot reach here."""

import json
import os
import re
import subprocess

import pytest

from harness import BUILD, TOOL, merge, mpiwhy, on_terminal, require

GENERATOR = BUILD / "bench/generate"
SIZE = 1000


def generate(shape, folder, size=SIZE):
    require(GENERATOR)
    subprocess.run([GENERATOR, shape, str(size), folder, "--repeat-hosts"], check=True)


@pytest.mark.parametrize("shape, kind, ranks", [
    ("skip", "collective-mismatch", [SIZE // 3]),
    ("cycle", "deadlock", list(range(SIZE))),
    ("wildcard", "deadlock", list(range(SIZE))),
], ids=["skip", "cycle", "wildcard"])
def test_a_large_job_gets_one_finding_and_a_short_report(tmp_path, shape, kind, ranks):
    generate(shape, tmp_path)
    report = merge(tmp_path)
    assert [(f["kind"], f["certain"], f["ranks"]) for f in report.problems] == [(kind, True, ranks)]
    assert report["problems"] == []
    assert len(mpiwhy("merge", tmp_path).stdout.splitlines()) < 60


@pytest.mark.parametrize("shape", ["skip", "cycle", "wildcard"])
def test_the_report_differs_between_sizes_only_in_its_numbers(tmp_path, shape):
    def words(size):
        generate(shape, tmp_path / str(size), size)
        text = mpiwhy("merge", "--all", tmp_path / str(size)).stdout.partition("\nevents:")[0]
        return re.sub(r"(?<![:\d])\d[\d,-]*", "N", text).split()
    assert words(300) == words(4200)


def test_a_copy_gives_the_timeline_that_its_log_does(tmp_path):
    subprocess.run([GENERATOR, "skip", "4", tmp_path], check=True)

    def events(*paths):
        report = json.loads(mpiwhy("merge", "--timeline", "--format=json", *paths).stdout)
        return [(event["ranks"], event["kind"], event["fields"]) for event in report["events"]]
    from_records = events(tmp_path)
    assert "recent" in [kind for _, kind, _ in from_records]
    assert from_records == events(*tmp_path.glob("*/rank-*.log"))


def test_top_reads_a_large_job_whole_once_its_sample_is_quiet(tmp_path):
    generate("skip", tmp_path)
    screen = mpiwhy("top", tmp_path).stdout
    assert re.search(rf"^error: rank {SIZE // 3} called", screen, re.MULTILINE), screen
    assert "sample" not in screen


def test_a_slow_merge_shows_its_progress_on_a_terminal_and_wipes_it(tmp_path):
    require("strace")
    generate("skip", tmp_path)
    slow_listing = ["strace", "-o", os.devnull, "-e", "trace=getdents64",
                    "-e", "inject=getdents64:delay_enter=1100000:when=1"]
    status, text = on_terminal([*slow_listing, TOOL, "merge", tmp_path], "stderr")
    if text.startswith("strace:"):
        pytest.skip(text)
    assert status == 1
    assert re.fullmatch(r"(\rmpiwhy: reading the logs, \d+%\033\[K)+\r\033\[K", text)
