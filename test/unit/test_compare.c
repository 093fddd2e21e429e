/* Each cause of a slowdown, and the evidence without which it is not named. */
#include "site/compare/comparison.h"
#include "support/deaths.h"
#include "unit.h"

#include <string.h>

enum { MEGABYTE = 1000000 };

/* Zeros stand for four ranks on one host, each with a core, and 1 s in MPI and 1 s outside. */
struct spec {
    int ranks, hosts, ranks_to_a_core, host_cores, threads, calls;
    double starting, in_mpi, outside;
    int late_from; /* from this rank on, if not 0, they spend `late` of their time in MPI outside */
    double late, queued, blocked;
    bool in_file, is_cut_short;
    const char *usage, *fact, *program;
};

#define OR(value, fallback) ((value) ? (value) : (fallback))

static void add_times(struct builder *b, int rank, const struct spec *spec)
{
    struct state *state = builder_state(b, rank);
    double seconds = OR(spec->in_mpi, 1) + OR(spec->outside, 1);
    double in_mpi = OR(spec->in_mpi, 1) - (spec->late_from && rank >= spec->late_from) * spec->late;
    builder_busy(b, rank);
    if (spec->is_cut_short) {
        cluster_terminate(b, rank, seconds);
    } else {
        builder_finalize(b, rank);
        cluster_end(b, rank, STATE_END_FINALIZED, seconds);
    }
    state->watch.tick = state->watch.progress_tick = (uint32_t)(20 * (seconds + spec->starting));
    state->watch.samples = (uint64_t)(20 * seconds);
    state->watch.samples_in_mpi = (uint64_t)(20 * in_mpi);
    state->sites[STATE_COUNT(state, sites)++] = (struct state_site){
        .site = builder_site(b, OR(spec->program, "solve"), "solve.c", 12),
        .call = spec->in_file ? CALL_File_write : CALL_Recv,
        .calls = (uint64_t)OR(spec->calls, 1000),
        .bytes = MEGABYTE,
        .samples = state->watch.samples_in_mpi,
    };
    state->peers[STATE_COUNT(state, peers)++] =
        (struct state_peer){ .peer = (rank + 2) % OR(spec->ranks, 4),
                             .samples = (uint32_t)state->watch.samples_in_mpi };
    builder_log(b, rank, "usage ms=%.0f cpu-ms=%.0f queued-ms=%.0f %s", 1000 * seconds,
                1000 * seconds * (1 - spec->queued - spec->blocked), 1000 * seconds * spec->queued,
                OR(spec->usage, "tcp-local=900"));
}

static struct builder *build(struct spec spec)
{
    int ranks = OR(spec.ranks, 4), per_host = ranks / OR(spec.hosts, 1);
    struct builder *b = cluster_create(ranks);
    for (int rank = 0; rank < ranks; rank++) {
        cluster_place(b, rank, rank / per_host);
        builder_state(b, rank)->end.binding.count = 1;
        builder_log(b, rank, "program path=/bin/%s", OR(spec.program, "solve"));
        builder_log(b, rank, "host cpus=%d", OR(spec.host_cores, 8));
        builder_log(b, rank, "binding cpus=%d", rank % per_host / OR(spec.ranks_to_a_core, 1));
        builder_log(b, rank, "interface name=eth0 address=10.0.0.1");
        builder_log(b, rank, "interface name=ib0 address=10.1.0.1");
        builder_log(b, rank, "variables OMP_NUM_THREADS=%d %s", OR(spec.threads, 1),
                    OR(spec.fact, ""));
        add_times(b, rank, &spec);
    }
    return b;
}

#define TCP(busy_ms, network)                                                                      \
    "tcp-local=0 tcp-remote=1000000 busy-ms=" #busy_ms " address=10." #network ".0.1"

