"""Programs with the recorder linked in, by the flags of `mpiwhy lib --static`."""

import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, TOOL, line_of, merge, require, words
from harness.disks import with_small_disk
from test_launch_install import make

C, FORTRAN, CXX = "static/faults.c", "static/faults.F90", "static/throws.cc"
COMPILERS = {".c": "gcc", ".F90": "gfortran", ".cc": "g++"}
LONG = pytest.mark.long
LINKINGS = ["mpi", "all"]


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def link(mpich):
    """link(source, linking, FLAG...): "mpi" or "all" is static; or, with "shared", nothing is."""
    require("gcc", "g++", "gfortran", "pkg-config")
    if not mpich.is_system or "/" not in output_of("gcc", "-print-file-name=libmpich.a"):
        pytest.skip("Debian's libmpich.a is not under test")
    ucx = output_of("pkg-config", "--static", "--libs", "ucx").split()
    libraries = {
        "shared": ["-lmpichfort", "-lmpich"],
        "mpi": ["-l:libmpichfort.a", "-l:libmpich.a", "-lhwloc", "-lucp", "-lucs", "-lm"],
        "all": ["-static", "-lmpichfort", "-lmpich", "-lhwloc", *ucx,
                "-xc", PROGRAMS / "static/no_udev.c"],
    }

    def build(source, linking, *flags, tool=TOOL):
        source = PROGRAMS / source
        recorder = shlex.split(output_of(tool, "lib", "--static")) if tool else []
        command = [COMPILERS[source.suffix], "-g", f"-I{ROOT}/include", *flags, source,
                   *output_of("pkg-config", "--cflags", "mpich").split(), *recorder,
                   *libraries[linking]]
        digest = hashlib.sha256(repr(command).encode())
        for path in sorted([*source.parent.iterdir(), *BUILD.glob("lib/mpiwhy/static.*")]):
            digest.update(path.read_bytes())
        program = BUILD / "test/programs" / digest.hexdigest()[:16] / source.stem
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            output_of(*command, "-o", program)
        return program
    return build


@pytest.fixture
def launch(start, mpich):
    def run(program, way, mode="bare", **env):
        settings = {"MPIWHY_TIMEOUT": "1s"} | env
        prefix = with_small_disk() if way == "lose" else ()
        job = start(mpich, 2, program, way, mode=mode, env=settings, prefix=prefix)
        job.logs = job.cwd / "mpiwhy-logs" if mode == "bare" else job.logs
        return job
    return run


def verdict(job, way):
    if way in ("deadlock", "stall"):
        report = job.wait_for_report(
            lambda report: report.problems and report.problems[0]["kind"] != "startup" and
            any(site["callers"] for site in report.problems[0]["sites"][:1]) and
            (way != "stall" or report.problems[0]["rule"] == "stalled-rank.sleeping"))
        job.kill()
        return report.problems[0]
    job.wait()
    return job.report().problems[0]


def essence(finding):
    def place(site):
        return site.get("function"), site.get("file"), site.get("line")
    sites = [[place(site), *map(place, site.get("callers", []))] for site in finding["sites"]]
    return [finding[key] for key in ("kind", "rule", "layer", "certain", "ranks")], sites


def scenario(source, way, mark, kind, text="", *flags, quick=None):
    name = "-".join([Path(source).suffix[1:], way, *(flag[2:] for flag in flags)])
    return [pytest.param(source, way, mark, kind, text, flags, linking, id=f"{name}-{linking}",
                         marks=() if linking == quick else LONG) for linking in LINKINGS]


SCENARIOS = [
    *scenario(C, "deadlock", "waits", "deadlock"),
    *scenario(C, "stall", "stalls", "stalled-rank"),
    *scenario(C, "crash", "crashes", "crash", "SIGSEGV", quick="mpi"),
    *scenario(C, "crash", "crashes", "crash", "SIGSEGV", "-no-pie"),
    *scenario(C, "thread", "crashes", "crash", "SIGSEGV"),
    *scenario(C, "early", "crashes", "crash", "SIGSEGV"),
    *scenario(C, "assert", "asserts", "crash", "strcmp(way"),
    *scenario(C, "exit", "exits", "no-finalize", "the mesh is tangled"),
    *scenario(C, "error", "errs", "mpi-error", "MPI_Send"),
    *scenario(C, "lose", "loses", "io-error", "result.txt", quick="all"),
    *scenario(CXX, "throw", "throws", "crash", "negative viscosity"),
    *scenario(FORTRAN, "deadlock", "waits", "deadlock", "", "-DINCLUDE"),
    *scenario(FORTRAN, "deadlock", "waits", "deadlock", "", "-DMODULE"),
    *scenario(FORTRAN, "deadlock", "waits", "deadlock", "", "-DF08", quick="all"),
    *scenario(FORTRAN, "lose", "loses", "short-write", "result.txt", "-DF08"),
    *scenario(FORTRAN, "read", "misreads", "no-finalize", "Bad integer", "-DMODULE"),
    *scenario(FORTRAN, "abort", "aborts", "abort", "the mesh is tangled", "-DINCLUDE"),
]


