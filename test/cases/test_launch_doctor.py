"""`mpiwhy doctor` on real installations, whole and broken."""

import shutil
import subprocess

import pytest

from harness import TOOL, require


def doctor(start, mpi, *arguments, prefix=(), **env):
    """Returns the status, and the output on one line. Only the C wrapper is tried unless given."""
    commands = {"MPICC": mpi.command("mpicc"), "MPICXX": "absent", "MPIFC": "absent",
                "MPIRUN": mpi.command("mpirun")}
    job = start.command(*prefix, TOOL, "doctor", *arguments, env=mpi.environment | commands | env)
    return job.wait(), " ".join((job.stdout + job.stderr).split())


def test_whole_installation_passes(start, each_mpi):
    require(each_mpi.command("mpif90"))
    status, output = doctor(start, each_mpi, MPIFC=each_mpi.command("mpif90"))
    assert status == 0, output
    for passed in ("links a C program", "links a Fortran program", "belong together",
                   "ok mpiwhy records its jobs", "skip absent is not installed"):
        assert passed in output
    assert "FAIL" not in output


def test_mpif90_cannot_find_lnuma(start, mpi, tmp_path):
    """Only the run-time half of the library is installed. The name is changed, since this host
    may have the other half of the real one."""
    require(mpi.command("mpif90"))
    runtime = tmp_path / "libnuma_test.so.1"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", runtime], check=True)
    wrapper = tmp_path / "mpif90"
    wrapper.write_text(f'#!/bin/sh\nexec {mpi.command("mpif90")} "$@" -lnuma_test\n')
    wrapper.chmod(0o755)

    status, output = doctor(start, mpi, MPIFC=wrapper, LD_LIBRARY_PATH=tmp_path)
    assert status == 1 and "it asks for -lnuma_test" in output
    assert f"ln -s {runtime} ~/lib/libnuma_test.so" in output

    (tmp_path / "libnuma_test.so").symlink_to(runtime)
    assert doctor(start, mpi, MPIFC=wrapper, LIBRARY_PATH=tmp_path)[0] == 0


def test_library_outside_the_linker_s_path_is_located(start, mpi, tmp_path):
    (tmp_path / "libfabric_test.a").touch()
    status, output = doctor(start, mpi, MPICC=mpi.command("mpicc") + " -lfabric_test",
                            LD_LIBRARY_PATH=tmp_path)
    assert status == 1 and f"-L{tmp_path}" in output


def test_parts_of_two_mpis_are_told_apart(start, openmpi, mpich):
    status, output = doctor(start, mpich, MPIRUN=openmpi.command("mpirun"),
                            MPICXX=openmpi.command("mpicxx"))
    assert status == 1 and "rank 0 of 1" in output
    assert "mpirun.openmpi and /usr/bin/mpicc.mpich belong to different MPIs" in output
    assert "mpicc.mpich and /usr/bin/mpicxx.openmpi belong to different MPIs" in output
    assert "belong to different" in doctor(start, openmpi, mpich.compile("launch/hello.c"))[1]


def test_programs_are_judged_without_being_run(start, each_mpi):
    status, output = doctor(start, each_mpi, each_mpi.compile("launch/held.c"), shutil.which("sh"))
    assert status == 0 and "held would be caught" in output and "links no MPI" in output
    status, output = doctor(start, each_mpi, "./typo")
    assert status == 1 and "./typo was not found" in output


def probe_two_hosts(start, mpi, prefix, *options):
    return doctor(start, mpi, *options, "--", *mpi.launcher(2), "-H", "alpha,beta", prefix=prefix)


def test_probe_passes_on_good_hosts(start, openmpi, two_hosts):
    status, output = probe_two_hosts(start, openmpi, two_hosts())
    assert status == 0 and "ranks 2, hosts 2, pairs 1" in output, output


def test_probe_names_one_address_on_every_host(start, openmpi, two_hosts):
    status, output = probe_two_hosts(start, openmpi, two_hosts("--virbr0"), "--timeout=2s")
    assert status == 1 and "btl_tcp_if_exclude" in output and "virbr0" in output, output


@pytest.mark.long
def test_probe_names_hosts_whose_firewall_lets_only_the_launcher_through(start, openmpi, two_hosts):
    require("nft")
    rules = ("add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "
             "add rule inet wall in tcp dport 1024-1100 drop")
    firewall = ["sh", "-c", f'nft "{rules}" && ip netns exec beta nft "{rules}" && exec "$@"', "sh"]
    status, output = probe_two_hosts(start, openmpi, two_hosts() + firewall, "--timeout=2s")
    assert status == 1 and all(word in output for word in ("alpha", "beta", "[network")), output


@pytest.mark.long
def test_probe_gives_up_on_a_launcher_that_never_starts_it(start, mpi):
    status, output = doctor(start, mpi, "--timeout=0.1s", "--", "sh", "-c", "sleep 600")
    assert status == 1 and "the probe did not finish" in output
