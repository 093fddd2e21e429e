"""What the wrappers record of correct programs must add up across ranks."""

import json
import re
import subprocess
from collections import Counter, defaultdict

import pytest

from harness import BUILD, LIBRARY, PROGRAMS, ROOT, TOOL, words


def dump(mpi, job, source):
    program = mpi.compile(source, f"-I{ROOT}/lib", f"-I{ROOT}/tools", f"-I{BUILD}/gen",
                          f"-DBUILT={TOOL.stat().st_mtime_ns}", f"{BUILD}/obj/tools.a", "-lz",
                          "-lm")
    records = sorted(job.logs.rglob("*.record"))
    return subprocess.check_output([program, *records], text=True).splitlines()


def read_states(mpi, job):
    return [json.loads(line) for line in dump(mpi, job, "wrappers/dump_state.c")]


def finish(mpi, job):
    assert job.wait() == 0, job.describe()
    assert job.report().problems == []
    return read_states(mpi, job)


def calls_of(state):
    calls = Counter()
    for name, count in state["sites"]:
        calls[name] += count
    return calls


def assert_messages_add_up(states):
    nothing = {"sent": [0, 0, 0], "received": [0, 0, 0]}
    for sender in states:
        for receiver in states:
            sent = sender["peers"].get(str(receiver["rank"]), nothing)["sent"]
            received = receiver["peers"].get(str(sender["rank"]), nothing)["received"]
            assert sent == received, f"from {sender['rank']} to {receiver['rank']}"


def assert_members_agree(states):
    groups = defaultdict(list)
    for state in states:
        for group in state["groups"]:
            groups[group["id"]].append(group)
    for members in groups.values():
        first = members[0]
        sides = {first["side"]: first["size"], 1 - first["side"]: first["remote"]}
        expected = sorted((side, rank) for side, size in sides.items() for rank in range(size))
        assert sorted((member["side"], member["rank"]) for member in members) == expected, members
        assert len({(member["collectives"], member["hash"]) for member in members}) == 1, members


def assert_whole(states):
    assert [(state["gaps"], state["pending"]) for state in states] == [(0, 0)] * len(states)
    assert_messages_add_up(states)
    assert_members_agree(states)


def exported(library, which):
    listing = subprocess.check_output(["nm", "-D", which, library], text=True)
    return set(re.findall(r" MPI_(\w+)", listing))


@pytest.mark.parametrize("env", [{}, {"MPIWHY_STRICT": "yes", "MPIWHY_STATE": "buffered"}],
                         ids=["plain", "strict-buffered"])
def test_every_family_of_calls_is_recorded_alike_by_all_ranks(start, each_mpi, env):
    program = each_mpi.compile("wrappers/tour.c")
    states = finish(each_mpi, start(each_mpi, 4, program, env=env))
    assert len(states) == 4
    assert_whole(states)
    wrapped = exported(program, "--undefined-only") & exported(LIBRARY, "--defined-only")
    assert wrapped - set(calls_of(states[1])) == {
        "Abort", "Type_free", "Comm_set_name", "Type_contiguous", "Comm_group", "Group_incl",
        "Group_excl"}
    assert calls_of(states[1])["Bcast"] == 5, "one is made by a callback in MPI_Finalize"
    assert "half" in [group["name"] for group in states[0]["groups"]]


def test_threads_share_requests_and_slots(start, each_mpi):
    program = each_mpi.compile("wrappers/threads.c", "-fopenmp")
    states = finish(each_mpi, start(each_mpi, 2, program))
    assert_whole(states)
    assert [state["threads"] for state in states] == [40, 40]
    assert calls_of(states[0])["Wait"] == 2000
    assert calls_of(states[0])["Waitall"] == 400 + 4 * 3000


@pytest.mark.parametrize("padding", [3, pytest.param(600000, marks=pytest.mark.long)],
                         ids=["in-the-record", "too-long-for-it"])
