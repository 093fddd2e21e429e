"""Each row of causes.table, against the real fault."""

import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, TOOL
from harness.captured import CAPTURED, unpack
from harness.deaths import first_problem, marked_line, no_grace

FAULTS = "causes/faults.cc"
TABLE = re.sub(r"(?m)^(#|==).*", "", (ROOT / "tools/diagnose/causes/causes.table").read_text())
ROWS = re.findall(r"(?m)^(\S+) ([^|]*)\|(.*(?:\n .*)*)", TABLE)
CONDITION = re.compile(r"(?m)^    (said|signal|frame|fact) ")
TRIED = [name for name, kinds, body in ROWS
         if CONDITION.search(body) and "known report" not in body and "in-mpi" not in kinds]

QUICK = {"invalid-rank", "missing-file", "damaged-heap"}
ON_MPICH = {"too-many-communicators", "leak", "truncated", "window-access"}
HANGS = {"hdf5-structure"}
# Where the records show the leak or the file, these take the place of a row.
CHOSEN_IN_CODE = ["leak", "short-mapping", "size-limit"]
IN_FORTRAN = {"namelist", "short-input"}
IN_PYTHON = {
    "hdf5-structure": "import h5py; f = h5py.File('a.h5', 'w', driver='mpio', comm=MPI.COMM_WORLD);"
                      "MPI.COMM_WORLD.rank or f.create_dataset('x', (9,), 'f8'); f.close()",
    "missing-module": "import absent",
    "no-hdf5-locks": "import h5py; h5py.File('a.h5', 'w')",
    "file-locked": "import fcntl, h5py; held = open('a.h5', 'w'); "
                   "fcntl.flock(held, fcntl.LOCK_EX); h5py.File('a.h5', 'w')",
}


def provoke(request, start, cause):
    mpi = request.getfixturevalue("mpich" if cause in ON_MPICH else "mpi")
    if cause in IN_PYTHON:
        if "h5py" in IN_PYTHON[cause]:
            pytest.importorskip("h5py")
        script = "from mpi4py import MPI; " + IN_PYTHON[cause]
        command = [request.getfixturevalue("python"), "-c", script]
        if cause == "no-hdf5-locks":
            command = [mpi.compile("causes/refuse.c"), "locks", *command]
    elif cause in IN_FORTRAN:
        command = [mpi.compile("causes/faults.f90"), cause]
    else:
        command = [mpi.compile(FAULTS, "-fstack-protector-all"), cause]
    return start(mpi, 2 if cause in HANGS else 1, *command, mpirun=no_grace(mpi))


@pytest.mark.parametrize("cause", [
    pytest.param(name, marks=[] if name in QUICK else [pytest.mark.long])
    for name in TRIED + CHOSEN_IN_CODE])
def test_the_real_fault_gets_its_rule(request, start, cause):
    job = provoke(request, start, cause)
    if cause in HANGS:
        job.wait_for_report(lambda report: report.problems and report["stacks"])
        job.kill()
    finding = first_problem(job)
    assert finding["rule"] == f"{finding['kind']}.{cause}", finding
    assert finding["hint"]
    if cause == "missing-file":
        assert finding["sites"][0]["line"] == marked_line(FAULTS, cause)
        assert finding["sites"][0]["through"] == "fatal"
        assert finding["sites"][0]["callers"][-1]["function"] == "main"
        report = job.text_report()
        assert report.count('fatal("cannot open') == report.count("main at faults.cc") == 1
        assert "called from" not in report


def test_every_rule_in_the_code_is_in_the_manual():
    code = "".join(path.read_text() for path in (ROOT / "tools").rglob("*.c"))
    calls = "".join(re.findall(r"(?:finding_rule\(|\.cause = )[^;]*;", code))
    named = set(re.findall(r'"([a-z0-9-]+)"', calls))
    manual = (BUILD / "man/mpiwhy-findings.7").read_text()
    assert named and named <= set(re.findall(r"[a-z*]\.([a-z0-9-]+)", manual))


def test_every_row_can_be_reached():
    code = "".join(path.read_text() for path in (ROOT / "tools").rglob("*.c"))
    assert [name for name, _, body in ROWS
            if not CONDITION.search(body) and f'"{name}"' not in code] == []


def test_a_sites_row_explains_an_old_log_and_a_mistake_names_its_line(tmp_path):
    config, rows = tmp_path / "site.conf", tmp_path / "site.causes"
    config.touch()
    logs = unpack(CAPTURED / "version-2/crash", tmp_path / "logs")

    def merged():
        return subprocess.run([TOOL, "merge", logs], capture_output=True, text=True,
                              env=os.environ | {"MPIWHY_CONFIG": str(config)})

    rows.write_text("ours crash | Ours.\n    signal SIGSEGV\n    lead ticket 7 on {host}\n")
    assert re.search("error: ticket 7 on node0: rank", merged().stdout)
    rows.write_text("ours crash | Ours.\n    signal SIGSEGV\n    leed ticket 7\n")
    result = merged()
    assert f'{rows} is not used: line 3: there is no key "leed"' in result.stderr
    assert "error: rank" in result.stdout
