"""Jobs that never got going, spawned worlds, R, and the facts about a host."""

import os

import pytest

from harness import LIBRARY, PROGRAMS, merge, wait_until, words
from harness.deaths import first_problem, marked_line, no_grace

DIE = "deaths/die.c"
SPAWN = "deaths/spawn.c"


def on_rank_1(command):
    """Program words that run a shell command on rank 1, and then the program everywhere."""
    return ["sh", "-c", f'if [ "${{PMIX_RANK-$PMI_RANK}}" = 1 ]; then {command}; fi; exec "$@"',
            "sh"]


def await_summary(job, text):
    """On a busy machine, a slow MPI_Init may be the finding for a while before."""
    return job.wait_for_report(
        lambda report: report.problems and text in report.problems[0]["summary"]).problems[0]


def test_a_rank_that_is_late_for_init(start, each_mpi):
    job = start(each_mpi, 3, *on_rank_1("sleep 600"), each_mpi.compile(DIE), "none")
    finding = await_summary(job, "never reached MPI_Init, where ranks 0,2 waited")
    assert (finding["kind"], finding["ranks"]) == ("startup", [1])
    assert finding["sites"][0]["call"] == "MPI_Init"


def test_a_launcher_from_another_mpi(start, openmpi, mpich):
    finding = first_problem(start(openmpi, 2, mpich.compile(DIE), "none"))
    assert (finding["kind"], finding["ranks"]) == ("environment", [0, 1])
    assert "each is rank 0 of 1" in finding["summary"] and "MPICH" in words(finding)


def test_two_mpi_libraries_in_one_process(start, openmpi, mpich):
    program = openmpi.compile(DIE, "-Wl,--no-as-needed", "-lmpi", "-lmpich")
    finding = first_problem(start(openmpi, 1, program, "none"))
    assert "two MPI libraries" in finding["summary"]
    assert "libmpi.so" in words(finding) and "libmpich.so" in words(finding)


def test_different_builds_and_one_core_are_notes_in_a_healthy_job(start, mpi):
    cpus = sorted(os.sched_getaffinity(0))
    other = on_rank_1(f"exec {mpi.compile(DIE, '-O1')} none")
    job = start(mpi, 2, "taskset", "-c", cpus[0], *other, mpi.compile(DIE), "none",
                env={"PBS_JOBID": "77.head", "DATABASE_PASSWORD": "swordfish"})
    assert job.wait() == 0
    report = job.report()
    notes = " ".join(finding["summary"] for finding in report.of_kind("environment"))
    assert not report.problems
    assert "different builds" in notes
    assert "2 ranks are bound to one core" in notes or os.cpu_count() == 1

    log = job.log(0)
    for fact in ("batch system=PBS id=77.head", " limits stack=", " locked=", " mpi version=",
                 f" binding cpus={cpus[0]} ", " log-storage ", " host kernel="):
        assert fact in log
    assert "swordfish" not in log


def test_a_crash_in_a_spawned_world(start, openmpi):
    job = start(openmpi, 1, openmpi.compile(SPAWN), "crash", mpirun=no_grace(openmpi))
    finding = first_problem(job)
    assert "deprecated" not in job.stderr
    assert (finding["kind"], finding["ranks"]) == ("crash", [1])
    assert "of spawned world 1" in finding["summary"]
    assert finding["sites"][0]["line"] == marked_line(SPAWN, "crash")


def test_a_worker_that_does_not_exist(start, openmpi):
    job = start(openmpi, 1, openmpi.compile(SPAWN), "missing", mpirun=no_grace(openmpi))
    finding = first_problem(job)
    assert "MPI_Comm_spawn failed" in finding["summary"] and "no-such-worker" in words(finding)
    assert finding["sites"][0]["line"] == marked_line(SPAWN, "spawn")


def test_a_worker_that_never_reaches_init(start, openmpi):
    job = start(openmpi, 1, openmpi.compile(SPAWN), "stuck")
    finding = await_summary(job, "waits for workers")
    assert finding["kind"] == "startup"
    assert finding["sites"][0]["line"] == marked_line(SPAWN, "spawn")


def test_many_masters_are_a_note_while_all_goes_well(start, openmpi):
    if not openmpi.is_system:
        pytest.skip("Open MPI 5 cannot reach its workers on every host's network")
    job = start(openmpi, 2, openmpi.compile(SPAWN), "each")
    assert job.wait() == 0
    report = job.report()
    assert not report.problems and report["job"]["size"] == 2
    assert any("spawns its own workers" in note["summary"] for note in report["findings"])


def test_an_r_script_that_never_finalizes(start, openmpi, r_packages):
    finding = first_problem(start(openmpi, 2, "Rscript", PROGRAMS / "deaths/no_quit.R",
                                  mpirun=no_grace(openmpi)))
    assert finding["kind"] == "no-finalize" and "mpi.quit()" in finding["hint"]


def test_an_r_script_that_quits_with_a_status(start, openmpi, r_packages):
    script = "library(Rmpi); mpi.finalize(); quit(status = 3)"
    finding = first_problem(start(openmpi, 1, "Rscript", "-e", script, mpirun=no_grace(openmpi)))
    assert finding["kind"] == "failed-exit" and "status 3 from R's quit()" in finding["summary"]


def test_every_rank_spawns_workers_and_finds_no_slot(start, openmpi, r_packages):
    job = start.command(openmpi.command("mpirun"), "-H", "localhost:2", "--bind-to", "none",
                        *no_grace(openmpi), "-np", 2, "-x", f"LD_PRELOAD={LIBRARY}",
                        "Rscript", PROGRAMS / "deaths/snow_spawn.R")
    assert "MPI_Comm_spawn failed" in first_problem(job)["summary"]
    assert any("is a master that spawns its own workers" in finding["summary"]
               and "mpirun -n 1" in finding["hint"] for finding in job.report().problems)


def test_a_disconnect_that_never_returns(start, openmpi, r_packages):
    job = start(openmpi, 1, "Rscript", PROGRAMS / "deaths/snow_spawn.R")

    def names_disconnect():
        report = merge(job.logs)
        return report and any("MPI_Comm_disconnect" in words(found) for found in report.problems)

    wait_until(lambda: not job.running or names_disconnect(), job.describe)
    if not job.running and job.wait() == 0:
        pytest.skip("this Open MPI does return from MPI_Comm_disconnect")
    assert names_disconnect()


def test_snow_under_the_profile_of_rmpi(start, openmpi, r_packages):
    script = ["--no-save", "--no-echo", "-f", PROGRAMS / "deaths/snow_cluster.R"]
    job = start(openmpi, 2, "R", *script, env={"R_PROFILE": r_packages["Rmpi"] / "Rprofile"})
    finding = first_problem(job)
    assert "workers: 0" in job.stdout and "already" in job.stderr
    assert "snow was started under Rmpi's own profile" in finding["summary"]
    assert "RMPISNOW" in finding["hint"]

    mended = start(openmpi, 2, "sh", r_packages["snow"] / "RMPISNOW", *script)
    assert mended.wait() == 0 and "workers: 1" in mended.stdout
    assert not mended.report().problems
