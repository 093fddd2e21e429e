"""Sessions and partitioned communication, on each MPI that has them."""

import re
import subprocess

import pytest

from harness import installations, line_of, words

SOURCE = "sessions/scenarios.c"
long = pytest.mark.long


@pytest.fixture(scope="module")
def launch_with():
    """The first installation that has sessions, and the program."""
    for mpi in installations():
        program = mpi.compile(SOURCE)
        if b"MPI_Session_init" in subprocess.check_output(["nm", program]):
            return mpi, program
    pytest.skip("no MPI under test has sessions")


@pytest.fixture
def launch(start, launch_with, tmp_path):
    mpi, program = launch_with

    def launch_scenario(scenario, size=2, **options):
        return start(mpi, size, program, scenario, tmp_path / "go", **options)
    return launch_scenario


def skip_unless_mpi_can(launch, scenario):
    if launch(scenario, mode="bare").wait() != 0:
        pytest.skip(f"this MPI fails {scenario} by itself")


def shows(finding, mark):
    return line_of(SOURCE, f"@ {mark} ") in [site.get("line") for site in finding["sites"]]


@pytest.mark.parametrize("scenario", [
    "only_a_session", "partitioned", "session_inside_world",
    *(pytest.param(name, marks=long) for name in
      ("bridge", "session_around_world", "one_after_another", "sessions_in_threads"))])
def test_correct_program_has_no_problem(launch, scenario):
    if scenario in ("session_around_world", "one_after_another"):
        skip_unless_mpi_can(launch, scenario)
    job = launch(scenario)
    assert job.wait() == 0, job.describe()
    assert job.text_report().partition("\n")[0].endswith("no problem found"), job.describe()


@long
def test_a_callback_of_finalize_may_end_the_session(launch, launch_with):
    if launch_with[0].family == "mpich":
        pytest.skip("MPICH runs no such callback while a session is open")
    job = launch("ended_by_finalize")
    assert job.wait() == 0, job.describe()
    assert job.text_report().partition("\n")[0].endswith("no problem found"), job.describe()


@pytest.mark.parametrize("scenario", ["not_finalized",
                                      pytest.param("session_outlives_world", marks=long)])
def test_missing_session_finalize(launch, scenario):
    job = launch(scenario)
    job.wait()
    first = job.report().problems[0]
    assert first["rule"] == "no-finalize.session", words(first)
    assert "without calling MPI_Session_finalize" in first["summary"] and shows(first, "begin")


def test_fatal_error_on_a_communicator_from_a_group(launch):
    job = launch("bad_rank")
    assert job.wait() != 0
    first = job.report().problems[0]
    assert (first["rule"], first["ranks"]) == ("mpi-error.invalid-rank", [1]), words(first)
    assert shows(first, "receive") and "Assertion failed" not in job.stderr


def hang(scenario, rule, ranks, mark, says, size=2, certain=True, marks=long):
    return pytest.param(scenario, size, rule, ranks, mark, says, certain, id=scenario, marks=marks)


@pytest.mark.parametrize("scenario, size, rule, ranks, mark, says, certain", [
    hang("last_not_ready", "deadlock.partition-not-ready", [0], "Psend_init",
         "MPI_Pready for partition 3 of", marks=()),
    hang("member_stays_away", "deadlock.blocking-collective", [0, 2], "make",
         'rank 2 to make communicator "even"', size=3, marks=()),
    hang("receives_first", "deadlock.receives", [0, 1], "receive", 'on communicator "all"'),
    hang("hangs_in_the_second", "deadlock.receives", [0, 1], "receive", 'on communicator "all"'),
    hang("leaves_early", "finished-peer", [1], "end", "reached MPI_Session_finalize"),
    hang("tags_differ", "deadlock.from-group", [0, 1], "make", '"Solver2"'),
    hang("ready_after_the_answer", "deadlock.partition-not-ready", [0], "poll",
         "partition 2 and 1 more", certain=False),
    hang("not_started_again", "deadlock.partitions-not-started", [0], "Psend_init", "again"),
    hang("partition_tags_differ", "message-mismatch.partitions-envelope", [0, 1], "Precv_init",
         "tag 5 .*tag 6|tag 6 .*tag 5"),
    hang("ordinary_send", "message-mismatch.partitions-and-ordinary", [0, 1], "Precv_init",
         "MPI_Send"),
])
def test_hang(launch, scenario, size, rule, ranks, mark, says, certain):
    if scenario == "hangs_in_the_second":
        skip_unless_mpi_can(launch, "one_after_another")
    job = launch(scenario, size)
    first = job.wait_for_report(
        lambda report: report.problems and report.problems[0]["rule"] == rule
        and report.problems[0]["certain"] >= certain).problems[0]
    assert (first["ranks"], first["certain"]) == (ranks, certain), words(first)
    assert re.search(says, words(first)) and shows(first, mark), words(first)


@pytest.mark.parametrize("scenario, rule, mark, says", [
    ("sizes_differ", "misuse.partitions-size", "Precv_init", "256 bytes in 4 .* 128 bytes in 4"),
    pytest.param("freed_while_active", "misuse.partitions-given-up", "free", "MPI_Psend_init",
                 marks=long),
    pytest.param("one_too_far", "misuse.partition-out-of-range", "range", "not have", marks=long),
    pytest.param("ready_before_start", "misuse.partition-before-start", "early", "not started",
                 marks=long),
    pytest.param("ready_twice", "misuse.partition-ready-twice", "twice", "again", marks=long)])
def test_misuse_of_partitions(launch, scenario, rule, mark, says):
    report = launch(scenario).wait_for_report(
        lambda report: rule in [finding["rule"] for finding in report.problems])
    found = next(finding for finding in report.problems if finding["rule"] == rule)
    assert re.search(says, found["summary"]) and shows(found, mark), words(found)


@long
def test_an_unready_partition_is_found_whether_or_not_mpi_waits_for_it(launch):
    rules = ("deadlock.partition-not-ready", "misuse.partition-sent-unready")
    report = launch("not_ready_the_second_time").wait_for_report(
        lambda report: report.problems and report.problems[0]["rule"] in rules)
    assert report.problems[0]["ranks"] == [0] and shows(report.problems[0], "Psend_init")


@long
@pytest.mark.parametrize("scenario", ["partition_is_late", "late_for_the_second"])
def test_a_rank_that_is_only_late_proves_nothing(launch, scenario, tmp_path):
    if scenario == "late_for_the_second":
        skip_unless_mpi_can(launch, "one_after_another")
    job = launch(scenario)
    job.wait_until(lambda: re.search(r" still-stalled waited-ms=([4-9]|\d\d)\d{3}", job.log()))
    assert not any(finding["certain"] for finding in job.report().problems), job.describe()
    (tmp_path / "go").touch()
    assert job.wait() == 0, job.describe()
    assert job.report().problems == []
