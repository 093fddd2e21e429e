"""srun and sbatch on a real Slurm. `make check-slurm` runs this; `make check` does not."""

import os
import re

import pytest

from harness import ROOT, TOOL, require

SRUN = ["srun", "--mpi=pmix", "-n", "2"]


@pytest.fixture
def slurm(start):
    require("slurmctld", "slurmd", "srun", "ip")
    if os.geteuid() != 0:
        pytest.skip("a private Slurm needs root")
    return lambda *command, **options: start.command(ROOT / "test/cases/one-node-slurm", *command,
                                                     **options)


@pytest.mark.parametrize("before, after", [
    ([TOOL, "run", "--"], []),
    ([TOOL, "run", "--"], ["--export=NONE"]),
    (["env", "SLURM_EXPORT_ENV=NONE", TOOL, "run", "--"], []),
    ([], [TOOL, "exec", "--"]),
], ids=["run", "export-none", "sbatch-export-none", "exec"])
def test_every_rank_is_recorded_in_one_job(slurm, openmpi, before, after):
    job = slurm(*before, *SRUN, *after, openmpi.compile("launch/hello.c"))
    assert (job.wait(), job.stdout) == (0, "sum 1\n"), job.describe()
    assert job.report()["job"]["size"] == 2 and not job.report().problems
    assert job.log(0) and job.log(1) and len(list(job.logs.iterdir())) == 1


def test_hung_step_is_ended_and_leaves_the_queue(slurm, openmpi):
    script = '"$@"; echo "status $?"; while squeue --noheader | grep -q .; do sleep 0.1; done'
    job = slurm("sh", "-c", script, "sh", TOOL, "run", "--kill=certain", "--", *SRUN,
                openmpi.compile("launch/held.c"))
    assert job.wait() == 0 and "status 124" in job.stdout, job.describe()
    assert job.report().problems[0]["kind"] == "deadlock"


def test_job_script_of_the_manual(slurm, openmpi, tmp_path):
    manual = (ROOT / "docs/batch-systems.md").read_text()
    (tmp_path / "job.sh").write_text(re.search(r"```sh\n(#!.*?#SBATCH.*?)```", manual, re.S)[1])
    (tmp_path / "solver").symlink_to(openmpi.compile("launch/held.c"))
    job = slurm("sbatch", "--wait", "--ntasks=2", "--time=5", "job.sh", cwd=tmp_path,
                env={"PATH": f"{TOOL.parent}:{os.environ['PATH']}", "SLURM_MPI_TYPE": "pmix"})
    assert job.wait() == 124, job.describe()
    assert "certain" in (tmp_path / "slurm-1.out").read_text()
