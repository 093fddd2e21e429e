"""The off switch and the site file, with real jobs."""

import datetime
import getpass
import json
import os
import shutil
import subprocess

import pytest

from harness import BUILD, LIBRARY, ROOT, TOOL, mpiwhy

BAD = "# ours\ntimout = 5\n"
NAMED = 'site.conf:2: there is no setting "timout"'


def site_file(directory, text):
    (directory / "site.conf").write_text(text)
    return {"MPIWHY_CONFIG": str(directory / "site.conf")}


def ours(job):
    return [line for line in job.stderr.splitlines() if line.startswith("mpiwhy")]


@pytest.fixture(scope="module")
def bare(module_start, mpich):
    job = module_start(mpich, 1, mpich.compile("harm/traces.c"), "crash", mode="bare")
    job.wait()
    return job


def traces(job):
    return job.stdout.partition("\n\n")[0], job.wait()


@pytest.mark.parametrize("variables, site, is_off", [
    ({"MPIWHY_DISABLE": "1"}, BAD, True),
    ({"MPIWHY_EXCLUDE": "vasp*:tra?es"}, BAD, True),
    ({}, BAD + "Disable = Yes\r\n", True),
    ({}, "exclude = '*/test/programs/*'", True),
    ({"MPIWHY_DISABLE": "no", "MPIWHY_EXCLUDE": "trace"}, "disable = yes\nexclude = *", False),
])
def test_a_process_that_is_off_has_no_trace_of_it(start, mpich, bare, tmp_path, variables, site,
                                                  is_off):
    job = start(mpich, 1, mpich.compile("harm/traces.c"), "crash",
                env=variables | site_file(tmp_path, site))
    job.wait()
    assert "SigCgt" in bare.stdout and (traces(job) == traces(bare)) == is_off
    assert job.logs.exists() != is_off and not (is_off and ours(job))


@pytest.mark.parametrize("option", ["--disable", "--exclude=traces"])
def test_run_leaves_such_a_job_alone(start, mpich, bare, option):
    job = start(mpich, 1, mpich.compile("harm/traces.c"), "crash", mode="run", options=[option],
                env={"LD_PRELOAD": LIBRARY})
    job.wait()
    assert traces(job) == traces(bare) and not ours(job) and not job.logs.exists()


def test_a_script_is_excluded_by_its_own_name(start, openmpi, python, tmp_path):
    (tmp_path / "quiet.py").write_text("from mpi4py import MPI\nprint(MPI.COMM_WORLD.size)")
    job = start(openmpi, 1, python, "-u", tmp_path / "quiet.py", env={"MPIWHY_EXCLUDE": "qu*.py"})
    assert (job.wait(), job.stdout) == (0, "1\n") and not job.logs.exists()


@pytest.mark.parametrize("rank", [{}, {"SLURM_PROCID": "0", "SLURM_STEP_ID": "0"}])
@pytest.mark.parametrize("kind", ["bad", "fifo"])
def test_shells_and_tools_are_left_alone_whatever_the_site_file(tmp_path, kind, rank):
    env = site_file(tmp_path, BAD)
    if kind == "fifo":
        (tmp_path / "site.conf").unlink()
        os.mkfifo(tmp_path / "site.conf")
    script = ("ls; grep SigCgt /proc/self/status; seq 300000 | sort --parallel=2 -n | tail -1;"
              "exit 3")
    results = [subprocess.run(["bash", "-c", script], env=os.environ | more, cwd=tmp_path,
                              capture_output=True, text=True, timeout=60)
               for more in ({}, env | rank | {"LD_PRELOAD": str(LIBRARY)})]
    assert [(r.returncode, r.stdout, r.stderr) for r in results] == [(3, results[0].stdout, "")] * 2


@pytest.mark.parametrize("mode", ["preload", "run", "exec"])
def test_a_bad_line_is_named_once_and_the_rest_holds(start, mpich, tmp_path, mode):
    env = site_file(tmp_path, BAD + "state = buffered\n")
    job = start(mpich, 2, mpich.compile("launch/hello.c"), mode=mode, env=env)
    assert job.wait() == 0 and job.stderr.count(NAMED) == 1, job.describe()
    assert job.log().count("state=buffered") == 2


