"""Real jobs on two hosts, whose clocks disagree."""

import pytest

from harness import ROOT, words
from harness.deaths import first_problem, marked_line

EXCHANGE = "deaths/exchange.c"
TWO_HOSTS = ROOT / "test/cases/two-hosts"
OVER_TCP = ["-H", "alpha,beta", "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


def blames_network(report):
    return [(found["kind"], found["layer"]) for found in report.problems[:1]] == [
        ("transport", "network")]


def test_a_cut_link_is_blamed_until_it_heals(start, openmpi, two_hosts):
    # The switch can be worked only from inside the cluster.
    fault = (f"{TWO_HOSTS} unplug; "
             f"(until [ -e plug ]; do sleep 0.1; done; {TWO_HOSTS} plug) >/dev/null 2>&1 &")
    job = start(openmpi, 2, openmpi.compile(EXCHANGE), "/bin/sh", "-c", fault,
                prefix=two_hosts(), mpirun=OVER_TCP)
    finding = job.wait_for_report(blames_network).problems[0]
    assert not finding["certain"]
    assert "alpha" in finding["summary"] and "beta" in finding["summary"]
    assert "retransmissions" in words(finding)
    assert finding["sites"][0]["line"] == marked_line(EXCHANGE, "waitany")

    (job.cwd / "stop").touch()
    (job.cwd / "plug").touch()
    assert job.wait() == 0
    report = job.report()
    assert not report.problems and report.of_kind("long-wait")


def test_one_address_on_both_hosts_and_the_flag_that_mends_it(start, openmpi, two_hosts):
    program = openmpi.compile(EXCHANGE)
    job = start(openmpi, 2, program, prefix=two_hosts("--virbr0"), mpirun=OVER_TCP)
    finding = job.wait_for_report(blames_network).problems[0]
    job.kill()
    assert "virbr0 has the address 192.168.122.1 on both alpha and beta" in words(finding)

    flag = finding["hint"].split("`")[1].split()
    mended = start(openmpi, 2, program, "/usr/bin/touch", "stop", mpirun=OVER_TCP + flag,
                   prefix=two_hosts("--virbr0", "--beta-mtu", "1400"))
    assert mended.wait() == 0
    report = mended.report()
    notes = [words(finding) for finding in report.of_kind("environment")]
    assert not report.problems and not any("virbr0" in note for note in notes)
    assert any("MTU of eth0" in note and "1400 on beta" in note for note in notes)


def test_ucx_fails_on_an_address_that_both_hosts_have(start, mpich, two_hosts, hydra_on_two_hosts):
    if not mpich.is_system:
        pytest.skip("only Debian's MPICH is known to use UCX")
    job = start(mpich, 2, mpich.compile(EXCHANGE), prefix=two_hosts("--virbr0"),
                mpirun=hydra_on_two_hosts(1),
                env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "virbr0"})
    finding = first_problem(job)
    assert (finding["layer"], finding["rule"]) == ("network", "startup.shared-address")
    assert finding["summary"].startswith("virbr0 has the address 192.168.122.1 on both")
    assert "UCX_NET_DEVICES" in finding["hint"] and "Connection refused" in words(finding)
    assert "no progress" not in job.text_report()


def test_the_first_death_is_on_the_host_whose_clock_is_ahead(start, openmpi, two_hosts):
    finding = first_problem(start(openmpi, 2, openmpi.compile("deaths/die.c"), "sigkill",
                                  prefix=two_hosts(), mpirun=OVER_TCP))
    assert (finding["kind"], finding["ranks"]) == ("killed", [1])
    assert "on beta" in words(finding)


@pytest.fixture
def made_up_infiniband(tmp_path):
    """A port's folder, and program words that show it to a rank in place of /sys/class."""
    port = tmp_path / "class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True)
    (port / "state").write_text("4: ACTIVE\n")
    (port / "rate").write_text("100 Gb/sec (4X EDR)\n")
    (port / "counters/link_downed").write_text("3\n")
    (port / "counters/symbol_error").write_text("0\n")
    return port, ["sh", "-c", f'mount --bind {tmp_path}/class /sys/class && exec "$@"', "sh"]


def test_an_infiniband_port_that_goes_down(start, openmpi, two_hosts, made_up_infiniband):
    port, with_port = made_up_infiniband
    fault = f"echo '1: DOWN' >{port}/state; {TWO_HOSTS} unplug"
    job = start(openmpi, 2, *with_port, openmpi.compile(EXCHANGE), "/bin/sh", "-c", fault,
                prefix=two_hosts(), mpirun=OVER_TCP)
    report = job.wait_for_report(
        lambda report: blames_network(report) and "InfiniBand" in words(report.problems[0]))
    said = words(report.problems[0])
    assert "was ACTIVE when the job started, and is DOWN" in said and "mlx5_0:1" in said
    assert "link_downed 3" in said and "symbol_error" not in said
