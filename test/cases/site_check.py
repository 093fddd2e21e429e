"""A site as docs/administrators.md sets it up, on a real Slurm: the module file, a site file and
the epilog. Jobs are an ordinary user's. `make check-slurm` runs this; `make check` does not."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, require
from test_launch_install import AS_NOBODY, make

# For a script that root runs beside Slurm. `submit NAME COMMAND` leaves NAME.out and NAME.status.
TOOLS = f"""
as_user() {{ {' '.join(AS_NOBODY)} env -i PATH=/usr/bin:/bin HOME="$PWD" SLURM_CONF="$SLURM_CONF" \\
    OMPI_MCA_mpi_yield_when_idle=1 bash -c '. "$0"/profile && "$@"' "$SITE" "$@"; }}
submit() {{ as_user sbatch --parsable -n 2 -t 5 -o "$1.out" --wrap "$2; echo \\$? >$1.status"; }}
drain() {{ while squeue --noheader | grep -q .; do sleep 0.1; done; }}
await() {{ timeout 20 sh -c 'until grep -qs "$0" "$1"; do sleep 0.1; done' "$@" ||
    {{ cat "$2"; exit 1; }}; }}
"""


class Site:
    def __init__(self, top, start):
        self.top, self._start = top, start
        self.prefix, self.logs, self.home = top / "prefix", top / "logs", top / "home"

    def set_up(self, programs):
        self.top.chmod(0o755)
        make("install", f"prefix={self.prefix}")
        for shared in self.logs, self.home:
            shared.mkdir()
            shared.chmod(0o1777)
        (self.prefix / "etc").mkdir(exist_ok=True)
        (self.prefix / "etc/mpiwhy.conf").write_text(
            f"dir = {self.logs}/{{user}}/{{date}}\nsupport_group = staff\n")
        (self.top / "profile").write_text(
            f"export MODULEPATH={self.prefix}/share/mpiwhy/modulefiles\n"
            'eval "$(modulecmd sh load mpiwhy)"\n')
        for name, program in programs.items():
            shutil.copy(program, self.home / name)

    def run(self, script, settings=""):
        """Each Slurm numbers its jobs from 1, unless the settings say otherwise."""
        settings = f"Epilog={self.prefix}/lib/mpiwhy/slurm-epilog\nMpiDefault=pmix\n" \
                   f"SchedulerParameters=batch_sched_delay=0,sched_interval=1\n{settings}"
        job = self._start.command(ROOT / "test/cases/one-node-slurm", "bash", "-ec", TOOLS + script,
                                  cwd=self.home, env={"SITE": self.top, "SLURM_SETTINGS": settings})
        assert job.wait(120) == 0, job.describe()
        return job

    def output(self, name):
        return (self.home / f"{name}.out").read_text()

    def status(self, name):
        return int((self.home / f"{name}.status").read_text())

    def lines(self, name, start):
        return [line for line in self.output(name).splitlines() if line.startswith(start)]

    def tool(self, *arguments):
        return subprocess.run([self.prefix / "bin/mpiwhy", *arguments], check=True, text=True,
                              capture_output=True, cwd="/").stdout

    def kinds(self):
        """A full disk gives one of two kinds, by whether a write got through in part."""
        return sorted((job["kind"] or job["verdict"]).replace("short-write", "io-error")
                      for job in json.loads(self.tool("jobs", "--format=json"))["jobs"])


@pytest.fixture(scope="module")
def site(module_start, openmpi, mpich):
    require("slurmctld", "slurmd", "srun", "ip", "modulecmd", "setpriv")
    if os.geteuid() != 0:
        pytest.skip("a private Slurm needs root")
    with tempfile.TemporaryDirectory() as top:
        site = Site(Path(top), module_start)
        site.set_up({"fates": openmpi.compile("verdict/fates.c"),
                     "fates-mpich": mpich.compile("verdict/fates.c")})
        yield site


@pytest.fixture(scope="module")
def ended(site):
    site.run("""
        mkdir small; mount -t tmpfs -o size=96k small small
        submit ok 'srun ./fates ok'; drain
        submit crash 'srun ./fates crash'; drain
        submit abort 'mpirun.openmpi --oversubscribe ./fates abort'; drain
        submit full 'srun ./fates lose'; drain
        submit hang 'MPIWHY_KILL=certain srun ./fates deadlock'; drain
        submit sigkill 'mpirun.mpich -launcher fork ./fates-mpich sigkill'; drain
        submit run 'mpiwhy run -- srun ./fates crash'; drain
        submit never 'MPIWHY_REPORT=never srun ./fates crash'; drain
        """)
    return site


@pytest.fixture(scope="module")
def timed_out(site):
    """Slurm's shortest limit is a minute, so the end is brought forward."""
    site.run("""
        hung=$(submit hung 'srun ./fates deadlock'); await more: hung.out
        working=$(submit working 'srun ./fates work'); await started working.out
        for job in $hung $working; do scontrol update JobId=$job EndTime=now+1; done
        drain
        """, "FirstJobId=100")
    return site


def test_job_that_succeeds_gets_nothing(ended):
    assert (ended.status("ok"), ended.output("ok")) == (0, "started\n")