@pytest.mark.long
def test_a_bad_line_is_named_once_on_two_hosts(start, openmpi, two_hosts, tmp_path):
    job = start(openmpi, 4, openmpi.compile("launch/hello.c"), env=site_file(tmp_path, BAD),
                prefix=two_hosts(), mpirun=["-H", "alpha,beta", "--mca", "btl", "tcp,self"])
    assert job.wait() == 0 and job.stderr.count(NAMED) == 1, job.describe()
    assert len(list(job.logs.rglob("host-*.record"))) == 2


def test_flag_beats_variable_beats_site_file(tmp_path):
    site_file(tmp_path, "timeout = 1\nstrict = yes\nstate = mapped\n")
    result = mpiwhy("run", "--config=site.conf", "--timeout=3", "printenv", "MPIWHY_TIMEOUT",
                    "MPIWHY_STATE", "MPIWHY_STRICT", cwd=tmp_path,
                    env=os.environ | {"MPIWHY_TIMEOUT": "2", "MPIWHY_STATE": "buffered"})
    assert result.stdout == "3s\nbuffered\nyes\n"


def test_a_moved_installation_finds_its_site_file_and_the_newest_job(start, mpich, tmp_path):
    prefix = tmp_path / "prefix"
    for part in "bin", "lib":
        shutil.copytree(BUILD / part, prefix / part)
    (prefix / "etc").mkdir()
    (prefix / "etc/mpiwhy.conf").write_text(f"dir = {tmp_path}/[all]/{{user}}/{{date}}/{{job}}\n")
    program, tool = mpich.compile("launch/hello.c"), prefix / "bin/mpiwhy"
    days = {datetime.date.today()}
    watched = start.command(tool, "run", "--", *mpich.launcher(2), program)
    assert watched.wait() == 0 and "no problem found" in watched.stderr, watched.stderr
    env = {"LD_PRELOAD": prefix / "lib/libmpiwhy.so", "MPIWHY_JOB": "second"}
    assert start.command(*mpich.launcher(2, env), program).wait() == 0
    days.add(datetime.date.today())

    def ask(*words):
        return subprocess.run([tool, *words], capture_output=True, text=True, cwd=tmp_path).stdout
    job = json.loads(ask("merge", "--format=json"))["job"]
    assert job["id"] == "second" and os.path.dirname(job["worlds"][0]["folder"]) in [
        f"{tmp_path}/[all]/{getpass.getuser()}/{day}/second" for day in days]
    assert "job second" in ask("top") and len(ask("merge", "--list").splitlines()) == 3
    assert "mpiwhy-second.tar.gz" in ask("bundle")
    assert len(json.loads(ask("jobs", "--format=json"))["jobs"]) == 2


def test_the_site_file_ends_a_hung_job_whose_directory_has_placeholders(start, mpich, tmp_path):
    env = site_file(tmp_path, f"dir = {tmp_path}/{{date}}/{{user}}\nkill = certain\ntimeout = 1\n")
    job = start.command(*mpich.launcher(2, env | {"LD_PRELOAD": LIBRARY}),
                        mpich.compile("harm/stuck.c"), "hang")
    assert job.wait() != 0 and job.stderr.count("error: ") == 1, job.describe()
    assert "deadlock" in mpiwhy("merge", env=os.environ | env).stdout


def test_doctor_tells_of_the_site_file_and_what_it_turns_off(mpich, tmp_path):
    env = os.environ | site_file(tmp_path, BAD + "exclude = hello\ndisable = on\n")
    result = mpiwhy("doctor", mpich.compile("launch/hello.c"), env=env)
    assert result.stderr.count(NAMED) == 1
    assert all(text in result.stdout for text in ("site.conf", "`exclude`", "`disable`"))


def test_the_example_has_every_variable_with_its_default(tmp_path):
    lines = (ROOT / "share/mpiwhy.conf").read_text().splitlines()
    settings = [line[1:] for line in lines if line[1:2].isalpha()]
    usual, with_example = (
        subprocess.run([TOOL, "run", "env"], env=os.environ | env, capture_output=True, text=True)
        for env in ({}, site_file(tmp_path, "\n".join(settings))))

    def variables(result):
        return {line for line in result.stdout.splitlines() if line.startswith("MPIWHY_")
                and not line.startswith(("MPIWHY_JOB", "MPIWHY_CONFIG"))}
    assert "site.conf" not in with_example.stderr and variables(with_example) == variables(usual)
    assert {variable.partition("=")[0] for variable in variables(usual)} <= {
        "MPIWHY_" + setting.split()[0].upper() for setting in settings}