def test_the_requests_of_arrays_are_found_afterwards(start, each_mpi, padding):
    job = start(each_mpi, 2, each_mpi.compile("wrappers/arrays.c"), padding)
    job.wait_until(lambda: all(" pending " in job.log(rank) for rank in (0, 1)))
    for rank, tags in enumerate([["250"], ["11", "12"]]):
        assert sorted(set(re.findall(r" awaits .*tag (\d+)", job.log(rank)))) == tags
    first = job.wait_for_problem()
    assert (first["kind"], first["ranks"]) == ("deadlock", [0, 1])
    assert "tag 250" in words(first) and "tag 999" not in words(first)


def test_error_handlers_look_and_act_as_without_us(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("wrappers/handlers.c"))
    assert job.wait() == 0, job.describe()
    states = read_states(each_mpi, job)
    assert_messages_add_up(states)
    assert calls_of(states[0])["Barrier"] == 1, "a call after a longjmp is the program's"
    assert re.search(r"mpi-error .*call=MPI_Send .*rank", job.log(0))


def test_errors_reach_the_same_handlers_with_the_same_codes(start, each_mpi):
    program = each_mpi.compile("wrappers/defaults.c")
    bare = start(each_mpi, 1, program, mode="bare")
    assert bare.wait() == 0, bare.describe()
    job = start(each_mpi, 1, program)
    assert job.wait() == 0, job.describe()
    assert job.stdout == bare.stdout


@pytest.mark.parametrize("how, text", [("default", "invalid rank"), ("abort", "invalid rank"),
                                       ("file", "count")])
def test_every_handler_that_ends_a_rank_leaves_the_text(start, each_mpi, how, text):
    job = start(each_mpi, 1, each_mpi.compile("wrappers/defaults.c"), how)
    if job.wait() == 0 and how == "abort":
        pytest.skip("this MPI has no working MPI_ERRORS_ABORT")
    finding = job.report().problems[0]
    assert finding["kind"] == "mpi-error"
    assert text in finding["summary"].lower()
    assert "Assertion" not in job.stderr


def test_a_long_stack_of_errors_is_quoted_and_crashes_nothing(start, mpich):
    job = start(mpich, 2, mpich.compile("wrappers/defaults.c"), "deep")
    if job.wait() == 0:
        pytest.skip("this MPI lets a broadcast be cut short")
    assert not job.report().of_kind("crash"), job.describe()
    [finding] = job.report().of_kind("mpi-error")
    assert "error stack: " in words(finding) and "\\n" not in words(finding)


def test_ignored_errors_on_null_handles_are_warned_of(start, each_mpi):
    job = start(each_mpi, 1, each_mpi.compile("wrappers/null_handles.F90"))
    assert job.wait() == 0, job.describe()
    summaries = "\n".join(finding["summary"] for finding in job.report().problems)
    assert sorted(re.findall(r"(MPI_\w+) .*F90:(\d+).* null or invalid (\w+)", summaries)) == [
        ("MPI_Bcast", "12", "communicator"), ("MPI_Send", "14", "datatype"),
        ("MPI_Start", "15", "request"), ("MPI_Win_fence", "13", "window")]
    if each_mpi.family == "openmpi":
        assert re.search(r"mpi-error .*call=MPI_Comm_rank", job.log(0))


@pytest.mark.parametrize("way, flags, inside", [
    ("error", [], ""), ("two-calls", ["-O2", "-D_FORTIFY_SOURCE=2"], ""), ("signal", [], ""),
    ("within-signal", [], "Wait"), ("within-callback", [], "Comm_free"), ("edits", [], ""),
])
def test_a_longjmp_leaves_the_calls_that_it_passes(start, mpi, tmp_path, way, flags, inside):
    job = start(mpi, 1, mpi.compile("wrappers/jumps.c", *flags), way, cwd=tmp_path)
    job.wait_until(lambda: "left" in job.stdout)
    assert read_states(mpi, job)[0]["inside"] == inside
    (tmp_path / "go").touch()
    state, = finish(mpi, job)
    assert calls_of(state)["Bcast"] == 1
    assert bool(state["gaps"]) == (way != "within-signal")