@pytest.mark.parametrize("name, words, statuses", [
    ("crash", "rank 1 crashed", {139}),
    ("abort", "rank 1 called MPI_Abort with code 7", {7}),
    ("full", "the disk is full", {0}),
    ("hang", "deadlock: ranks 0-1", {124}),
    ("run", "rank 1 crashed", {139}),
])
def test_failure_is_told_once(ended, name, words, statuses):
    errors = ended.lines(name, "error: ")
    assert len(errors) == 1 and words in errors[0], ended.output(name)
    assert len(ended.lines(name, "mpiwhy: job ")) == 1, ended.output(name)
    assert ended.status(name) in statuses, ended.output(name)


def test_epilog_speaks_where_no_rank_could(ended):
    assert len(ended.lines("sigkill", "mpiwhy: job ")) == 1, ended.output("sigkill")
    assert "killed without warning" in ended.output("sigkill")
    assert (ended.home / "sigkill.out").owner() == "nobody"


def test_epilog_obeys_the_users_wish_for_silence(ended):
    assert ended.status("never") != 0 and "mpiwhy: " not in ended.output("never")


@pytest.mark.parametrize("name, errors", [("hung", 1), ("working", 0)])
def test_time_limit_says_hung_or_working(timed_out, name, errors):
    output = timed_out.output(name)
    assert "DUE TO TIME LIMIT" in output
    assert output.count("time limit") == output.count(f"while it was {name}") == 1, output
    assert len(timed_out.lines(name, "error: ")) == errors, output


def test_jobs_lists_them_and_clean_takes_the_right_ones(ended, timed_out, site):
    failed = ["abort", *3 * ["crash"], *2 * ["deadlock"], "io-error", *2 * ["killed"]]
    assert site.kinds() == sorted(["healthy", *failed])
    site.tool("clean", "--older-than=0")
    assert site.kinds() == failed
    site.tool("clean", "--older-than=0", "--failed")
    assert not list(site.logs.glob("*/*/*"))


def test_epilog_writes_nothing_that_the_user_could_not(site):
    """The output is moved away, and a link to a file of root's left in its place."""
    (site.top / "roots").write_text("")
    epilog = site.top / "epilog"
    epilog.write_text(f"#!/bin/sh\n{site.prefix}/lib/mpiwhy/slurm-epilog 2>{site.top}/epilog.log\n")
    epilog.chmod(0o755)
    site.run("""
        submit moved "mpirun.mpich -launcher fork ./fates-mpich sigkill; \\
                      mv moved.out elsewhere; ln -s $SITE/roots moved.out"; drain
        [ "$(sinfo --noheader --format=%t)" = idle ]
        """, f"FirstJobId=200\nEpilog={epilog}")
    assert (site.home / "moved.out").is_symlink() and (site.top / "roots").read_text() == ""
    assert "cannot append to" in (site.top / "epilog.log").read_text()
    shutil.rmtree(site.logs / "nobody")


def files_of(site):
    return sorted(site.logs.rglob("*")) + sorted(site.home.rglob("mpiwhy*"))


def test_preload_is_harmless_in_prologs(site):
    """A task's prolog has the job's environment, and Slurm obeys what it prints."""
    prolog = site.top / "prolog"
    prolog.write_text(f"#!/bin/sh\n. {site.top}/profile\n"
                      "echo export LOADED=$(grep -c -m 1 libmpiwhy /proc/self/maps)\n")
    prolog.chmod(0o755)
    before = files_of(site)
    site.run("""submit prologs 'srun printenv LOADED'; drain
                [ "$(sinfo --noheader --format=%t)" = idle ]""",
             f"Prolog={prolog}\nTaskProlog={prolog}\nTaskEpilog={prolog}")
    assert (site.status("prologs"), site.output("prologs")) == (0, "1\n1\n")
    assert files_of(site) == before


def test_preload_is_harmless_in_ssh_and_shells(site):
    """The server, which is on the loopback of a private network, has the preload too."""
    require("/usr/sbin/sshd", "ssh", "ssh-keygen")
    (site.top / "session").write_text("""
        trap 'echo trapped' USR1; kill -USR1 $$
        yes | head -n 2; (exit 3); echo $?; { sh -c 'kill -SEGV $$'; } 2>/dev/null; echo $?
        grep -E '^(Sig(Blk|Ign|Cgt)|Threads)' /proc/self/status; ls /proc/self/fd
        echo to stderr >&2; exit 5
        """)
    before = files_of(site)
    site.run("""
        mkdir /run/sshd /run/keys; cd /run/keys; ssh-keygen -q -t ed25519 -N '' -f key
        try() {
            /usr/sbin/sshd -f /dev/null -h $PWD/key -p $2 -o ListenAddress=127.0.0.1 \\
                -o AuthorizedKeysFile=$PWD/key.pub -o StrictModes=no -o PidFile=$PWD/pid$2 \\
                -o "SetEnv LD_PRELOAD=${LD_PRELOAD-}"
            await . pid$2
            ssh="ssh -F none -i key -p $2 -o BatchMode=yes -o StrictHostKeyChecking=no
                 -o UserKnownHostsFile=/dev/null -o LogLevel=error 127.0.0.1"
            $ssh grep -c -m 1 libmpiwhy /proc/self/maps >$SITE/$1.loaded || true
            for shell in sh bash "$ssh sh"; do
                $shell $SITE/session || echo status $?
            done >$SITE/$1.session 2>&1
        }
        try bare 2201; . $SITE/profile; try preloaded 2202
        """)
    said = {path.name: path.read_text() for path in site.top.glob("*.*")}
    assert (said["bare.loaded"], said["preloaded.loaded"]) == ("0\n", "1\n")
    assert said["preloaded.session"] == said["bare.session"]
    assert said["bare.session"].count("status 5") == 3
    assert files_of(site) == before
