"""A stalled or failed R rank shows its R calls."""

import pytest

from harness import PROGRAMS, facts, line_of

SCRIPT = "stack/calls.R"
OUTER = [("FUN", "step"), ("<script>", "lapply")]


def calls(site):
    return [(frame["function"], frame["line"]) for frame in (site, *site.get("callers", []))
            if frame["function"] != "lapply"]


@pytest.fixture
def finding_with(start, openmpi, r_packages):
    """Waits for a finding of that kind with a site in these functions, at the marked lines."""
    def find(scenario, kind, *frames, script=PROGRAMS / SCRIPT):
        wanted = [(function, mark and line_of(SCRIPT, f"line: {mark} "))
                  for function, mark in (*frames, *OUTER)]
        job = start(openmpi, 2, "Rscript", script, scenario)
        return job.wait_for_report(lambda report: any(
            calls(site) == wanted for found in report.of_kind(kind) for site in found["sites"]
        )).of_kind(kind)[0]
    return find


def test_an_error_has_its_calls_and_not_a_caught_one_s_words(finding_with):
    finding = finding_with("error", "no-finalize", ("check", "stop"), ("step", "check"))
    assert "no such column" in finding["summary"] and "caught" not in finding["summary"]


@pytest.mark.long
def test_a_wait_has_its_line_also_in_a_script_saved_on_windows(finding_with, tmp_path):
    script = tmp_path / "my calls.R"
    script.write_bytes((PROGRAMS / SCRIPT).read_bytes().replace(b"\n", b"\r\n"))
    finding = finding_with("cycle", "deadlock", ("exchange", "receive"), ("step", "exchange"),
                           script=script)
    assert "my calls.R:" in finding["summary"]


@pytest.mark.long
def test_a_busy_function_is_named(finding_with):
    finding = finding_with("loop", "stalled-rank", ("converge", None), ("step", "converge"))
    assert "computing in converge()" in finding["summary"]


@pytest.mark.long
def test_paths_part_at_lines_of_the_script(start, openmpi, r_packages):
    finding = start(openmpi, 2, "Rscript", PROGRAMS / SCRIPT, "extra").wait_for_problem()
    for mark in "extra", "last":
        assert f"calls.R:{line_of(SCRIPT, f'line: {mark} ')}" in facts(finding)
