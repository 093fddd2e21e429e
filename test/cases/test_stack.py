"""Call sites and stacks lead to the user's line, through Fortran's bindings and Python."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from harness import LIBRARY, PROGRAMS, line_of, require
from harness.events import wait_for_stall

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"),
                                reason="only x86-64 and aarch64 have stacks")

QUICK = {"MPIWHY_TIMEOUT": "0.3s"}
INTERPRETERS = os.environ.get("TEST_PYTHONS", sys.executable).split()


def tags_and_lines(events, kind):
    return [(int(re.search(r"tag (\d+)", event["what"])[1]), events.line(event["site"]))
            for event in events.of(kind)]


def check_reductions(events, source):
    reductions = [event for event in events.of("recent") if "Allreduce" in event["what"]]
    assert len(reductions) == 6
    for event in reductions:
        count = int(re.search(r"\((\d+) x", event["what"])[1])
        assert events.line(event["site"]) == (source, count)


def script_stacks(events):
    return [[list(line) for address in thread["stack"].split(",")
             if (line := events.script(address))]
            for thread in events.of("thread") if "stack" in thread]


def binding_named(mpi, path):
    path.parent.mkdir(exist_ok=True)
    return shutil.copy(mpi.compile("stack/binding.c", "-shared", "-fPIC"), path)


@pytest.mark.parametrize("binding", ["INCLUDE", "MODULE", "F08"])
def test_fortran_calls_have_the_users_line(each_mpi, start, binding):
    require("addr2line")
    program = each_mpi.compile("stack/lines.F90", f"-D{binding}")
    events = wait_for_stall(start(each_mpi, 1, program, env=QUICK), call="MPI_Waitall")

    posted = tags_and_lines(events, "awaits")
    assert len(posted) == 2
    assert all(line == ("lines.F90", tag) for tag, line in posted)
    check_reductions(events, "lines.F90")
    wait = ("lines.F90", line_of("stack/lines.F90", "MPI_Waitall"))
    assert events.line(events.of("stall")[0]["site"]) == wait
    assert events.of("stall")[0]["site"] in events.of("thread")[0]["stack"].split(",")


def test_a_tool_in_front_of_us_does_not_hide_the_line(mpi, start):
    require("addr2line")
    tool = mpi.compile("harm/counter.c", "-shared", "-fPIC")
    job = start(mpi, 1, mpi.compile("stack/lines.c"),
                env=QUICK | {"LD_PRELOAD": f"{tool}:{LIBRARY}"})
    check_reductions(wait_for_stall(job, call="MPI_Recv"), "lines.c")


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_call_has_its_stack_when_no_signal_gets_through(mpi, start, optimisation):
    require("addr2line")
    job = start(mpi, 1, mpi.compile("stack/lines.c", optimisation), "deaf", env=QUICK)
    events = wait_for_stall(job, call="MPI_Recv")

    lines = [events.line(address) for address in events.of("thread")[0]["stack"].split(",")]
    assert [number for file, number in lines if file == "lines.c"] == [
        line_of("stack/lines.c", "MPI_Recv"), line_of("stack/lines.c", "receive(out)")]


def test_a_binding_frame_that_changes_size_gives_no_wrong_line(mpi, start, tmp_path):
    require("addr2line")
    binding = binding_named(mpi, tmp_path / "libmpifort-stand-in.so")
    program = tmp_path / "program"
    subprocess.run(["cc", "-g", "-no-pie", PROGRAMS / "stack/through_binding.c", binding,
                    "-o", program], check=True)
    events = wait_for_stall(start(mpi, 1, program, env=QUICK), call="MPI_Recv")

    posted = tags_and_lines(events, "pending")
    assert len(posted) == 7
    for tag, line in posted:
        assert line == (("through_binding.c", tag) if tag != 1
                        else ("binding.c", line_of("stack/binding.c", "alloca(bytes)")))


def test_mpi4py_calls_and_stacks_have_python_lines(openmpi, start, python):
    script = str(PROGRAMS / "stack/lines.py")
    job = start(openmpi, 1, python, script, env=QUICK)
    events = wait_for_stall(job, call="MPI_Waitall")

    posted = tags_and_lines(events, "awaits")
    assert len(posted) == 2
    assert all(line == ("lines.py", tag) for tag, line in posted)
    main, *others = script_stacks(events)
    assert main == [["exchange", script, line_of("stack/lines.py", "Waitall")],
                    ["<module>", script, line_of("stack/lines.py", "exchange()  #")]]
    assert any(["idle", script, line_of("stack/lines.py", "Event()")] in stack for stack in others)

    # Python asks for MPI_THREAD_MULTIPLE, so it matters whose each thread is.
    mine = [thread for thread in events.of("thread") if "made-by" not in thread]
    assert len(mine) == 2


@pytest.mark.parametrize("interpreter", INTERPRETERS)
def test_stacks_agree_with_the_interpreter(mpi, start, tmp_path, interpreter):
    binding = binding_named(mpi, tmp_path / "mpi4py/MPI.stand-in.so")
    job = start(mpi, 1, interpreter, PROGRAMS / "stack/interpreter.py", binding,
                env=QUICK | {"LC_ALL": "C.UTF-8"})
    events = wait_for_stall(job, call="MPI_Recv")

    posted = tags_and_lines(events, "pending")
    assert len(posted) == 24
    assert all(line == tag for tag, (_, line) in posted)
    stacks = [stack for stack in script_stacks(events) if stack]
    assert sorted(stacks) == sorted(json.loads(job.wait_until(lambda: job.stdout)))
