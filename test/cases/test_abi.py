"""The standard ABI of MPI 5, where an installation under test has it beside its own."""

import re
import subprocess

import pytest

from harness import ROOT, Mpi, installations, words

OWN_HEADER = ROOT / "lib/wrap/abi/mpi.h"


@pytest.fixture(scope="module")
def abi():
    for mpi in installations():
        if (mpi.bin / "mpicc_abi").exists():
            return Mpi(mpi.family, mpi.bin, wrapper_suffix="_abi")
    pytest.skip("no MPI under test has mpicc_abi")


def test_our_header_agrees_with_the_real_one(abi, tmp_path):
    text = OWN_HEADER.read_text()
    names = re.findall(r"^(?:#define|   ) (MPI_[A-Z0-9_]+) ", text, re.M)
    types = ["MPI_Status", "MPI_Aint", "MPI_Count", "MPI_Offset", "MPI_Comm"]
    values = names + [f"sizeof({name})" for name in types]
    source = tmp_path / "values.c"
    source.write_text("#include <mpi.h>\n#include <stdio.h>\nint main(void) {\n" + "".join(
        f'printf("{value} %ld\\n", (long)({value}));\n' for value in values) + "}\n")
    subprocess.run(["cc", f"-I{OWN_HEADER.parent}", source, "-o", tmp_path / "ours"], check=True)
    ours = subprocess.check_output(tmp_path / "ours", text=True)
    assert len(names) > 90 and ours == subprocess.check_output(abi.compile(source), text=True)

    # A declaration that differs from the real one does not compile.
    source.write_text("#include <mpi.h>\nint main(void) {}\n"
                      + text[text.index("int PMPI_Init("):text.rindex("#endif")])
    abi.compile(source)


@pytest.mark.parametrize("scenario, size, kind, says", [
    ("halo_with_a_gap", 4, "deadlock", "from rank 1 with tag 1"),
    ("one_result_too_many", 3, "finished-peer", "any rank")])
def test_hang_is_proved(start, abi, scenario, size, kind, says):
    job = start(abi, size, abi.compile("hangs/messages.c"), scenario)
    report = job.wait_for_report(lambda report: report.problems and report.problems[0]["certain"])
    assert report.problems[0]["kind"] == kind and says in words(report.problems[0])
    assert "backend-abi.so" in job.log(0)