static const struct {
    struct spec a, b;
    const char *rules, *words;
} CASES[] = {
    { { 0 }, { .in_mpi = 1.1, .fact = "UCX_TLS=all" }, "", "the runs are alike" },
    { { 0 }, { .starting = 9 }, "startup", "MPI_Init took 9 s" },
    { { 0 }, { .in_mpi = 5, .outside = 5, .calls = 5000 }, "more-work", "5.0 times as many" },
    { { 0 },
      { .in_mpi = 9, .ranks_to_a_core = 4, .queued = 0.75 },
      "binding",
      "4 ranks were bound to core 0 of node0" },
    { { 0 },
      { .in_mpi = 9, .ranks_to_a_core = 2, .host_cores = 2, .queued = 0.5 },
      "oversubscription",
      "4 ranks shared the 2 cores" },
    { { 0 }, { .outside = 9, .threads = 8, .queued = 0.8 }, "threads", "8 OpenMP threads shared" },
    { { 0 }, { .in_mpi = 9, .late_from = 3, .late = 8 }, "slow-rank", "rank 3 on node0" },
    { { .in_mpi = 9, .late_from = 3, .late = 8 },
      { 0 },
      "slow-rank",
      "B was the faster. A took 5.0" },
    { { .hosts = 2 },
      { .hosts = 2, .in_mpi = 9, .late_from = 2, .late = 8 },
      "slow-host",
      "ranks 2-3 on node1" },
    { { .in_file = true }, { .in_file = true, .in_mpi = 9 }, "file-io", "MPI-IO took 9 s" },
    { { .usage = "fs=ext4" },
      { .usage = "fs=nfs4", .outside = 9, .blocked = 0.8 },
      "file-system",
      "on nfs4" },
    { { 0 },
      { .in_mpi = 9, .usage = "tcp-local=1000000" },
      "tcp-within-host",
      "in place of shared" },
    { { 0 }, { .in_mpi = 9, .hosts = 2, .usage = TCP(8000, 0) }, "more-hosts", "TCP over eth0" },
    { { .hosts = 2, .usage = "tcp-local=0 fabric=1" },
      { .in_mpi = 9, .hosts = 2, .usage = TCP(8000, 0) },
      "tcp-between-hosts",
      "not by the fabric" },
    { { .hosts = 2, .usage = TCP(500, 1) },
      { .in_mpi = 9, .hosts = 2, .usage = TCP(8000, 0) },
      "interface",
      "over eth0, and in A over ib0" },
    { { .hosts = 2, .usage = TCP(500, 0) },
      { .in_mpi = 9, .hosts = 2, .usage = TCP(8000, 0) },
      "slow-link",
      "peer's host" },
    { { .ranks = 8 }, { .ranks = 2, .outside = 4 }, "fewer-cores", "A had 8 ranks and B 2" },
    { { 0 }, { .in_mpi = 3, .outside = 3, .queued = 0.7 }, "busy-host", "70% of their time" },
    { { 0 }, { .in_mpi = 9, .fact = "UCX_RNDV_THRESH=1" }, "settings", "not certain, but" },
    { { 0 },
      { .in_mpi = 9, .is_cut_short = true, .usage = "tcp-local=1000000" },
      "tcp-within-host",
      "at least 5.0 times" },

    /* A change whose effect was not seen, or an effect without a change. */
    { { 0 }, { .in_mpi = 9 }, "", "do not show why; 100% of the extra time was in MPI_Recv" },
    { { 0 }, { .outside = 9, .hosts = 2, .usage = TCP(500, 0) }, "", "was outside MPI" },
    { { 0 }, { .outside = 9, .usage = "tcp-local=1000000", .fact = "UCX_TLS=tcp" }, "", "UCX_TLS" },
    { { 0 }, { .outside = 9, .ranks_to_a_core = 2, .blocked = 0.9 }, "", "do not show why" },
    { { 0 }, { .in_mpi = 30, .calls = 1300 }, "", "do not show why" },
    { { .hosts = 2, .usage = TCP(500, 0) },
      { .in_mpi = 9, .hosts = 2, .usage = TCP(600, 0) },
      "",
      "do not show why" },
    { { .hosts = 2, .usage = TCP(500, 0) },
      { .in_mpi = 7, .outside = 3, .hosts = 2, .usage = TCP(8000, 0) },
      "",
      "do not show why" },
    { { .hosts = 2, .usage = TCP(500, 0) },
      { .in_mpi = 9, .hosts = 2, .usage = TCP(8000, 0), .late_from = 3, .late = 8 },
      "slow-rank",
      "rank 3" },

    { { .is_cut_short = true }, { .in_mpi = 9 }, NULL, "A ended unfinished" },
    { { 0 }, { .program = "other" }, NULL, "no call site in common" },
};

START_TEST(the_cause_is_the_one_that_the_evidence_shows)
{
    struct builder *a = build(CASES[_i].a), *b = build(CASES[_i].b);
    struct comparison comparison;
    struct strbuf rules = { 0 }, text = { 0 };
    const char *refusal = comparison_make(&comparison, builder_job(a), builder_job(b));
    if (!refusal)
        comparison_text(&comparison, &(struct render_options){ .width = 1000 }, &text);
    const char *said = refusal ? refusal : strbuf_text(&text);
    for (size_t i = 0; i < comparison.causes.count; i++)
        strbuf_add(&rules, comparison.causes.items[i].rule);
    ck_assert_msg(CASES[_i].rules ? !refusal && strcmp(strbuf_text(&rules), CASES[_i].rules) == 0
                                  : !!refusal,
                  "%s", said);
    ck_assert_msg(strstr(said, CASES[_i].words), "%s", said);

    double extra = 0;
    for (size_t i = 0; i < comparison.sites.count; i++)
        extra += comparison.sites.items[i].extra;
    ck_assert_double_eq_tol(extra, comparison.extra, 0.01);
    strbuf_free(&rules);
    strbuf_free(&text);
    comparison_free(&comparison);
    builder_destroy(a);
    builder_destroy(b);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_cause_is_the_one_that_the_evidence_shows, 0, COUNT_OF(CASES));
}
