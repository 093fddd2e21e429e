"""`mpiwhy compare` on real slowdowns. test/unit/test_compare.c has the rules one by one.

No test asserts a time. One whose slowdown is drowned by other work, by the program's own clock,
skips."""

import json
import os

import pytest

from harness import browser, line_of, mpiwhy, require
from harness.captured import CAPTURED, unpack

SOURCE = "compare/exchange.c"
LINE = f"exchange.c:{line_of(SOURCE, 'at: exchange')}"
THROTTLED = ["sh", "-c", 'tc qdisc add dev eth0 root tbf rate 8mbit burst 32k latency 400ms && '
             'exec "$@"', "sh"]


@pytest.fixture
def run(start):
    def run_to_end(mpi, *arguments, wrapper=(), env=None, **options):
        job = start(mpi, 2, *wrapper, mpi.compile(SOURCE), *arguments,
                    env={"MPIWHY_TIMEOUT": "1h"} | (env or {}), **options)
        assert job.wait() == 0, job.describe()
        return job
    return run_to_end


def compare(a, b):
    a, b = a.logs, b.logs
    result = mpiwhy("compare", "--format=json", a, b)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    found["rules"] = [cause["rule"] for cause in found["causes"]]
    found["differences"] = {row["name"]: (row["a"], row["b"]) for row in found["differences"]}
    found["text"] = mpiwhy("compare", a, b).stdout
    return found


def slowdown(a, b):
    before, after = (float(job.stdout.split()[-1]) for job in (a, b))
    if after < 2 * before + 1:
        pytest.skip(f"the machine is too busy: {before} s became only {after} s")
    return compare(a, b)


def test_one_slow_rank(run, mpi):
    fast, slow = run(mpi, 10, 1, 8), run(mpi, 10, 1, 8, 300000)
    found = slowdown(fast, slow)
    assert found["verdict"] == "slower" and found["causes"][0]["ranks"] == [1], found["text"]
    assert "the others waited for rank 1" in found["text"].splitlines()[0]
    assert LINE in next(site for site in found["sites"] if "call" in site)["place"]
    assert compare(slow, fast)["verdict"] == "faster"
    assert compare(slow, fast)["causes"][0]["ranks"] == [1]
    same = compare(slow, slow)
    assert (same["verdict"], same["causes"], same["differences"]) == ("alike", [], {})


@pytest.mark.long
def test_page_draws_the_extra_time(run, mpi):
    runs = run(mpi, 10, 1, 8).logs, run(mpi, 10, 1, 8, 300000).logs
    page = mpiwhy("compare", "--format=html", *runs).stdout
    title, bars = browser.evaluate(page, """return [document.querySelector('h1').textContent,
        [...document.querySelectorAll('#sites i')].map(bar => bar.offsetWidth)]""")
    assert "waited for rank 1" in title and bars[0] >= bars[1] > bars[0] / 2


@pytest.mark.long
def test_tcp_in_place_of_shared_memory(run, each_mpi):
    tcp = {"OMPI_MCA_btl": "tcp,self", "MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self",
           "FI_PROVIDER": "tcp"}
    found = slowdown(run(each_mpi, 800, 1000, 8), run(each_mpi, 800, 1000, 8, env=tcp))
    assert found["rules"][0] == "tcp-within-host", found["text"]
    assert found["differences"]["OMPI_MCA_btl"] == ("not set", "tcp,self")


@pytest.mark.long
def test_throttled_link(run, openmpi, two_hosts):
    require("tc")
    hosts = ["-H", "alpha,beta"]
    found = slowdown(run(openmpi, 40, 1, 100000, prefix=two_hosts(), mpirun=hosts),
                     run(openmpi, 40, 1, 100000, prefix=[*two_hosts(), *THROTTLED], mpirun=hosts))
    assert found["rules"][0] == "slow-link" and "from alpha" in found["summary"], found["text"]
    assert {peer["host"] for peer in found["peers"][:2]} == {"alpha", "beta"}
    assert LINE in found["sites"][0]["place"]


@pytest.mark.long
def test_two_hosts_against_one(run, openmpi, two_hosts):
    found = slowdown(run(openmpi, 400, 1000, 8, prefix=two_hosts()),
                     run(openmpi, 400, 1000, 8, prefix=two_hosts(), mpirun=["-H", "alpha,beta"]))
    assert found["rules"][0] == "more-hosts", found["text"]
    assert "TCP over eth0" in found["causes"][0]["evidence"]


@pytest.mark.long
def test_all_ranks_bound_to_one_core(run, each_mpi):
    require("taskset")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("there is only one core")
    # Ranks that spin while they wait lose a time slice at every step.
    spin = {"OMPI_MCA_mpi_yield_when_idle": "0"}
    own = f"exec taskset -c $(( ${{PMIX_RANK-$PMI_RANK}} ? {cores[1]} : {cores[0]} )) \"$@\""
    found = slowdown(run(each_mpi, 500, 1, 8, env=spin, wrapper=["sh", "-c", own, "sh"]),
                     run(each_mpi, 500, 1, 8, env=spin, wrapper=["taskset", "-c", cores[0]]))
    assert found["rules"][0] == "binding", found["text"]
    assert f"2 ranks were bound to core {cores[0]} " in found["summary"]


def test_runs_that_cannot_be_compared_are_refused(tmp_path):
    logs = unpack(CAPTURED / "version-2", tmp_path)
    for a, b, complaint in [("spawn", "cycle", "B was not slow, but hung"),
                            ("crash", "crash", "A ended unfinished"),
                            ("spawn", "absent", "No such file")]:
        result = mpiwhy("compare", logs / a, logs / b)
        assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr
    assert "takes two runs" in mpiwhy("compare", logs).stderr


def test_runs_are_found_by_their_ids_and_old_records_compared(tmp_path):
    logs = unpack(CAPTURED, tmp_path)
    result = mpiwhy("compare", "64fe02b0", "b843309f", env=os.environ | {"MPIWHY_DIR": str(logs)})
    assert "A: job 64fe02b0" in result.stdout
    assert "B has no record of its transport" in result.stdout
