"""`mpiwhy jobs` and `mpiwhy clean`, on copies of captured jobs and on real ones."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from harness import TOOL, browser, merge, mpiwhy, on_terminal, require, wait_until
from harness.captured import CAPTURED, unpack
from harness.many_jobs import copy_job

DAY = 24 * 3600
NOBODY = 65534


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/mpiwhy"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return unpack(CAPTURED / "version-2", tmp_path_factory.mktemp("samples"))


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def add(samples, logs):
    """add(sample, job, ...) copies a captured job; "spawn" is the healthy one."""
    def add_job(sample, job, below="", days=40, **options):
        return copy_job(samples / sample, logs / below, job, started=time.time() - days * DAY,
                        **options)
    return add_job


def listed(*arguments):
    result = mpiwhy("jobs", "--format=json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def kinds(*arguments):
    return {job["id"]: job["kind"] for job in listed(*arguments)["jobs"]}


def clean(*arguments):
    result = mpiwhy("clean", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def tree(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


def test_every_captured_job_gets_merges_verdict_both_times(logs):
    unpack(CAPTURED, logs)
    for path in logs.rglob("*"):
        os.utime(path, (0, 0))
    first = listed(logs)
    assert len(first["jobs"]) == 16 and listed(logs) == first
    for job in first["jobs"]:
        report = merge(job["folder"])
        assert [job[key] for key in ("id", "size", "status", "verdict", "seconds")] == [
            report["job"][key] for key in ("id", "size", "status", "verdict", "seconds")]
        assert job["rule"] == (report.problems[0]["rule"] if report.problems else None)
        assert job["worlds"] == len(report["job"]["worlds"])


def test_a_job_that_is_killed_at_work_has_a_kind(start, mpi):
    job = start(mpi, 2, mpi.compile("verdict/fates.c"), "work", env={"MPIWHY_TIMEOUT": "1h"})
    job.wait_until(lambda: "started" in job.stdout)
    job.kill()
    wait_until(lambda: not listed(job.logs)["jobs"][0]["running"])
    found = listed(job.logs)
    assert found["jobs"][0]["failed"] and found["jobs"][0]["kind"] == "killed"
    assert [cause["name"] for cause in found["by_cause"]] == [found["jobs"][0]["rule"]]


def test_hours_are_summed_over_a_nested_tree(add, logs):
    add("skip", "a", "ann/2026/11/03/77", host="n1")
    add("skip", "b", "bob/2026-11-04", host="n2", days=2)
    add("spawn", "c", "bob/2026-11-04", host="n2", days=2)
    found = listed(logs)
    lost = 4 * found["jobs"][-1]["seconds"] / 3600
    assert kinds(logs) == {"a": "collective-mismatch", "b": "collective-mismatch", "c": None}
    assert found["total"]["lost_core_hours"] == pytest.approx(2 * lost)
    assert [(cause["jobs"], cause["lost_core_hours"]) for cause in found["by_cause"]] == [
        (2, pytest.approx(2 * lost))]
    assert {host["name"]: (host["jobs"], host["failed"]) for host in found["by_host"]} == {
        "n1": (1, 1), "n2": (2, 1)}
    assert set(kinds("--since=1w", logs)) == {"b", "c"} and kinds("--since=1d", logs) == {}
    assert set(kinds(logs / "{user}/{date}")) == {"b", "c"}
    assert mpiwhy("jobs", "--by=host", logs).stdout.splitlines()[3].split()[:3] == ["n2", "2", "1"]


def test_launches_with_one_id_on_different_days_are_two_jobs(add, logs):
    add("crash", "same", "monday", days=3)
    add("crash", "same", "tuesday", days=2)
    assert len(listed(logs)["jobs"]) == 2


def test_damaged_jobs_are_named_and_the_rest_listed(add, logs):
    add("crash", "whole")
    (add("crash", "junk")[0] / "host-node.record").write_bytes(b"\xff" * 5000)
    cut = add("skip", "cut")[0] / "host-node.record"
    os.truncate(cut, cut.stat().st_size // 2)
    result = mpiwhy("jobs", logs)
    assert result.returncode == 0 and "junk" in result.stderr
    assert set(kinds(logs)) == {"whole", "cut"} and len(listed(logs)["problems"]) == 1


def test_no_jobs_is_an_empty_list_and_no_directory_an_error(logs):
    assert kinds(logs) == {}
    result = mpiwhy("jobs", logs / "absent")
    assert result.returncode == 2 and "No such file" in result.stderr


def test_what_is_remembered_is_used_and_never_stale(add, logs, cache):
    require("strace")
    record = add("short-write", "a")[0] / "host-node.record"
    add("cycle", "b")
    before = tree(logs)

    def opens():
        trace = subprocess.run(["strace", "-f", "-e", "trace=openat", TOOL, "jobs", logs],
                               capture_output=True, text=True)
        return trace.stderr.count(".record")
    assert opens() > opens() == 2
    assert tree(logs) == before and cache.stat().st_mode & 0o077 == 0

    status = record.stat()
    with open(record, "r+b") as file:
        file.seek(300)
        file.write(b"\xff" * (status.st_size - 300))
    os.utime(record, ns=(status.st_atime_ns, status.st_mtime_ns))
    changed = listed(logs)
    shutil.rmtree(cache)
    assert changed == listed(logs) and kinds(logs).get("a") != "short-write"

    for path in cache.iterdir():
        path.write_bytes(path.read_bytes().replace(b"deadlock", b"dead\0ock"))
    assert listed(logs) == changed


def test_progress_shows_on_a_terminal(add, logs):
    """A job that fell silent a moment ago is watched for a sign of life, which takes a while."""
    for number in range(5):
        add("cycle", f"j{number}", days=0, lock=12345, flags=0, copy_bytes=0)
    status, shown = on_terminal([TOOL, "jobs", logs], "stderr")
    assert status == 0 and "reading the logs" in shown and shown.endswith("\r\033[K")


def test_it_works_with_no_cache_folder(add, logs, monkeypatch):
    add("crash", "a")
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    assert kinds(logs) == {"a": "crash"}


def test_bad_host_is_named(add, logs):
    for number in range(60):
        host = f"n{number % 6}"
        add("crash" if host == "n4" or number == 0 else "spawn", f"j{number}", host=host)
    assert [host["name"] for host in listed(logs)["recurring_hosts"]] == ["n4"]
    assert "10 of the 10 jobs on n4 failed" in mpiwhy("jobs", logs).stdout


def test_text_stays_text_in_a_spreadsheet(add, logs):
    names = ["=1+1", "@SUM(A1)", "-2", "81223.10", "12e34567", "MAR1", 'a",=b', "x;=y", "plain"]
    for name in names:
        add("crash", name, host=name)
    wanted = {"'" + name for name in names[:6]} | {'a",=b', "x;'=y", "plain"}
    for by, column in (([], "id"), ([], "hosts"), (["--by=host"], "host")):
        text = mpiwhy("jobs", "--format=csv", *by, logs).stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        assert {row[column] for row in rows} == wanted
        assert all(float(row["lost_core_hours"]) > 0 for row in rows)


def test_page_draws_the_losses_and_runs_nothing(add, logs, tmp_path):
    for number in range(120):
        add("skip" if number % 3 else "crash", f"j{number}", days=number / 4,
            host="<img src=x>" if number == 1 else f"n{number % 20}")
    assert mpiwhy("jobs", "-o", tmp_path / "jobs.html", logs).returncode == 0
    page = browser.evaluate((tmp_path / "jobs.html").read_text(), """
        const all = query => [...document.querySelectorAll(query)];
        return {bars: all('#cause i').map(bar => bar.offsetWidth), images: all('img').length,
                tallest: Math.max(...all('.columns .lost').map(bar => bar.offsetHeight)),
                rows: all('#jobs tr').length,
                fits: document.documentElement.scrollWidth <= innerWidth}""")
    first, second = (cause["lost_core_hours"] for cause in listed(logs)["by_cause"])
    assert page["bars"][1] == pytest.approx(page["bars"][0] * second / first, abs=2)
    assert (page["images"], page["tallest"], page["rows"], page["fits"]) == (0, 160, 102, True)


def test_clean_takes_old_healthy_jobs_and_failed_ones_on_request(add, logs):
    healthy = add("spawn", "healthy", "ann/2020-01-01/healthy")
    add("crash", "failed", "ann/2020-01-02")
    add("spawn", "young", days=29)
    before = tree(logs)
    planned = clean("--older-than=30d", "--dry-run", logs)
    assert tree(logs) == before and all(str(folder) in planned for folder in healthy)
    assert clean("--older-than=30d", logs) == planned.replace("would delete", "deleted")
    assert set(kinds(logs)) == {"failed", "young"}
    clean("--older-than=30d", "--failed", logs / "{user}/{date}")
    assert set(kinds(logs)) == {"young"} and tree(logs / "ann") == []


def test_clean_leaves_what_is_not_ours(add, logs, samples, tmp_path):
    outside = copy_job(samples / "spawn", tmp_path / "outside", "far", started=1e9)
    (logs / "link").symlink_to(tmp_path / "outside")
    (logs / outside[0].name).symlink_to(outside[0])
    add("crash", "kept")[0].rename(logs / "for-the-ticket")
    (logs / "empty").mkdir()
    lookalike = logs / "mine.0123456789abcdef"
    lookalike.mkdir()
    (lookalike / "rank-0.log").write_text("my own log\n")
    folder = add("crash", "shared")[0]
    (folder / "notes.txt").write_text("notes\n")
    (folder / "rank-7.log").write_text("my own log\n")
    (folder / "rank-8.log").symlink_to(folder / "notes.txt")
    shutil.copy(outside[0] / "host-node.record", folder / "host-stray.record")
    (folder / ".said-verdict").touch()
    for path in logs.rglob("*"):
        os.utime(path, (1e9, 1e9))
    ours = {f"logs/{folder.name}/{name}" for name in ("host-node.record", ".said-verdict")}
    before = set(tree(tmp_path))

    assert "except 4 files" in clean("--older-than=1d", "--failed", logs)
    result = mpiwhy("clean", "--older-than=1d", logs / "link")
    assert result.returncode == 2 and "is a link" in result.stderr
    assert set(tree(tmp_path)) == before - ours


def test_clean_takes_a_damaged_job_for_failed(add, logs):
    record = add("spawn", "torn")[0] / "host-node.record"
    record.write_bytes(record.read_bytes()[:-50] + b"\xff" * 50)
    os.utime(record, (1e9, 1e9))
    assert "1 failed or in doubt" in clean("--older-than=1d", logs)
    clean("--older-than=1d", "--failed", logs)
    assert tree(logs) == []


def test_clean_waits_a_week_for_a_job_whose_lock_it_cannot_see(add, logs):
    add("cycle", "days", days=6, lock=12345, flags=1)
    add("cycle", "weeks", days=8, lock=12345, flags=1)
    assert "1 perhaps suspended" in clean("--older-than=1d", "--failed", logs)
    assert set(kinds(logs)) == {"days"}


def test_clean_needs_an_age(add, logs):
    add("spawn", "a")
    assert mpiwhy("clean", logs).returncode == 2 and kinds(logs)


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be another user")
def test_a_reader_without_write_access_lists_and_cannot_clean(add, logs, tmp_path):
    add("spawn", "open")
    add("crash", "private", "bob")[0].parent.chmod(0o700)
    shutil.copy(TOOL, logs / ".mpiwhy")

    def as_nobody(*arguments):
        return subprocess.run(["./.mpiwhy", *arguments, "."], cwd=logs, user=NOBODY, group=NOBODY,
                              extra_groups=[], capture_output=True, text=True)
    result = as_nobody("jobs")
    assert "1 job took" in result.stdout and "1 folder that you may not open" in result.stderr
    result = as_nobody("clean", "--older-than=1d")
    assert result.returncode == 1 and "Permission denied" in result.stderr and len(kinds(logs)) == 2


@pytest.mark.parametrize("state", ["mapped", pytest.param("buffered", marks=pytest.mark.long)])
@pytest.mark.parametrize("hosts", [1, pytest.param(2, marks=pytest.mark.long)])
def test_a_job_is_kept_while_it_runs_or_is_suspended(start, openmpi, request, state, hosts):
    where = {"prefix": request.getfixturevalue("two_hosts")(),
             "mpirun": ["-H", "alpha,beta"]} if hosts == 2 else {}
    job = start(openmpi, 2, openmpi.compile("launch/held.c"), "never", **where,
                env={"MPIWHY_STATE": state, "MPIWHY_TIMEOUT": "1h"})
    job.wait_until(lambda: "started" in job.stdout)
    job.wait_until(lambda: len(list(job.logs.glob("*/host-*"))) == hosts)

    def is_kept():
        for path in job.logs.rglob("*"):
            os.utime(path, (1e9, 1e9))
        return ("deleted the logs of 0 jobs" in clean("--older-than=1d", "--failed", job.logs)
                and listed(job.logs)["jobs"][0]["running"])
    assert is_kept()
    job.signal_all(signal.SIGSTOP)
    assert is_kept()
    job.kill()
    wait_until(lambda: not listed(job.logs)["jobs"][0]["running"])
    assert "1 failed" in clean("--older-than=0", job.logs)
    clean("--older-than=0", "--failed", job.logs)
    assert tree(job.logs) == []
