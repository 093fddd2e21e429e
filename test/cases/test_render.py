"""The formats of `mpiwhy merge`, from one real job that gave everything a hostile name."""

import json
import os
import re
import subprocess

import pytest

from harness import PROGRAMS, TOOL, browser, line_of, mpiwhy, on_terminal, require

SOURCE = "render/hostile_ring.c"
HOSTILE = r"""<img src=x onerror=x()>"'&amp;\N\x1b[2J\n\xff"""
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


RECEIVE = f"hostile_ring.c:{line_of(SOURCE, 'MPI_Recv(')}"


@pytest.fixture(scope="module")
def job(module_start, mpi, tmp_path_factory):
    cwd = tmp_path_factory.mktemp("ring")
    (cwd / "hang").touch()
    job = module_start(mpi, 6, mpi.compile(SOURCE), cwd=cwd)
    job.wait_for_report(lambda report: any(
        found["certain"] and found["kind"] == "deadlock" for found in report.problems
    ) and [stack["ranks"] for stack in report["stacks"]] == ["0-4", "5"])
    job.kill()
    return job


def section(text, heading):
    """Its lines, with wrapping and alignment undone."""
    return " ".join(text.split(f"\n{heading}:\n")[1].split("\n\n")[0].split())


def shown(*arguments, **variables):
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    return on_terminal([TOOL, *arguments], "stdout", env | {"TERM": "xterm"} | variables)[1]


def test_the_verdict_comes_first_and_quotes_the_source(job):
    result = mpiwhy("merge", job.logs)
    lines = result.stdout.splitlines()
    assert result.returncode == 1
    assert re.match(r"mpiwhy: job \S+ \(6 ranks, 1 host\) had made no progress for ", lines[0])
    assert lines[2].startswith("error: ") and lines[2].endswith("[application, certain]")
    assert re.search(rf"ranks 0-4 +{RECEIVE}\s+\| MPI_Recv\(&halo", result.stdout)
    assert len(lines) < 60 and {"ranks:", "stacks:", "events:"} <= set(lines)


def test_ranks_that_wait_for_their_neighbours_are_one_group(job):
    ranks = section(job.text_report(), "ranks")
    assert re.match(rf"0-3 in MPI_Recv at {RECEIVE} [^;]* each waiting for the next rank ", ranks)
    assert re.search(rf" 4 in MPI_Recv at {RECEIVE} [^;]* waiting for rank 0 with tag 7 ", ranks)
    assert f"5 in MPI_Barrier at hostile_ring.c:{line_of(SOURCE, 'MPI_Barrier(')}" in ranks
    assert "phase <b>halo</b>" in ranks


def test_inner_frames_are_folded_unless_asked_for(job):
    folded = section(mpiwhy("merge", job.logs, env={"LC_ALL": "C"}).stdout, "stacks")
    assert f"> receive_halo at {RECEIVE} > MPI_Recv 5 main at" in folded
    assert "libmpi" not in folded and "libc" not in folded
    whole = section(job.text_report("--all-frames"), "stacks")
    assert "libmpi" in whole and f"receive_halo at {RECEIVE}" in whole


@pytest.mark.parametrize("options", [[], ["--all", "--timeline", "--recent=0", "--all-frames"]])
def test_names_stay_text(job, options):
    text = job.text_report(*options)
    assert HOSTILE in " ".join(text.split())
    assert not CONTROL_CHARACTER.search(text)


def test_colour_is_only_for_terminals_that_want_it(job):
    assert "\033[1;31merror" in shown("merge", job.logs)
    assert "\033" not in shown("merge", job.logs, NO_COLOR="1")
    assert "\033" not in shown("merge", job.logs, TERM="dumb")
    assert "\033" not in shown("merge", "--color=never", job.logs)
    coloured = job.text_report("--color=always")
    assert "\033[" in coloured and re.sub(r"\033\[[\d;]+m", "", coloured) == job.text_report()


def test_options_pick_ranks_and_their_recent_calls(job):
    text = job.text_report("--ranks", "5")
    assert "MPI_Recv" not in section(text, "ranks") + section(text, "stacks")
    calls = section(job.text_report("--recent=2"), "recent calls of rank 2")
    assert re.search(r"MPI_Allreduce\(1 x MPI_INT, MPI_MIN\) #\d+, \d+ times .*"
                     r"MPI_Recv\(1 x MPI_INT from rank 3, tag 7\) on .*has not returned$", calls)


def test_the_timeline_has_every_rank_in_time_order(job):
    events = json.loads(job.text_report("--format=json", "--timeline"))["events"]
    times = [event["seconds"] for event in events]
    assert times == sorted(times)
    assert sorted(event["ranks"] for event in events if event["kind"] == "stall"
                  and event["fields"]["call"] == "MPI_Recv") == list("01234")


