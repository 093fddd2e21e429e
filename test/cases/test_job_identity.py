"""Ranks find their own world's folder, and no other's."""

import pytest

from harness.record import records

STUCK = "harm/stuck.c"
BOTH_RANKS = [0, 1]


def folders(logs):
    return [sorted(rank for path in folder.glob("*") for rank in records(path))
            for folder in logs.iterdir()]


def test_two_jobs_at_once_in_one_directory(each_mpi, start, tmp_path):
    program = each_mpi.compile("harm/gated.c")
    logs = tmp_path / "shared"
    jobs = []
    for _ in range(2):
        job = start(each_mpi, 2, program, env={"MPIWHY_DIR": logs}, cwd=tmp_path)
        job.wait_until(lambda: "before" in job.stdout)
        jobs.append(job)
    (tmp_path / "go").touch()
    assert [job.wait() for job in jobs] == [0, 0]
    assert jobs[0].stdout == jobs[1].stdout
    assert folders(logs) == [BOTH_RANKS] * 2
    assert len({folder.name.split(".")[0] for folder in logs.iterdir()}) == 2


@pytest.mark.parametrize("lie", [
    "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1",
    "OMPI_COMM_WORLD_RANK=$((1 - PMI_RANK)) OMPI_COMM_WORLD_SIZE=2",
], ids=["size", "order"])
def test_files_follow_mpi_when_the_launcher_was_wrong(mpich, start, lie):
    job = start(mpich, 2, "sh", "-c", f'{lie} exec "$0"', mpich.compile(STUCK))
    assert job.wait() == 0, job.describe()
    assert folders(job.logs) == [BOTH_RANKS]
    report = job.report()
    assert report["job"]["size"] == 2 and not report.problems


def test_launcher_of_another_mpi_gives_one_folder(openmpi, mpich, start):
    job = start(openmpi, 2, mpich.compile(STUCK))
    assert job.wait() == 0, job.describe()
    assert job.stdout.count("done") == 2
    assert folders(job.logs) == [BOTH_RANKS]


def test_a_long_log_path_does_not_part_a_spawned_world_from_its_parent(start, openmpi, tmp_path):
    job = start(openmpi, 1, openmpi.compile("load/captured.c"), "spawn",
                env={"MPIWHY_DIR": tmp_path / ("long" * 50)})
    report = job.wait_for_report(lambda report: len(report["job"]["worlds"]) == 2)
    assert [world.get("parent") for world in report["job"]["worlds"]] == [None, 0]
