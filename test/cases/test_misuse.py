"""Breaches of MPI's rules, leaks, and loops on a NaN."""

import pytest

from harness import line_of

BREACHES = "misuse/breaches.c"
STRICT = {"MPIWHY_STRICT": "1"}
CORRECT = ["right_types", "right_buffers", "right_accesses", "thread_in_turn"]


def finish(start, mpi, *scenarios, env=None):
    job = start(mpi, 2, mpi.compile(BREACHES), *scenarios, env=env)
    job.wait()
    return job.report()


def at(finding, mark, source=BREACHES):
    return line_of(source, f"/* at: {mark} */") in [site["line"] for site in finding["sites"]]


def the_one(findings, rule, mark):
    found = [finding for finding in findings if finding["rule"] == rule and at(finding, mark)]
    assert len(found) == 1, [finding["summary"] for finding in findings]
    return found[0]


def test_correct_code_is_left_alone_in_strict_mode(start, each_mpi):
    assert finish(start, each_mpi, *CORRECT, env=STRICT).problems == []


@pytest.mark.long
@pytest.mark.parametrize("scenarios", [CORRECT, ["cancelled_receive"]], ids=["all", "cancel"])
def test_correct_code_is_left_alone(start, each_mpi, scenarios):
    assert finish(start, each_mpi, *scenarios).problems == []


@pytest.mark.long
def test_thread_that_a_callback_of_finalize_stops(start, openmpi):
    assert finish(start, openmpi, "multiple", "server_thread").problems == []


def test_types_that_differ(start, each_mpi):
    problems = finish(start, each_mpi, "right_types", "halo_types", "struct_types",
                      "reduced_types", "persistent_types").problems
    halo = the_one(problems, "misuse.type-signature", "halo send")
    assert at(halo, "halo receive") and halo["certain"] and halo["ranks"] == [0, 1]
    assert "sends MPI_INT" in halo["summary"] and "as MPI_FLOAT" in halo["summary"]
    struct = the_one(problems, "misuse.type-signature", "struct send")
    assert "element 2" in struct["evidence"][0]
    assert "reduces MPI_FLOAT" in the_one(problems, "misuse.type-signature", "reduction")["summary"]
    assert "MPI_LONG" in the_one(problems, "misuse.type-signature", "persistent send")["summary"]
    assert len(problems) == 4


def test_thread_that_is_not_the_main_one(start, mpi):
    [problem] = finish(start, mpi, "funneled", "thread_in_turn").problems
    assert problem["rule"] == "misuse.thread-not-main" and at(problem, "other thread")
    assert "MPI_THREAD_FUNNELED" in problem["summary"]


def test_what_strict_mode_finds(start, mpi):
    problems = finish(start, mpi, "wrong_buffers", "changed_reduction", "leaves_objects",
                      "threads_at_once", env=STRICT).problems
    assert at(the_one(problems, "misuse.buffer-changed", "changed send"), "sum")
    the_one(problems, "misuse.buffer-overlap", "overlap")
    assert at(the_one(problems, "misuse.threads-at-once", "second call"), "first call")
    left = the_one(problems, "misuse.not-freed", "left type")
    assert "20 datatypes" in left["summary"] and at(left, "left communicator")
    assert len(left["sites"]) == 2 and len(problems) == 4


@pytest.mark.long
def test_wrong_accesses_to_a_window(start, each_mpi):
    problems = finish(start, each_mpi, "wrong_accesses", env=STRICT).problems
    the_one(problems, "misuse.access-outside-epoch", "no epoch")
    assert the_one(problems, "misuse.access-conflict", "conflict")["ranks"] == [0, 1]
    outside = the_one(problems, "misuse.access-outside-window", "past the end")
    assert "bytes 28 to 35" in outside["summary"]


@pytest.mark.long
def test_strict_mode_synchronises_a_nonblocking_collective(start, each_mpi):
    assert finish(start, each_mpi, "early_wait").problems == []
    job = start(each_mpi, 2, each_mpi.compile(BREACHES), "early_wait", env=STRICT)
    report = job.wait_for_report(lambda report: report.problems and report.problems[0]["certain"])
    assert report.problems[0]["kind"] == "deadlock" and at(report.problems[0], "early wait")


@pytest.mark.parametrize("scenario, mark, what", [
    ("leaks_communicators", "leak", "communicators"),
    pytest.param("leaks_requests", "request leak", "requests", marks=pytest.mark.long)])
def test_leak_leads_the_failure(start, mpich, scenario, mark, what):
    first = finish(start, mpich, scenario).problems[0]
    assert first["rule"].endswith(".leak") and f"ran out of {what}" in first["summary"]
    assert first["sites"][0]["line"] == line_of(BREACHES, f"/* at: {mark} */")


@pytest.mark.parametrize("mode", ["preload", pytest.param("run", marks=pytest.mark.long)])
def test_loop_on_a_nan(start, mpi, mode):
    job = start(mpi, 2, mpi.compile("misuse/nan.c"), "computed", mode=mode,
                options=["--timeout=1s"])
    job.wait_until(lambda: mode == "preload" or "a NaN from rank 1" in job.stderr)
    problem = job.wait_for_problem()
    assert problem["rule"] == "livelock.nan" and not problem["certain"]
    assert problem["ranks"] == [1] and at(problem, "round", "misuse/nan.c")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["marker", "advancing"])
def test_healthy_loop_with_a_nan(start, mpi, kind):
    job = start(mpi, 2, mpi.compile("misuse/nan.c"), kind)
    job.wait_until(lambda: "passed" in job.stdout)
    assert job.report().of_kind("livelock") == []
    assert ("given=constant" in job.log(1)) == (kind == "marker")