@pytest.mark.parametrize("source, way, mark, kind, text, flags, linking", SCENARIOS)
def test_the_verdict_is_the_preloads(link, launch, request, source, way, mark, kind, text, flags,
                                     linking):
    is_long = request.node.get_closest_marker("long")
    plain = link(source, "shared", *flags, tool=None) if is_long else None
    job = launch(link(source, linking, *flags), way)
    finding = verdict(job, way)
    assert finding["kind"] == kind and text in words(finding), job.text_report()
    assert finding["sites"][0]["line"] == line_of(source, f" {mark} "), job.text_report()
    if plain:
        assert essence(finding) == essence(verdict(launch(plain, way, mode="preload"), way))


def calls_of(report):
    return sorted((site["call"], site["calls"]) for site in report["profile"]["by_call"])


@pytest.mark.parametrize("linking", ["mpi", pytest.param("all", marks=LONG),
                                     pytest.param("shared", marks=LONG)])
def test_under_the_preload_too_it_records_once(link, launch, linking):
    job = launch(link(C, linking, "-rdynamic"), "well", mode="run")
    assert job.wait() == 0 and sorted(job.stdout.splitlines()) == ["rank 0 is done",
                                                                   "rank 1 is done"]
    assert len(job.stderr.splitlines()) == 1 and "no problem" in job.stderr.lower(), job.stderr
    assert len(list(job.logs.rglob("host-*.record"))) == 1
    calls = ["Barrier", "File_close", "File_open", "File_write_at_all"]
    assert calls_of(job.report()) == [(f"MPI_{call}", 2) for call in calls]


@LONG
@pytest.mark.parametrize("linking", LINKINGS)
def test_a_profiling_layer_in_the_program_sees_its_calls(link, launch, linking):
    job = launch(link(C, linking, str(PROGRAMS / "static/layer.c")), "well")
    assert job.wait() == 0 and job.stdout.count("the layer saw MPI_Barrier") == 2
    assert ("MPI_Barrier", 2) in calls_of(job.report())


@LONG
@pytest.mark.parametrize("linking", LINKINGS)
def test_the_programs_phase_is_shown(link, launch, linking):
    job = launch(link(C, linking), "crash")
    job.wait()
    assert "assembly" in job.text_report()


def test_only_reserved_names_are_defined():
    require("nm")
    symbols = output_of("nm", "--extern-only", "--defined-only", BUILD / "lib/mpiwhy/static.o")
    names = [line.split()[-1] for line in symbols.splitlines()]
    assert "__wrap_MPI_Send" in names
    assert [name for name in names if not name.startswith(("__wrap_", "mpiwhy_"))] == []


@LONG
def test_an_installation_may_move_before_the_link_and_after(link, launch, tmp_path):
    make("install", f"prefix={tmp_path}/first")
    second = (tmp_path / "first").rename(tmp_path / "moved, 'here'")
    (second / "etc").mkdir(exist_ok=True)
    (second / "etc/mpiwhy.conf").write_text(f"dir = {tmp_path}/site-logs\n")
    program = link(C, "all", tool=second / "bin/mpiwhy")

    def is_recorded(job):
        assert job.wait() == 0 and job.stdout.count("is done") == 2, job.describe()
        report = merge(tmp_path / "site-logs")
        shutil.rmtree(tmp_path / "site-logs", ignore_errors=True)
        return bool(report)

    assert is_recorded(launch(program, "well"))
    third = second.rename(tmp_path / "third")
    assert is_recorded(launch(program, "well", PATH=f"{os.environ['PATH']}:{third}/bin"))
    job = launch(program, "well", PATH="/nonexistent")
    assert not is_recorded(job)
    assert job.stderr.count("mpiwhy:") == 1 and "mpiwhy-keeper does not start" in job.stderr
