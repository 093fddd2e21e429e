"""MPI-IO findings other than the plain loss of a write: see programs/io/scenarios.c."""

import re

import pytest

from harness import PROGRAMS, facts, line_of
from harness.disks import with_faultfs
from harness.io import findings_about

SOURCE = "io/scenarios.c"
CORRECT = re.findall(r"NAMED\((ok_\w+)\)", (PROGRAMS / SOURCE).read_text())
OVERLAPS = {"overlap_between_barriers": [0, 2], "overlap_collective": [1, 2],
            "overlap_late_in_loop": [0, 1], "overlap_wrapped_offset": [0, 2],
            "overlap_same_view": [0, 2], "overlap_still_pending": [0, 2],
            "overlap_after_same_header": [0, 1, 2]}
COPIES = ["copies_of_header", "copies_by_some_ranks", "copies_after_own_slab"]
OTHERS = ["skip_slab", "read_checked", "read_interleaved", "read_after_loss", "open_missing",
          "use_missing", "write_read_only", "lose_many", "lose_huge"]


def reads_past_the_end(implementation):
    deferred = [] if implementation.name == "ompio" else ["read_split", "read_nonblocking"]
    return ["read_ignored", "read_ordered", *deferred]


def finished(job):
    assert job.wait() == 0, job.describe()
    return job


class Played:
    def __init__(self, *jobs):
        self.jobs = [finished(job) for job in jobs]
        self.findings = [finding for job in jobs for finding in job.report()["findings"]]

    def about(self, name, kind=None):
        """The one finding on this file, of this kind if given."""
        found = [finding for finding in findings_about(self.findings, name)
                 if kind in (None, finding["kind"])]
        assert len(found) == 1, "\n".join(job.text_report() for job in self.jobs)
        return found[0]


@pytest.fixture(scope="module")
def played(module_start, implementation):
    """A rank remembers a limited number of opens, so this takes two jobs."""
    reads = reads_past_the_end(implementation)
    return Played(*(finished(implementation.start(module_start, 3, SOURCE, *names))
                    for names in ([*OVERLAPS, *reads], OTHERS)))


def verdict(finding):
    return finding["kind"], finding["severity"], finding["layer"], finding["ranks"]


@pytest.mark.parametrize("env", [{"MPIWHY_STATE": "buffered"}, {"MPIWHY_VERIFY_IO": "1"}],
                         ids=["buffered", "verified"])
def test_correct_programs_get_no_finding(start, implementation, env):
    job = finished(implementation.start(start, 3, SOURCE, *CORRECT, env=env))
    report = job.report()
    assert not [found for found in report["findings"] if found["kind"] != "environment"
                and found["kind"] not in ("imbalance", "long-wait")], job.text_report()
    assert "keeps its last" not in report["io_checks"]


def test_overlaps(played):
    for name, ranks in OVERLAPS.items():
        found = [finding for finding in findings_about(played.findings, name)
                 if finding["severity"] != "note"]
        assert [verdict(finding) for finding in found] == \
            [("io-overlap", "warning", "application", ranks)], name
    finding = played.about("overlap_between_barriers")
    assert finding["sites"][0]["line"] == line_of(SOURCE, "/* put */")
    assert "bytes 0-4095" in facts(finding)
    assert "bytes 8191-8191" in facts(played.about("overlap_collective"))


def test_harmless_overlaps_and_truncation(start, each_mpi):
    job = finished(start(each_mpi, 3, each_mpi.compile(SOURCE), *COPIES, "atomic_overlap",
                         "truncated_by_another_open", "shifted_view",
                         env={"MPIWHY_VERIFY_IO": "1"}))
    report = job.report()
    assert not report.problems and "lost write" not in job.stderr, job.text_report()
    for name in COPIES:
        assert "copies of the same data" in findings_about(report["findings"], name)[0]["hint"]


def test_every_datatype_is_followed(start, implementation):
    arguments = {"ompio": ["darrays", "odd"], "mpich": ["darrays"]}.get(implementation.name, [])
    job = finished(implementation.start(start, 1, "io/views.c", *arguments,
                                        env={"MPIWHY_VERIFY_IO": "1"}))
    report = job.report()
    assert not report.problems, job.text_report()
    assert "read back from" in report["io_checks"]
    assert "reading back was partial" not in report["io_checks"]


def test_memory_that_the_cpu_cannot_read(start, each_mpi):
    job = finished(start(each_mpi, 3, each_mpi.compile(SOURCE), "device_memory",
                         env={"MPIWHY_VERIFY_IO": "1"}))
    assert not job.report().problems, job.text_report()
    assert "could not be copied" in job.report()["io_checks"]


