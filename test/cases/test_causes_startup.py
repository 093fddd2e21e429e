"""Faults at start-up and in the transports, each provoked for real, and `doctor` on the same."""

import re
import subprocess
from dataclasses import dataclass, field

import pytest

from harness import LIBRARY, ROOT, TOOL, words
from harness.deaths import first_problem, marked_line, no_grace

PROGRAM = "causes/transport.c"
ON_RANK_1 = '[ "${PMIX_RANK-$PMI_RANK}" = 1 ] && '
TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
SMALL_SHM = "mount -t tmpfs -o size=256k tmpfs /dev/shm"
OWN_SESSION = "mkdir t; export OMPI_MCA_orte_tmpdir_base=$PWD/t TMPDIR=$PWD/t"
SRUN = ("export SLURM_JOB_ID=5 SLURM_JOBID=5 SLURM_STEP_ID=0 SLURM_STEPID=0 SLURM_NODELIST=a "
        "SLURM_PROCID=$PMIX_RANK SLURM_STEP_NUM_TASKS=2; "
        "unset $(env | grep -oE '^(OMPI_(MCA|COMM|APP|UNIVERSE)|PMIX)_[^=]*')")


@dataclass
class Fault:
    family: str
    layer: str
    says: str
    env: dict = field(default_factory=dict)
    host: str = ""  # commands before the launcher, in namespaces of their own
    rank: str = ":"  # commands in each rank
    under: tuple = ()  # words before the program
    refused: str = ""
    step: str = ""


FAULTS = {
    "small-shm": Fault("mpich", "system", r"/dev/shm on .* \(256 KiB\)", host=SMALL_SHM),
    "open-file-limit": Fault("mpich", "system", "`ulimit -n` is 19", rank="ulimit -n 19"),
    "system-v-limit": Fault("mpich", "system", "System V", {"UCX_TLS": "sysv,self"},
                            host="echo 3 >/proc/sys/kernel/shmmni"),
    "session-full": Fault("openmpi", "system", "session folder .* has only",
                          host=f"{OWN_SESSION}; mount -t tmpfs -o size=64k tmpfs t"),
    "session-unseen": Fault("openmpi", "system", "cannot reach the launcher's session folder",
                            host=OWN_SESSION, under=(
                                "unshare", "--mount", "sh", "-c",
                                'mount -t tmpfs tmpfs "$TMPDIR"; exec "$@"', "sh")),
    "no-pmi": Fault("openmpi", "system", "PMI", rank=SRUN),
    "ucx-transport": Fault("mpich", "network", "UCX_TLS=ugni", {"UCX_TLS": "ugni"}),
    "ucx-device": Fault("mpich", "network", "UCX_NET_DEVICES=absent_0:1",
                        {"UCX_TLS": "tcp", "UCX_NET_DEVICES": "absent_0:1"}),
    "no-provider": Fault("mpich", "network", "FI_PROVIDER=gni",
                         {"FI_PROVIDER": "gni", "MPIR_CVAR_CH4_NETMOD": "ofi", "UCX_TLS": "all"}),
    "separate-containers": Fault("mpich", "system", "separate containers",
                                 {"UCX_TLS": "posix,self"},
                                 under=("unshare", "--map-root-user")),
    "no-component": Fault("openmpi", "mpi", "OMPI_MCA_btl=gni,self", {"OMPI_MCA_btl": "gni,self"}),
    "no-interface": Fault("openmpi", "network", "btl_tcp_if_include=absent0",
                          TCP | {"OMPI_MCA_btl_tcp_if_include": "absent0"}),
    "unreachable": Fault("openmpi", "network", "OMPI_MCA_btl=self", TCP | {"OMPI_MCA_btl": "self"}),
    "cross-memory": Fault("mpich", "system", "cross-memory attach", refused="memory"),
    "no-locks": Fault("mpich", "storage", "locks", refused="locks", step="locks"),
    "address-space": Fault("openmpi", "system", "`ulimit -v` allows", rank="ulimit -v 90000"),
    "different-settings": Fault("openmpi", "system", "OMPI_MCA_btl differs", TCP,
                                rank=ON_RANK_1 + "export OMPI_MCA_btl=vader,self"),
    "child-inits-mpi": Fault("openmpi", "application", "rank 0 started a child", step="child"),
}
QUICK = {"small-shm", "ucx-transport", "no-interface", "child-inits-mpi"}
DEBIAN_ONLY = {"address-space", "separate-containers"}
MAY_HANG = {"child-inits-mpi", "session-full"}
# These do no harm to every version and build of an MPI.
SURVIVABLE = {"session-unseen", "no-provider", "cross-memory", "address-space", "system-v-limit",
              "small-shm", "open-file-limit", "ucx-transport", "ucx-device", "separate-containers"}


def in_namespaces(commands):
    words = ["unshare", "--mount", "--ipc", "sh", "-ec", f'{commands}; exec "$@"', "sh"]
    if subprocess.run([*words[:3], "true"], capture_output=True).returncode:
        pytest.skip("namespaces need root")
    return words


def provoke(start, mpi, fault):
    under = [mpi.compile("causes/refuse.c"), fault.refused] if fault.refused else fault.under
    return start(mpi, 2, "sh", "-c", f'{fault.rank}; exec "$@"', "sh", *under, mpi.compile(PROGRAM),
                 fault.step, env=fault.env, mpirun=no_grace(mpi),
                 prefix=in_namespaces(fault.host) if fault.host else ())


