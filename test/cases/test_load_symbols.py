"""From addresses to names and lines, in binaries as real compilers make them."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from harness import PROGRAMS, merge, mpiwhy, require

SOURCES = PROGRAMS / "load"
TIMES = "2026-01-01T00:00:00.000Z 0.000 "


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


def build(directory, compiler, source, *flags):
    require(compiler, "readelf")
    program = directory / "solver"
    run("cc", "-fPIC", "-c", SOURCES / "print_stack.c", "-o", directory / "print_stack.o")
    subprocess.run([compiler, "-Wl,--build-id", *flags, SOURCES / source, "print_stack.o",
                    "-o", program], check=True, cwd=directory)
    return program


def record(program, inner=""):
    """Runs the program, and returns a folder with the log of a rank that stalled in it."""
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]
    folder = program.parent / "logs/job"
    folder.mkdir(parents=True)
    lines = ["start version=1 job=1 world=0x1 rank=0 size=1 host=a pid=1",
             f'object start=0x1 end=0x1000000 bias=0x0 build-id={build_id} path="{program}"',
             "stall waited-ms=1000 state=outside",
             f"thread tid=1 stack={inner}{run(program)}"]
    (folder / "rank-0.log").write_text("".join(TIMES + line + "\n" for line in lines))
    return folder


def frames(folder):
    """The user's frames, innermost first."""
    found, nodes = [], merge(folder)["stacks"]
    while nodes:
        found.insert(0, nodes[0])
        nodes = nodes[0].get("children")
    return [frame for frame in found if frame["line"] or frame.get("object")]


def lines_of(folder):
    return [(frame["function"], frame["file"], frame["line"]) for frame in frames(folder)]


def marked_lines(source):
    text = (SOURCES / source).read_text().splitlines()
    return {(mark[1], source, number) for number, line in enumerate(text, 1)
            if (mark := re.search(r"line: (\S+)", line))}


@pytest.mark.parametrize("compiler, source, flags", [
    ("gcc", "inlined.c", "-g -O2"),
    ("gcc", "inlined.c", "-gdwarf-4 -gz -no-pie"),
    ("gcc", "inlined.c", "-g -O2 -flto"),
    ("clang", "inlined.c", "-g -O2"),
    ("g++", "classes.cc", "-g"),
    ("gfortran", "modules.f90", "-g"),
])
def test_frames_have_their_names_and_lines(tmp_path, compiler, source, flags):
    found = lines_of(record(build(tmp_path, compiler, source, *flags.split())))
    assert len(found) == 3 and set(found) == marked_lines(source)


def test_a_linkers_stub_is_told_from_the_programs_own_code(tmp_path):
    """A static MPI passes through it, and would seem to be running a callback."""
    program = build(tmp_path, "gcc", "inlined.c", "-g")
    table = int(re.search(r" \.plt +\w+ +(\w+)", run("readelf", "-SW", program))[1], 16)
    folder = record(program, inner=f"{table + 17:#x},")
    assert [frame["function"] for frame in frames(folder)[:2]] == ["<plt>", "exchange"]


def test_without_debug_information_symbols_are_used_where_they_fit(tmp_path):
    program = build(tmp_path, "gcc", "inlined.c")
    folder = record(program)
    assert lines_of(folder) == [("step", None, None), ("main", None, None)]
    run("strip", "--strip-symbol=step", program)
    assert lines_of(folder) == [(None, None, None), ("main", None, None)]


def test_a_library_is_shown_by_its_name_and_entry(tmp_path):
    folder = record(build(tmp_path, "gcc", "layers.c", "-g"))
    assert {lines_of(folder)[0]} == marked_lines("layers.c")
    report = mpiwhy("merge", folder, env=os.environ | {"LC_ALL": "C"}).stdout
    assert "> PETSc VecNorm" in report and report.isascii()


def test_a_stripped_program_gets_two_offsets(tmp_path):
    report = mpiwhy("merge", "--all", record(build(tmp_path, "gcc", "layers.c", "-s"))).stdout
    assert len(set(re.findall(r"solver\+0x\w+", report))) == 2


@pytest.mark.parametrize("place", ["solver.debug", ".debug/solver.debug"])
def test_a_separate_debug_file_is_found(tmp_path, place):
    program = build(tmp_path, "gcc", "inlined.c", "-g")
    (tmp_path / ".debug").mkdir()
    run("objcopy", "--only-keep-debug", program, tmp_path / place)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path / place}", program)
    assert set(lines_of(record(program))) == marked_lines("inlined.c")


def test_a_rebuilt_binary_gives_no_lines_until_the_old_one_is_put_beside_the_logs(tmp_path):
    program = build(tmp_path, "gcc", "inlined.c", "-g")
    folder = record(program)
    shutil.copy(program, tmp_path / "old")
    build(tmp_path, "gcc", "inlined.c", "-g", "-O1")
    assert {(function, line) for function, _, line in lines_of(folder)} == {(None, None)}
    assert "rebuilt" in mpiwhy("merge", folder).stdout

    (tmp_path / "old").rename(folder / "solver")
    assert set(lines_of(folder)) == marked_lines("inlined.c")


def test_no_debuginfod_server_is_asked(tmp_path):
    folder = record(build(tmp_path, "gcc", "inlined.c", "-s"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        asking = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
                  "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        assert "solver+0x" in mpiwhy("merge", folder, env=os.environ | asking).stdout
        with pytest.raises(BlockingIOError):
            server.accept()