def test_a_callbacks_last_call_is_the_programs(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("wrappers/callbacks.c", "-O2"))
    assert job.wait() == 0, job.describe()
    states = read_states(each_mpi, job)
    assert_whole(states)
    assert [calls_of(state)["Barrier"] for state in states] == [11, 11]


def test_requests_are_followed_when_handles_change(start, each_mpi):
    assert_whole(finish(each_mpi, start(each_mpi, 2, each_mpi.compile("wrappers/handles.c"))))


def test_requests_are_followed_when_ucx_shares_a_handle(start, openmpi):
    if "pml: ucx" not in subprocess.check_output([openmpi.bin / "ompi_info"], text=True):
        pytest.skip("this Open MPI has no UCX")
    env = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any",
           "UCX_TLS": "sm,self"}
    assert_whole(finish(openmpi, start(openmpi, 2, openmpi.compile("wrappers/handles.c"), env=env)))


def test_mpi_4_is_recorded_where_it_exists_and_stays_absent_elsewhere(start, each_mpi):
    program = each_mpi.compile("wrappers/mpi4.c")
    bare = start(each_mpi, 2, program, mode="bare")
    assert bare.wait() == 0, bare.describe()
    job = start(each_mpi, 2, program)
    states = finish(each_mpi, job)
    assert job.stdout == bare.stdout
    assert_whole(states)
    calls = calls_of(states[0])
    assert calls["Allreduce"] == 1 + ("large" in bare.stdout)
    assert calls["Startall"] == 3 * ("persistent" in bare.stdout)
    assert calls["Isendrecv"] == ("isendrecv" in bare.stdout)


@pytest.fixture
def foreign_program(tmp_path):
    source = PROGRAMS / "wrappers/foreign_mpi.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "libother.so"], check=True)
    subprocess.run(["cc", "-DPROGRAM", source, tmp_path / "libother.so", "-o", tmp_path / "main"],
                   check=True)
    return tmp_path / "main"


def test_calls_pass_through_to_an_mpi_with_no_back_end(start, foreign_program):
    job = start.command(foreign_program, "word", env={"LD_PRELOAD": str(LIBRARY)})
    assert job.wait() == 0
    assert job.stdout == "2 1266\n"
    assert re.fullmatch(r"mpiwhy: .*no back end .*libother\.so\n", job.stderr)
    assert not job.logs.exists()


@pytest.mark.parametrize("variable, others", [
    ("PMI_ID", {"MPI_LOCALNRANKS": "2"}),
    ("PMI_RANK", {"MPI_LOCALNRANKS": "2", "PMIX_RANK": "0"}),
    ("SLURM_PROCID", {"SLURM_STEP_ID": "0"}),
], ids=["hydra-port", "hydra-inside-pmix", "srun"])
def test_only_the_first_rank_says_that_there_is_no_back_end(start, foreign_program, variable,
                                                            others):
    def lines_from(rank):
        job = start.command(foreign_program, "word",
                            env={"LD_PRELOAD": str(LIBRARY), variable: str(rank), **others})
        assert job.wait() == 0
        return job.stderr.count("no back end")

    assert [lines_from(0), lines_from(1)] == [1, 0]


def test_the_front_needs_only_libc_and_leaves_probes_alone():
    headers = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    assert set(re.findall(r"NEEDED.*\[(lib[a-z]+)", headers)) <= {"libc", "libdl", "libpthread"}
    assert not {"Get_version", "Initialized", "Finalized"} & exported(LIBRARY, "--defined-only")


def test_the_short_way_records_what_the_long_way_does(start, each_mpi):
    job = start(each_mpi, 2, each_mpi.compile("wrappers/both_ways.c", "-no-pie"))
    assert job.wait() == 0, job.describe()
    short, long = fields = {}, {}
    for line in dump(each_mpi, job, "wrappers/dump_fields.c"):
        rank, name, value = line.split()
        fields[int(rank)][name] = value
    assert short["peers[0].sent.count"] == "400"
    assert any(name.startswith("requests") for name in short)
    assert sorted(short.items() - long.items()) == sorted(long.items() - short.items()) == []