@pytest.mark.parametrize("cause", [
    pytest.param(name, marks=[] if name in QUICK else [pytest.mark.long]) for name in FAULTS])
def test_the_real_fault_gets_its_layer_setting_and_cure(request, start, cause):
    fault = FAULTS[cause]
    mpi = request.getfixturevalue(fault.family)
    if cause in DEBIAN_ONLY and not mpi.is_system:
        pytest.skip("how this fault shows depends on how the MPI is built")
    job = provoke(start, mpi, fault)
    if cause in MAY_HANG:
        job.wait_for_report(lambda report: any(cause in f["rule"] for f in report.problems))
        job.kill()
    if job.wait() == 0 and cause in SURVIVABLE and not (mpi.is_system and cause in QUICK):
        assert not job.report().problems
        pytest.skip("this MPI gets over that fault")
    finding = first_problem(job)
    if finding["rule"] == "environment.wrong-launcher" and cause == "no-pmi":
        return  # Open MPI 5 starts each process alone
    assert finding["rule"] == f"{finding['kind']}.{cause}", finding
    assert finding["layer"] == fault.layer
    assert re.search(fault.says, finding["summary"]) and finding["hint"], finding


def test_the_cause_is_stored_before_a_scheduler_kills_the_keeper(start, mpich):
    """All that is in a namespace of processes ends with the launcher, as in a batch job's step."""
    if not mpich.is_system:
        pytest.skip("how this fault shows depends on how the MPI is built")
    step = [*in_namespaces(SMALL_SHM), "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    job = start(mpich, 4, mpich.compile(PROGRAM), "", prefix=step, env={"MPIWHY_STATE": "buffered"})
    assert first_problem(job)["rule"].endswith(".small-shm")


def test_each_row_is_provoked_or_marked():
    table = (ROOT / "tools/diagnose/causes/causes.table").read_text()
    rows = re.findall(r"(?m)^(\S+) in-mpi \|(.*(?:\n .*)*)", table)
    wrong = [name for name, body in rows if (name in FAULTS) == ("known report" in body)]
    assert rows and not wrong


@pytest.mark.parametrize("step, rule", [
    ("crash", "crash.null-pointer"), pytest.param("abort", "abort", marks=pytest.mark.long)])
def test_a_warning_of_mpi_does_not_explain_a_later_failure(start, openmpi, step, rule):
    job = provoke(start, openmpi, Fault("", "", "", host=SMALL_SHM, step=step))
    job.wait()
    if "not enough space" not in job.log() or " mpi version=" not in job.log():
        pytest.skip("this MPI does not go on with a small /dev/shm")
    assert first_problem(job)["rule"] == rule


def test_last_words_before_init(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile(PROGRAM), "early", mpirun=no_grace(each_mpi))
    finding = first_problem(job)
    assert (finding["rule"], finding["layer"]) == ("startup.missing-file", "application")
    assert "cannot open absent.in" in finding["summary"] and "before MPI_Init" in words(finding)
    assert finding["sites"][0]["line"] == marked_line(PROGRAM, "early")


def test_a_failed_exit_is_recorded_after_ucxs_destructors(mpich, tmp_path):
    """Many times, since what freed memory holds is a matter of chance."""
    for logs in (tmp_path / str(attempt) for attempt in range(20)):
        rank = {"PMI_RANK": "0", "PMI_SIZE": "1", "LD_PRELOAD": LIBRARY, "MPIWHY_DIR": logs}
        ended = subprocess.run([mpich.compile(PROGRAM), "early"], env=mpich.environment | rank,
                               capture_output=True, timeout=60)
        assert ended.returncode == 3 and list(logs.glob("*/host-*.record"))


def test_a_script_may_get_over_a_program_that_fails_before_init(start, mpi):
    job = start(mpi, 2, "sh", "-c", '"$0" early; exec "$0"', mpi.compile(PROGRAM))
    assert job.wait() == 0
    assert not job.report().problems and len(list(job.logs.iterdir())) == 1


def doctor(start, mpi, *arguments, host="", **env):
    commands = {"MPICC": mpi.command("mpicc"), "MPICXX": "absent", "MPIFC": "absent",
                "MPIRUN": mpi.command("mpirun")}
    job = start.command(*(in_namespaces(host) if host else ()), TOOL, "doctor", *arguments,
                        env=mpi.environment | commands | env)
    return job.wait(), " ".join((job.stdout + job.stderr).split())


def test_doctor_names_the_setting_that_stops_its_probe(start, openmpi):
    status, output = doctor(start, openmpi, OMPI_MCA_btl="gni,self")
    assert status == 1 and "by OMPI_MCA_btl=gni,self" in output and "ompi_info" in output


@pytest.mark.long
@pytest.mark.parametrize("with_launcher", [False, True])
def test_doctor_warns_of_what_only_a_larger_job_would_meet(start, openmpi, with_launcher):
    arguments = ["--", *openmpi.launcher(2)] if with_launcher else []
    status, output = doctor(start, openmpi, *arguments, UCX_NET_DEVICES="absent_0:1",
                            OMPI_MCA_pml="ob1",
                            host="mount -t tmpfs -o size=64m tmpfs /dev/shm; ulimit -n 200")
    assert status == 0, output
    for warning in ("has only 64 MiB", "only 200 files", "UCX_NET_DEVICES=absent_0:1 names no"):
        assert warning in output
