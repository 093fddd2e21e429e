"""Installing the built tree. `make distcheck` does the same from a tarball and from a clone."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, require

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def make(*arguments):
    subprocess.run(["make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments],
                   env=os.environ | {"MAKEFLAGS": ""}, check=True, timeout=600)


def output_of(*command, **env):
    return subprocess.run(command, env=os.environ | env, check=True, capture_output=True,
                          text=True, timeout=60).stdout


@pytest.fixture(scope="module")
def moved_prefix():
    with tempfile.TemporaryDirectory() as directory:
        top = Path(directory)
        top.chmod(0o755)
        make("install", f"prefix={top}/first")
        yield (top / "first").rename(top / "moved here")


def test_ordinary_user_runs_the_demo_from_a_moved_prefix(start, mpi, moved_prefix):
    user = AS_NOBODY if os.geteuid() == 0 else []
    job = start.command(*user, "env", "-u", "OMPI_MCA_orte_tmpdir_base", "HOME=/nonexistent",
                        moved_prefix / "bin/mpiwhy", "demo", cwd=moved_prefix,
                        env=mpi.environment | {"MPICC": mpi.command("mpicc")})
    assert job.wait() == 0, job.describe()
    hang, lost_data = job.stdout.split("== ")[1:]
    assert "error: rank 2" in hang and "MPI_Allreduce" in hang and "hang.c:10" in hang
    assert "rank 3" in lost_data and "checkpoint.dat" in lost_data and "checkpoint.c:" in lost_data


def test_pkg_config_follows_the_move(moved_prefix):
    require("pkg-config")
    preload = output_of("pkg-config", "--variable=preload", "mpiwhy",
                        PKG_CONFIG_PATH=f"{moved_prefix}/lib/pkgconfig")
    assert Path(preload.strip().replace("\\ ", " ")).samefile(moved_prefix / "lib/libmpiwhy.so")


def test_module_file_sets_the_preload(tmp_path):
    require("modulecmd")
    make("install", f"prefix={tmp_path}")
    script = 'eval "$(modulecmd sh load mpiwhy)"; echo "$LD_PRELOAD"; mpiwhy lib'
    lines = output_of("sh", "-c", script, MODULEPATH=f"{tmp_path}/share/mpiwhy/modulefiles")
    assert lines.splitlines() == 2 * [f"{tmp_path}/lib/libmpiwhy.so"]


def test_uninstall_removes_what_was_staged_and_nothing_else(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "prefix=/usr")
    for file in ("bin/mpiwhy", "include/mpiwhy.h", "share/man/man1/mpiwhy.1",
                 "share/bash-completion/completions/mpiwhy", "share/doc/mpiwhy/LICENSE"):
        assert (tmp_path / "usr" / file).is_file()
    (tmp_path / "usr/bin/other").touch()
    make("uninstall", f"DESTDIR={tmp_path}", "prefix=/usr")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["other"]
