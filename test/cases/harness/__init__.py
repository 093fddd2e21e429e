"""Starts real MPI jobs for the tests, and reads their reports."""

from .job import Job
from .mpi import Mpi, installations
from .tool import (BUILD, LIBRARY, PROGRAMS, ROOT, TOOL, Report, facts, line_of, merge, mpiwhy,
                   on_terminal, require, wait_until, words)

__all__ = ["BUILD", "LIBRARY", "PROGRAMS", "ROOT", "TOOL", "Job", "Mpi", "Report", "facts",
           "installations", "line_of", "merge", "mpiwhy", "on_terminal", "require", "wait_until",
           "words"]