def test_json(job):
    report = job.report()
    assert (report["version"], report["job"]["size"]) == (1, 6)
    cause = report["findings"][0]
    assert (cause["kind"], cause["ranks"]) == ("deadlock", [0, 1, 2, 3, 4])
    assert cause["sites"][0] == {
        "ranks": "0-4", "call": "MPI_Recv", "function": "receive_halo", "file": "hostile_ring.c",
        "line": line_of(SOURCE, "MPI_Recv("), "path": str(PROGRAMS / SOURCE),
        "callers": [{"function": "main", "file": "hostile_ring.c", "path": str(PROGRAMS / SOURCE),
                     "line": line_of(SOURCE, "    receive_halo(")}]}
    assert [(group["ranks"], group["call"]) for group in report["activity"]] == [
        ("0-3", "MPI_Recv"), ("4", "MPI_Recv"), ("5", "MPI_Barrier")]
    assert HOSTILE in report["activity"][0]["waits"]


def test_single_files_leave_the_other_ranks_without_a_log(job):
    job.wait_until(lambda: len(list(job.logs.rglob("rank-[01].*"))) == 2)
    files = sorted(job.logs.rglob("rank-[01].*"))
    assert "2-5 no log" in section(mpiwhy("merge", *files).stdout, "ranks")
    report = json.loads(mpiwhy("merge", "--format=json", *files).stdout)
    assert report["job"]["worlds"][0]["no_log"] == "2-5"


def test_jobs_are_listed_and_picked(job):
    name = job.report()["job"]["id"]
    assert re.search(rf"^{re.escape(name)} .* 6 .*hostile_ring$", job.text_report("--list"), re.M)
    assert job.text_report(f"--job={name}") == job.text_report()


def test_the_suffix_of_the_output_chooses_the_format(job, tmp_path):
    result = mpiwhy("merge", job.logs, "-o", tmp_path / "report.HTML")
    assert (result.returncode, result.stdout) == (1, "")
    assert (tmp_path / "report.HTML").read_text().startswith("<!DOCTYPE html>")


@pytest.mark.parametrize("option, says", [
    ("--format=xml", "text, json, html or dot"), ("--ranks=a", "0-3,7"), ("--ranks=6", "highest"),
    ("--recent=0-99999", "at most"), ("--color=pink", "auto"), ("--frob", "unknown option --frob"),
    ("-z", "unknown option -z"), ("--all=1", "takes no value"), ("--job", "needs a value"),
    ("--job=other", "other"), ("--output=/dev/full", "No space"),
])
def test_a_bad_option_gets_one_clear_line(job, option, says):
    result = mpiwhy("merge", job.logs, option)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1 and says in result.stderr


def test_graphviz_reads_the_graph(job):
    require("dot")
    drawn = subprocess.run(["dot", "-Tjson"], input=job.text_report("--format=dot"), text=True,
                           capture_output=True, check=True)
    assert drawn.stderr == ""
    graph = json.loads(drawn.stdout)
    captions = [[part["text"] for part in node["_ldraw_"] if "text" in part]
                for node in graph["objects"]]
    assert ["ranks 0-4", "MPI_Recv", f"receive_halo() at {RECEIVE}"] in captions
    assert {(captions[edge["tail"]][0], captions[edge["head"]][0]) for edge in graph["edges"]} == {
        ("ranks 0-4", "ranks 0-4"), ("rank 5", "ranks 0-4")}


def test_html_in_a_browser(job):
    page = job.text_report("--format=html")
    seen = browser.evaluate(page, """
        const all = selector => [...document.querySelectorAll(selector)];
        const width = element => element.getBBox().width;
        const frames = document.querySelector('#all-frames');
        const folded = frames.offsetHeight;
        all('details').forEach(details => details.open = true);
        return {
            foreign: all('script,img,link,iframe,[src],[href],[onerror]').length,
            sections: all('section').map(section => section.id),
            text: document.body.innerText,
            quoted: all('.here').map(line => line.innerText),
            boxes: all('.node').map(node => node.querySelector('text').textContent),
            captionsFit: all('.node text').every(text => width(text) < 400),
            arrows: all('.edge').length,
            hosts: all('.strip').map(strip => [...strip.children].map(run => run.title)),
            current: all('.lane .current b').map(call => call.innerText),
            lost: all('.file path.lost').map(width),
            unfolds: frames.offsetHeight > folded,
            tooWide: document.documentElement.scrollWidth > innerWidth,
        };""")
    assert seen["foreign"] == 0 and "url(http" not in page and "@import" not in page
    assert seen["sections"] == "findings waits ranks hosts stacks calls events profile".split()
    assert HOSTILE in seen["text"] and "phase <b>halo</b>" in seen["text"]
    assert any("/* </pre><script>x()</script> */" in line for line in seen["quoted"])
    assert (seen["boxes"], seen["arrows"]) == (["ranks 0-4", "rank 5"], 2)
    assert seen["hosts"] == [["0-4", "5"]]
    assert seen["current"] == ["MPI_Recv", "MPI_Recv", "MPI_Barrier"]
    assert [width > 0 for width in seen["lost"]][-4:] == [True] * 4
    assert seen["captionsFit"] and seen["unfolds"] and not seen["tooWide"]
