"""One log tree for several users, who are numbers that no account has."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, require, wait_until

ANN, BOB, HELPER, SUPPORT = 61001, 61002, 61003, 61050


class Site:
    def __init__(self, top, program):
        self.top, self.logs = top, top / "logs"
        for part in "bin", "lib":
            shutil.copytree(BUILD / part, top / part)
        shutil.copy(program, top / "hello")
        (top / "etc").mkdir()
        subprocess.run(["chmod", "-R", "a+rX", top], check=True)

    def reset(self, settings, mode=0o1777, group=0):
        shutil.rmtree(self.logs, ignore_errors=True)
        self.logs.mkdir()
        os.chown(self.logs, 0, group)
        self.logs.chmod(mode)
        (self.top / "etc/mpiwhy.conf").write_text(f"dir = {self.logs}{settings}\n")
        (self.top / "etc/mpiwhy.conf").chmod(0o644)

    def shell(self, user, script, groups=()):
        groups = [*groups, SUPPORT] if user == HELPER else groups
        return subprocess.run(
            ["setpriv", f"--reuid={user}", f"--regid={user}",
             f"--groups={','.join(map(str, [user, *groups]))}", "sh", "-c", script],
            env={"PATH": f"{self.top}/bin:/usr/bin:/bin"}, cwd=self.logs, capture_output=True,
            text=True, timeout=60)

    def run(self, user, job, umask="022", groups=()):
        """A job of one rank, whose folder's name is the same each time. Returns its errors."""
        result = self.shell(user, f"umask {umask}; UCX_TLS=self PMI_RANK=0 PMI_SIZE=1 "
                                  f"MPIWHY_JOB={job} LD_PRELOAD=../lib/libmpiwhy.so ../hello",
                            groups)
        assert result.returncode == 0, result.stderr
        wait_until(lambda: all(path.stat().st_size < 1 << 20 for path in self.records(user)))
        return result.stderr

    def records(self, user):
        return [path for path in self.logs.rglob("host-*.record") if path.stat().st_uid == user]

    def newest(self, user, options=""):
        result = self.shell(user, f"mpiwhy merge --format=json {options}")
        report = json.loads(result.stdout) if result.returncode < 2 else None
        assert not report or report["problems"] == []
        return report and report["job"]["id"]

    def assert_safe_from(self, other, user, may_read=False):
        [record] = self.records(user)
        assert (self.shell(other, f"cat {record} >/dev/null").returncode == 0) == may_read
        assert self.shell(other, f": >>{record} || : >{record.parent}/new").returncode != 0
        for path in [record, *record.parents]:
            if self.logs in path.parents:
                assert self.shell(other, f"mv {path} {path}.moved").returncode != 0


@pytest.fixture(scope="module")
def site(mpich):
    require("setpriv")
    program = mpich.compile("launch/hello.c")
    with tempfile.TemporaryDirectory(prefix="mpiwhy-site-") as top:
        made = Site(Path(top), program)
        made.logs.mkdir()
        if made.shell(ANN, f"ldd {top}/hello | grep -c 'not found'").stdout != "0\n":
            pytest.skip("this needs root, and an MPI that other users can load")
        yield made


@pytest.mark.parametrize("below, umask", [
    ("", "000"), ("/{user}/{date}", "777"), ("/{date}/{user}", "000"), ("/{date}", "077")])
def test_each_user_has_and_finds_only_their_own(site, below, umask):
    site.reset(below)
    assert site.run(ANN, "anns", umask) + site.run(BOB, "bobs", umask) == ""
    site.assert_safe_from(BOB, ANN)
    site.assert_safe_from(ANN, BOB)
    [record] = site.records(ANN)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (record, record.parent)] == [0o600, 0o700]
    assert [site.newest(user) for user in (ANN, BOB, HELPER)] == ["anns", "bobs", None]
    assert site.newest(ANN, "--job=bobs") is None and site.newest(0, "--job=anns") == "anns"
    assert site.newest(ANN, site.logs) == "anns"


@pytest.mark.parametrize("below", ["", "/{user}"])
@pytest.mark.parametrize("taken", [
    "mkdir -m 777 NAME", "mkdir -m 777 trap; ln -s trap NAME", "ln -s nowhere NAME", "mkfifo NAME"])
def test_a_name_that_another_user_has_taken_is_passed_over(site, below, taken):
    site.reset(below)
    site.run(ANN, "anns")
    [name] = os.listdir(site.logs)
    site.reset(below)
    assert site.shell(BOB, f"{taken}; mkdir -m 777 NAME.{ANN}".replace("NAME", name)).stderr == ""
    assert site.run(ANN, "anns") == ""
    site.assert_safe_from(BOB, ANN)
    assert site.newest(ANN) == "anns"


def test_a_newer_job_that_another_user_shows_is_not_taken_for_ones_own(site):
    site.reset("")
    site.run(ANN, "anns")
    site.run(BOB, "bobs")
    site.shell(BOB, "chmod -R a+rX bobs.*")
    assert site.newest(ANN) == "anns" and site.newest(ANN, "--job=bobs") == "bobs"


def test_folders_and_links_that_the_site_has_made_are_used(site):
    site.reset("/{user}/by-day/{date}", mode=0o755)
    (site.logs / "disk2").mkdir()
    os.chown(site.logs / "disk2", ANN, ANN)
    (site.logs / str(ANN)).symlink_to("disk2")
    assert site.run(ANN, "anns") == "" and site.newest(ANN) == "anns"
    assert site.logs / "disk2/by-day" in site.records(ANN)[0].parents
    assert site.run(BOB, "bobs").count("Permission denied; the job goes on") == 1


@pytest.mark.parametrize("way, mode, group, groups", [
    ("inherited", 0o3777, SUPPORT, []), ("member", 0o1777, 0, [SUPPORT]), ("list", 0o1777, 0, [])])
def test_the_support_group_reads_and_does_no_more(site, way, mode, group, groups):
    site.reset(f"/{{user}}/{{date}}\nsupport_group = {SUPPORT}", mode, group)
    said = site.run(ANN, "anns", "077", groups)
    if way == "list" and "not supported" in said:
        pytest.skip("this file system has no access lists")
    assert said == ""
    site.assert_safe_from(HELPER, ANN, may_read=True)
    site.assert_safe_from(BOB, ANN)
    assert site.shell(BOB, f"cat {site.records(ANN)[0]}", [ANN]).returncode != 0
    assert site.newest(HELPER, "--job=anns") == "anns" and site.newest(HELPER) is None


def test_a_group_that_does_not_exist_is_named_and_the_logs_stay_private(site):
    site.reset("/{user}\nsupport_group = no-such-group", 0o3777, SUPPORT)
    assert site.run(ANN, "anns").count("no-such-group cannot be let in") == 1
    site.assert_safe_from(HELPER, ANN)