def test_failed_open_in_each_fortran_binding(start, each_mpi):
    job = finished(start(each_mpi, 1, each_mpi.compile("io/unopened.f90")))
    assert [finding["summary"] for finding in job.report().problems] == \
        [f"rank 0 could not open {name}, and went on to use the handle"
         for name in ("header", "module", "f08")], job.text_report()


def test_gap_is_a_note(played):
    finding = played.about("skip_slab")
    assert finding["severity"] == "note" and "bytes 8192-12,287" in facts(finding)


def test_unnoticed_short_reads_are_warnings(played, implementation):
    for name in reads_past_the_end(implementation):
        finding = played.about(name)
        assert verdict(finding)[:3] == ("short-read", "warning", "application"), name
        assert 2 in finding["ranks"] and (name == "read_ordered" or finding["ranks"] == [2])
    assert "2048 of 4096 bytes" in facts(played.about("read_ignored"))


def test_true_count_is_a_note_and_false_count_a_warning(played):
    assert verdict(played.about("read_checked")) == ("short-read", "note", "application", [2])
    if "interleaved count short" in played.jobs[1].stdout:
        pytest.skip("this MPI gives the true count")
    assert "interleaved count full" in played.jobs[1].stdout
    finding = played.about("read_interleaved")
    assert verdict(finding) == ("short-read", "warning", "application", [0, 1, 2])
    assert "claimed more than the file holds" in facts(finding)


def test_short_read_is_tied_to_the_lost_write(played):
    finding = played.about("read_after_loss", "short-read")
    assert verdict(finding) == ("short-read", "warning", "storage", [2])
    line = line_of(SOURCE, "/* put */")
    assert f"rank 2's lost write in MPI_File_write_at at scenarios.c:{line}" in facts(finding)


def test_failed_open_matters_once_the_handle_is_used(played):
    assert verdict(played.about("open_missing"))[:2] == ("io-error", "note")
    finding = played.about("use_missing")
    assert verdict(finding) == ("io-error", "error", "application", [0, 1, 2])
    assert [site["call"] for site in finding["sites"]] == ["MPI_File_write_at", "MPI_File_open"]


def test_write_to_a_read_only_file_is_the_programs_fault(played):
    assert verdict(played.about("write_read_only")) == ("io-error", "error", "application", [1])


def test_many_losses_are_added_up_and_said_once(played):
    text = facts(played.about("lose_many"))
    assert "in 20,000 calls" in text and "bytes 4096-81,924,095 of" in text
    assert "exactly 4 KiB, a round boundary" in text
    assert played.jobs[1].log(1).count("/lose_many") < 60
    assert len(re.findall(r"rank 1: lost write to \S*/lose_many", played.jobs[1].stderr)) == 1


def test_counts_and_offsets_past_32_bits(played):
    finding, = (found for found in findings_about(played.findings, "lose_huge")
                if found["severity"] == "error")
    assert "exactly 5121 MiB" in facts(finding)
    assert finding["ranks"] == [1] and "size limit" in finding["summary"]
    assert "131,072 of 402,653,184 values" in facts(finding)
    assert "bytes 5,369,757,696-8,589,934,591 of" in facts(finding)


def test_the_program_sees_no_difference(start, implementation):
    bare = finished(implementation.start(start, 3, SOURCE, "show_effects", mode="bare"))
    checked = finished(implementation.start(start, 3, SOURCE, "show_effects",
                                            env={"MPIWHY_VERIFY_IO": "1"}))
    assert checked.stdout == bare.stdout and "no type 1" in bare.stdout


def test_rank_stuck_in_storage(start, each_mpi):
    job = start(each_mpi, 3, each_mpi.compile(SOURCE), "fuse/rank_1_writes.mute",
                prefix=with_faultfs(each_mpi))
    report = job.wait_for_report(
        lambda report: report.problems and "system call" in facts(report.problems[0]))
    finding = report.problems[0]
    assert verdict(finding) == ("transport", "error", "storage", [1])
    assert re.search(r"system call p?write\w* on \S*fuse/rank_1_writes.mute", facts(finding))


def test_read_that_ompio_never_ends(start, openmpi):
    job = start(openmpi, 3, openmpi.compile(SOURCE), "read_nonblocking",
                mpirun=["--mca", "io", "ompio"])
    finding = job.wait_for_problem()
    assert finding["ranks"] == [2] and "past the end" in finding["summary"]
