"""What the tests of deaths, start-up and two hosts share."""

from .tool import LIBRARY, line_of


def no_grace(mpi):
    """Launcher words that spare a test Open MPI's two seconds between a death and SIGKILL."""
    return ["--mca", "odls_base_sigkill_timeout", "0"] if mpi.family == "openmpi" else []


def alone(start, program, *arguments, preload=True, prefix=()):
    """With no launcher, so that the process's own status and core file show."""
    # UCX would take SIGHUP as a request for debugging output.
    env = {"OMPI_MCA_ess_singleton_isolated": 1, "UCX_DEBUG_SIGNO": 0}
    words = ["env", f"LD_PRELOAD={LIBRARY}", "MPIWHY_DIR=mpiwhy-logs"] if preload else []
    return start.command(*prefix, *words, program, *arguments, env=env)


def marked_line(source, mark):
    """The number of the line that says "at: MARK" in a program under programs/."""
    return line_of(source, f"at: {mark} ")


def first_problem(job):
    """Waits for the job to end, and returns the first error or warning."""
    job.wait()
    job.kill()
    problems = job.report().problems
    assert problems, job.describe()
    return problems[0]
