"""Unit tests and real MPICH jobs on an emulated aarch64 machine: `make check-aarch64`."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, require
from harness.tool import Report, line_of, words

FOLDER = Path(os.environ["TEST_AARCH64"])
PACKAGES = FOLDER / "root"
UNIT_TESTS = sorted(path.name for path in (FOLDER / "build/test").glob("test_*"))
COMPILERS = {".c": "gcc", ".cc": "g++", ".f90": "gfortran"}
FAULTS = "aarch64/faults.c"

# name: the program, the kind of finding, and the functions that it must show, innermost first
JOBS = {
    "segfault": (FAULTS, "crash", ["store", "step", "main"]),
    "wild-call": (FAULTS, "crash", ["call_nowhere", "step", "main"]),
    "overflow": (FAULTS, "crash", ["recurse"]),
    "mutex": (FAULTS, "stalled-rank", ["lock_twice", "step", "main"]),
    "leaf": (FAULTS, "stalled-rank", ["step", "main"]),
    "handler": (FAULTS, "stalled-rank", ["on_signal", "sleep_in_handler", "step", "main"]),
    "spin": (FAULTS, "stalled-rank", ["spin", "step", "main"]),
    "extra": (FAULTS, "collective-mismatch", ["sum", "print_norm", "step", "main"]),
    "thrown": ("aarch64/throws.cc", "collective-mismatch", ["viscosity", "main"]),
    "cycle": ("aarch64/cycle.f90", "deadlock", []),
    "healthy": (FAULTS, None, []),
}

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin UCX_TLS=self,sm CK_TIMEOUT_MULTIPLIER=10
mkdir -p /proc /sys /dev /tmp
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm; ln -s /proc/self/fd /dev/fd; hostname localhost; ip link set lo up
echo 127.0.0.1 localhost >/etc/hosts
part() { echo "==== $1"; shift; "$@" 2>&1; echo "status $?"; }
job() {
    /build/bin/mpiwhy run --dir=/tmp/$1 --timeout=5s -- \\
        mpiexec.hydra -n 2 /programs/$2 $1 >/tmp/$1.out 2>&1 &
    for try in $(seq 40); do
        sleep 2
        kill -0 $! || break
        /build/bin/mpiwhy merge --format=json /tmp/$1 >/tmp/json
        test $? = 1 && grep -q '"stalled": true' /tmp/json && grep -q "kind.*$3" /tmp/json && break
    done
    part $1 /build/bin/mpiwhy merge --format=json /tmp/$1
    kill $!; wait
    part $1.out cat /tmp/$1.out
}
%s
poweroff -f
"""


def compile_program(source, folder):
    include = PACKAGES / "usr/include/aarch64-linux-gnu/mpich"
    libraries = [PACKAGES / name / "aarch64-linux-gnu" for name in ("usr/lib", "lib")]
    subprocess.run(
        [f"aarch64-linux-gnu-{COMPILERS[source.suffix]}", "-O2", "-g", "-DMPICH_SKIP_MPICXX",
         "-mbranch-protection=standard", f"-I{include}", source, "-o", folder / source.stem,
         *(f"-Wl,-L{path},-rpath-link={path}" for path in libraries), "-lmpichfort", "-lmpich"],
        check=True)


def make_disk(folder, commands):
    """The machine's one file system, which it holds in memory."""
    tree = folder / "tree"
    unneeded = shutil.ignore_patterns("*.a", "include", "share", "modules", "gconv", "perl*", "obj")
    shutil.copytree(PACKAGES, tree, symlinks=True, ignore=unneeded)
    shutil.copytree(FOLDER / "build", tree / "build", symlinks=True, ignore=unneeded)
    (tree / "programs").mkdir()
    for source in {job[0] for job in JOBS.values()}:
        compile_program(ROOT / "test/cases/programs" / source, tree / "programs")
    (tree / "init").write_text(INIT % "\n".join(commands))
    (tree / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet -o -H newc >../disk", shell=True, cwd=tree, check=True)
    shutil.rmtree(tree)
    return folder / "disk"


@pytest.fixture(scope="module")
def outputs(request, tmp_path_factory):
    """Boots once, for all the tests that were chosen. {name: (text, status)}"""
    require("qemu-system-aarch64", "cpio", *(f"aarch64-linux-gnu-{c}" for c in COMPILERS.values()))
    names = [item.callspec.params["name"] for item in request.session.items]
    folder = tmp_path_factory.mktemp("machine")
    disk = make_disk(folder, [f"job {name} {Path(JOBS[name][0]).stem} {JOBS[name][1]}"
                              if name in JOBS else f"part {name} /build/test/{name}"
                              for name in names])
    subprocess.run(
        ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
         "-smp", "2", "-m", "2G", "-nic", "none", "-display", "none", "-no-reboot",
         "-serial", f"file:{folder}/console", "-kernel", FOLDER / "kernel", "-initrd", disk,
         "-append", "loglevel=1 panic=-1"], check=True, timeout=3600)
    disk.unlink()
    parts = re.findall(r"^==== (\S+)\n(.*?)^status (\d+)$",
                       (folder / "console").read_text(errors="replace"), re.MULTILINE | re.DOTALL)
    return {name: (text, int(status)) for name, text, status in parts}


@pytest.mark.parametrize("name", UNIT_TESTS)
def test_unit(outputs, name):
    text, status = outputs[name]
    assert status == 0 and "have stacks" not in text, text


@pytest.mark.parametrize("name", JOBS)
def test_job(outputs, name):
    source, kind, functions = JOBS[name]
    shown = outputs[f"{name}.out"][0]
    problems = Report(json.loads(outputs[name][0])).problems
    assert [problem["kind"] for problem in problems] == ([kind] if kind else []), shown
    if not kind:
        assert "no problem found" in shown
        return
    stacks = [[site, *site.get("callers", [])] for site in problems[0]["sites"]]
    names = [[frame["function"] for frame in frames] for frames in stacks]
    assert not functions or functions in [found[-len(functions):] for found in names], shown
    if name != "leaf":
        comment = {".c": "/* %s */", ".cc": "// %s", ".f90": "! %s"}[Path(source).suffix]
        lines = [frame.get("line") for frames in stacks for frame in frames]
        assert line_of(source, comment % name) in lines, words(problems[0])
