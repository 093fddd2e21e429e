"""What the tests of deaths, start-up and two hosts share."""

from .tool import line_of


def no_grace(mpi):
    """Launcher words that spare a test Open MPI's two seconds between a death and SIGKILL."""
    return ["--mca", "odls_base_sigkill_timeout", "0"] if mpi.family == "openmpi" else []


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
