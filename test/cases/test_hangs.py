"""Real jobs that hang, or only seem to, and the first finding for each."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import PROGRAMS, words

ENDED_BY_MPIWHY = 124
SOURCES = PROGRAMS / "hangs"


@dataclass(frozen=True)
class Hang:
    scenario: str  # PROGRAM:FUNCTION
    size: int
    kind: str
    ranks: list
    mark: str  # of a line that must be among the sites
    says: str = ""
    certain: bool = True
    strict: bool = False
    layer: str = "application"


# One of each kind and each sort of wait. These always run.
CORE = [
    Hang("collectives:skipped_late", 3, "collective-mismatch", [2], "skipped_late", "#1041 "),
    Hang("collectives:bridge_without_root", 4, "collective-mismatch", [0, 1, 2, 3],
         "bridge_without_root", "MPI_ROOT"),
    Hang("collectives:one_step_fewer", 3, "finished-peer", [1], "sum"),
    Hang("collectives:small_broadcast_first", 2, "deadlock", [0, 1], "broadcast_then_send",
         "MPI may hold", strict=True),
    Hang("messages:old_stray_tag", 2, "message-mismatch", [0, 1], "old_stray_tag",
         "waits for tag 42 from rank 0, which sent tag 41"),
    Hang("messages:small_sends_first", 3, "deadlock", [0, 1, 2], "send_first",
         "relies on buffering", strict=True),
    Hang("messages:halo_with_a_gap", 4, "deadlock", [1, 2], "halo_with_a_gap",
         "from rank 1 with tag 1"),
    Hang("messages:never_started", 2, "deadlock", [0, 1], "never_started", "never started"),
    Hang("messages:polls_in_a_circle", 2, "deadlock", [0, 1], "polls_in_a_circle", "only polls",
         certain=False),
    Hang("windows:locks_crossed", 2, "deadlock", [0, 1], "lock_and_write", "held by"),
    Hang("windows:wait_before_complete", 2, "deadlock", [0, 1], "wait_before_complete",
         "MPI_Win_complete"),
    Hang("outside:never_converges", 2, "stalled-rank", [1], "never_converges", "looping",
         certain=False),
    Hang("outside:reads_a_silent_pipe", 2, "stalled-rank", [1], "reads_a_silent_pipe",
         r"read on .*silent\.fifo", certain=False),
    Hang("outside:stops", 2, "stalled-rank", [1], "", "stopped", certain=False, layer="system"),
    Hang("outside:pauses", 2, "stalled-rank", [1], "pauses", "waits for a signal", certain=False),
    Hang("messages:claimed_before_a_barrier", 2, "deadlock", [0, 1], "claimed", "MPI_Mrecv"),
    Hang("collectives:one_write_more", 3, "collective-mismatch", [0], "one_write_more",
         "count of 0"),
    Hang("wakers:none_can_be_woken", 2, "deadlock", [0, 1], "none_can_be_woken"),
    Hang("collectives:sizes_differ_amid_requests", 3, "collective-mismatch", [1], "amid_requests",
         "0 bytes"),
    Hang("collectives:half_a_bridge", 4, "deadlock", [0, 1, 2, 3], "make_bridge", certain=False),
    Hang("messages:wrong_destination", 3, "message-mismatch", [0, 1], "wrong_destination",
         "to rank 2"),
    Hang("messages:more_requests_than_fit", 2, "deadlock", [0, 1], "more_requests_than_fit",
         certain=False),
    Hang("outside:sleeps_before_finalize", 2, "stalled-rank", [1], "await_go", "sleeping",
         certain=False),
    Hang("outside:reads_standard_input", 2, "stalled-rank", [1], "reads_standard_input",
         "only to rank 0", certain=False),
    Hang("outside:waits_for_a_mutex", 2, "stalled-rank", [1], "waits_for_a_mutex",
         "mutex held by thread", certain=False),
]

# Variations on those, for `make check-hangs`.
MORE = [
    Hang("collectives:wrong_root", 3, "collective-mismatch", [1], "wrong_root", "root 1"),
    Hang("collectives:empty_rank_reduces_nothing", 3, "collective-mismatch", [1],
         "reduces_nothing", "0 bytes"),
    Hang("collectives:nonblocking_on_one_rank", 3, "collective-mismatch", [1],
         "nonblocking_on_one_rank", "nonblocking form"),
    Hang("collectives:mismatch_in_a_row", 4, "collective-mismatch", [3], "mismatch_in_a_row",
         "from MPI_Comm_split"),
    Hang("collectives:file_opened_by_one", 3, "collective-mismatch", [0], "file_opened_by_one",
         "MPI_COMM_SELF"),
    Hang("collectives:communicators_crossed", 2, "deadlock", [0, 1], "sum", "same order"),
    Hang("collectives:large_broadcast_first", 2, "deadlock", [0, 1], "broadcast_then_send"),
    Hang("collectives:bridge_barrier_skipped", 4, "deadlock", [0, 1, 2, 3],
         "bridge_barrier_skipped"),
    Hang("collectives:neighbour_skips", 3, "finished-peer", [1], "neighbour_skips"),
    Hang("messages:tags_off_by_many", 2, "message-mismatch", [0, 1], "tags_off_by_many",
         "tag 1000"),
    Hang("messages:wrong_communicator", 2, "message-mismatch", [0, 1], "wrong_communicator",
         "halo"),
    Hang("messages:wrong_source", 3, "message-mismatch", [0, 1], "wrong_source",
         "has tag 3 from rank 0"),
    Hang("messages:probe_for_wrong_tag", 2, "message-mismatch", [0, 1], "probe_for_wrong_tag"),
    Hang("messages:one_sender_skips", 4, "deadlock", [0, 2], "receive"),
    Hang("messages:large_sends_first", 3, "deadlock", [0, 1, 2], "send_first", "buffering"),
    Hang("messages:wait_before_receiving", 2, "deadlock", [0, 1], "wait_before_receiving"),
    Hang("messages:one_result_too_many", 3, "finished-peer", [1, 2], "receive", "any rank"),
    Hang("messages:wildcards_outnumber_sends", 3, "deadlock", [0, 1, 2],
         "wildcards_outnumber_sends"),
    Hang("messages:cancelled_too_soon", 2, "deadlock", [0, 1], "cancelled_too_soon"),
    Hang("messages:receive_from_self", 2, "deadlock", [1], "receive", "itself"),
    Hang("windows:lock_all_never_released", 2, "deadlock", [0, 1], "lock_all_never_released"),
    Hang("windows:fence_left_out", 2, "deadlock", [0, 1], "fence_left_out"),
    Hang("windows:start_before_post", 2, "deadlock", [0, 1], "", "MPI_Win_post"),
    Hang("outside:loops_in_an_operator", 2, "stalled-rank", [1], "loops_in_an_operator", "looping",
         certain=False),
]


def shows(finding, source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    marked = [number for number, line in enumerate(lines, 1) if re.search(rf"@ {mark}\b", line)]
    return any(site.get("line") in marked and site["file"].endswith(source)
               for site in finding["sites"])


def launch(start, mpi, scenario, size, **options):
    program, function = scenario.split(":")
    return start(mpi, size, mpi.compile(f"hangs/{program}.c"), function, **options)


def is_told(hang, report):
    """A proof takes 2 s, and some of what a finding says takes a second look at the stacks."""
    first = report.problems[0] if report.problems else None
    return (first and first["kind"] != "startup" and first["certain"] >= hang.certain
            and re.search(hang.says, words(first)))


@pytest.mark.parametrize("hang, is_ended", [
    *(pytest.param(hang, hang.strict, id=hang.scenario) for hang in CORE),
    *(pytest.param(hang, True, id=f"{hang.scenario}-ended", marks=pytest.mark.long)
      for hang in CORE + MORE)])
def test_hang(start, mpi, hang, is_ended):
    # Ending a job takes over a second more than reading its report.
    if hang.certain and is_ended:
        job = launch(start, mpi, hang.scenario, hang.size, mode="run",
                     options=["--kill=certain"] + ["--strict"] * hang.strict)
        assert job.wait() == ENDED_BY_MPIWHY, job.describe()
        report = job.report()
    else:
        job = launch(start, mpi, hang.scenario, hang.size)
        report = job.wait_for_report(lambda report: is_told(hang, report))

    first = report.problems[0]
    found = (first["kind"], first["ranks"], first["layer"], first["certain"])
    assert found == (hang.kind, hang.ranks, hang.layer, hang.certain), words(first)
    assert re.search(hang.says, words(first))
    assert not hang.mark or shows(first, hang.scenario.split(":")[0] + ".c", hang.mark)


def test_no_scenario_is_forgotten():
    """Each must be a row above, or be named by a test of its own."""
    written = {f"{source.stem}:{name}" for source in SOURCES.glob("*.c")
               for name in re.findall(r"SCENARIO\((\w+)\)", source.read_text())}
    assert written == set(re.findall(r'"([a-z]+:[a-z_]+)"', Path(__file__).read_text()))


def test_whatever_may_wake_a_rank_withholds_certain(start, mpi):
    """Each rank waits for itself, so one that is misjudged makes a certain deadlock."""
    job = launch(start, mpi, "wakers:all_may_be_woken", 8)
    two_seconds = re.compile(r"still-stalled waited-ms=[2-9]\d{3}")
    job.wait_until(lambda: all(two_seconds.search(job.log(rank)) for rank in range(8)))
    first = job.wait_for_problem()
    assert (first["kind"], first["ranks"], first["certain"]) == ("deadlock", [*range(8)], False)
    assert re.search("rank 0 has a timer.* handler for SIGALRM", words(first))


def finish(start, mpi, scenario, size):
    job = launch(start, mpi, scenario, size, env={"MPIWHY_TIMEOUT": "60s"})
    assert job.wait() == 0, job.describe()
    return job.report().problems


def test_wrong_operator_is_found_after_a_clean_exit(start, mpi):
    [finding] = finish(start, mpi, "collectives:wrong_operator", 3)
    assert (finding["kind"], finding["ranks"]) == ("collective-mismatch", [1])
    assert "MPI_MAX" in finding["summary"] and shows(finding, "collectives.c", "sum")


def test_mismatch_older_than_the_ring_is_bracketed(start, mpi):
    [finding] = finish(start, mpi, "collectives:wrong_operator_long_ago", 3)
    assert finding["ranks"] == [1]
    assert "between collectives #65 and #128" in finding["summary"]


def test_legal_differences_are_no_finding(start, each_mpi):
    assert finish(start, each_mpi, "collectives:legal_differences", 4) == []


def test_leftovers_are_warnings(start, mpi):
    messages, claims, requests = finish(start, mpi, "messages:leftovers", 2)
    assert (messages["severity"], requests["severity"]) == ("warning", "warning")
    assert shows(messages, "messages.c", "unreceived")
    assert shows(claims, "messages.c", "unreceived_claim")
    assert shows(requests, "messages.c", "uncompleted")


def test_seeming_cycle_with_a_second_thread_is_left_to_finish(start, mpi):
    job = launch(start, mpi, "outside:rescued_by_a_thread", 2, mode="run",
                 options=["--timeout=1s", "--kill=certain"])
    job.wait_until(lambda: "still-stalled" in job.log(0) and "still-stalled" in job.log(1))
    assert not job.wait_for_problem()["certain"]

    (job.cwd / "go").touch()
    assert job.wait() == 0, job.describe()
    assert job.report().problems == [] and job.report().of_kind("long-wait")


def test_python_exception_gets_its_own_hint(start, openmpi, python):
    job = start(openmpi, 2, python, SOURCES / "exception.py")
    [finding] = job.wait_for_report(lambda report: any(
        finding["certain"] for finding in report.problems)).problems
    assert (finding["kind"], finding["ranks"]) == ("finished-peer", [1])
    assert "python -m mpi4py" in finding["hint"] and shows(finding, "exception.py", "exception")
