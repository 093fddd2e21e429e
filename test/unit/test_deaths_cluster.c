/* Start-up, the hosts and the network, from job models. */
#include <string.h>

#include "unit.h"

#include "diagnose/diagnose.h"
#include "diagnose/network/network.h"
#include "model/rank_facts.h"
#include "support/deaths.h"

static struct builder *b;

/* Ranks 0 and 1 are on node0, and 2 and 3 on node1. */
static void set_up(void)
{
    b = cluster_create(4);
    for (int rank = 0; rank < 4; rank++) {
        cluster_place(b, rank, rank / 2);
        builder_alive(b, rank, false);
        builder_state(b, rank)->watch.progress_tick = 0;
        builder_log(b, rank, "interface name=eth0 address=10.0.0.%d mtu=1500 carrier=1", rank / 2);
    }
}

static void tear_down(void)
{
    cluster_destroy(b);
}

static void log_everywhere(const char *event)
{
    for (int rank = 0; rank < 4; rank++)
        builder_log(b, rank, "%s", event);
}

static struct finding *explain_transport(bool suspect)
{
    struct findings *findings = cluster_diagnose(b);
    struct finding *finding = findings_add(findings, KIND_TRANSPORT, SEVERITY_ERROR, LAYER_UNKNOWN);
    const struct job *job = builder_job(b);
    finding_summary(finding, "the calls match");
    network_explain(job, finding);
    ck_assert_int_eq(network_suspect(job, 0, 0), suspect);
    ck_assert_int_eq(finding->layer, suspect ? LAYER_NETWORK : LAYER_UNKNOWN);
    return finding;
}

static const struct {
    const char *event;
    bool accuses;
    const char *words;
} looks[] = {
    { "socket remote=10.0.0.1 state=established retransmits=4 unsent=9", true,
      "from node0 to node1" },
    { "socket remote=10.0.0.1 state=connecting", true, "no answer to the request to connect" },
    { "socket remote=10.0.0.1 state=established probes=3 unsent=9", true, "probes get no answer" },
    { "socket remote=10.0.0.1 state=established backoff=5 unsent=9", false, "is not reading" },
    { "socket remote=10.0.0.1 state=established", false, "does not clear the network" },
    { "port name=eth0 carrier=0", true, "eth0 on node0 has lost its link" },
    { "port name=eth1 carrier=0 rx_errors=7", false, "rx_errors 7" },
    { "ib-port name=mlx5_0:1 state=DOWN", true, "mlx5_0:1 on node0 was ACTIVE" },
    { "ib-port name=mlx5_0:2 state=DOWN", false, "does not clear the network" },
};

START_TEST(what_a_stalled_rank_sees_decides_the_layer)
{
    builder_log(b, 0, "ib-port name=mlx5_0:1 state=ACTIVE");
    builder_log(b, 0, "ib-port name=mlx5_0:2 state=DOWN");
    builder_log(b, 0, "sockets count=1");
    builder_log(b, 0, "%s", looks[_i].event);
    expect_words(explain_transport(looks[_i].accuses), looks[_i].words);
}
END_TEST

START_TEST(the_sockets_of_an_earlier_stall_say_nothing)
{
    builder_log(b, 0, "sockets count=1");
    builder_log(b, 0, "%s", looks[0].event);
    builder_state(b, 0)->watch.progress_tick = 20;
    explain_transport(false);
}
END_TEST

static const struct {
    const char *variables;
    const char *hint; /* NULL: the address is not to blame */
} settings[] = {
    { "", "`--mca btl_tcp_if_exclude virbr0,docker0,lo`" },
    { "OMPI_MCA_btl_tcp_if_exclude=lo,virbr0", "btl_tcp_if_exclude docker0,lo,virbr0`" },
    { "OMPI_MCA_btl_tcp_if_exclude=docker0,192.168.0.0/16", NULL },
    { "OMPI_MCA_btl_tcp_if_include=eth0", NULL },
    { "OMPI_MCA_btl_tcp_if_include=eth0,virbr0", "take virbr0 out of btl_tcp_if_include" },
    { "OMPI_MCA_btl=^tcp", NULL },
    { "OMPI_MCA_pml=ucx", NULL },
};

START_TEST(a_shared_address_counts_only_if_mpi_may_use_it)
{
    log_everywhere("interface name=virbr0 address=192.168.122.1");
    log_everywhere("interface name=docker0 address=172.17.0.1");
    log_everywhere("mpi version=\"Open MPI v4.1.4\"");
    for (int rank = 0; rank < 4; rank++)
        builder_log(b, rank, "variables %s", settings[_i].variables);
    struct finding *finding = explain_transport(settings[_i].hint);
    if (settings[_i].hint)
        expect_words(finding, settings[_i].hint);
}
END_TEST

START_TEST(a_shared_address_is_the_cause_if_mpi_names_it)
{
    static const char *const addresses[] = { "172.17.0.1", "172.17.0.12" };
    log_everywhere("interface name=docker0 address=172.17.0.1");
    log_everywhere("mpi version=\"MPICH Version: 4.0.2\"");
    builder_enter(b, 0, (struct state_call){ .call = CALL_Barrier });
    builder_log(b, 0, "mpi-wrote progress=99 text=\"UCX ERROR connect(%s:4000) was odd\"",
                addresses[_i]);
    cluster_end(b, 0, STATE_END_EXIT, 1)->code = 1;
    for (int rank = 1; rank < 4; rank++)
        cluster_terminate(b, rank, 3);

    struct findings findings = { 0 };
    diagnose(builder_job(b), &findings);
    const struct finding *finding = findings.list.items[0];
    ck_assert_int_eq(finding->layer, _i ? LAYER_UNKNOWN : LAYER_NETWORK);
    if (_i == 0)
        expect_words(finding, "UCX_NET_DEVICES to the interface that joins the hosts, not docker0");
    findings_free(&findings);
}
END_TEST

START_TEST(a_peers_hang_up_is_told_from_a_lost_launcher)
{
    const struct place handler = { .function = "ompi_mpi_errors_are_fatal_comm_handler",
                                   .owner = OWNER_MPI };
    const struct place caller = { .function = _i ? "mca_btl_tcp_endpoint_close" : "pmix_event",
                                  .owner = OWNER_MPI };
    const struct place loop = { .function = "event_base_loop", .owner = OWNER_MPI };
    const struct stack stack = { .depth = 3,
                                 .frames = (const struct place *[]){ &handler, &caller, &loop } };
    struct job_event exit_event = { .kind = EVENT_exit, .stack = &stack };
    cluster_end(b, 0, STATE_END_EXIT, 1);
    builder_log(b, 0, "exit status=1");
    struct rank rank = builder_job(b)->ranks[0];
    rank.events = &exit_event;
    rank.event_count = 1;

    ck_assert_int_eq(death_is_by_launcher_event(&rank), !_i);
}
END_TEST

START_TEST(like_hosts_get_no_note_and_unlike_ones_do)
{
    for (int rank = 0; rank < 4; rank++)
        builder_log(b, rank, "host cpus=8 memory=%d", 1000000 + rank);
    ck_assert_uint_eq(cluster_diagnose(b)->list.count, 0);

    builder_log(b, 0, "limits stack=unlimited");
    builder_log(b, 2, "limits stack=8388608");
    cluster_diagnose(b);
    expect_words(expect_finding(KIND_ENVIRONMENT, SEVERITY_NOTE, ""), "8 MiB on node1");
}
END_TEST

START_TEST(ranks_on_one_core_are_named)
{
    log_everywhere("host cpus=8");
    for (int rank = 0; rank < 4; rank++)
        builder_state(b, rank)->end.binding = (struct state_binding){ 1, rank == 1 };
    cluster_diagnose(b);
    expect_words(expect_finding(KIND_ENVIRONMENT, SEVERITY_NOTE, "2-3"), "bound to one core");
}
END_TEST

START_TEST(oversubscription_is_by_host)
{
    for (int rank = 0; rank < 4; rank++)
        builder_log(b, rank, "host cpus=%d", rank < 2 ? 2 : 1);
    cluster_diagnose(b);
    expect_words(expect_finding(KIND_ENVIRONMENT, SEVERITY_NOTE, "2-3"), "2 ranks on 1 processor");
}
END_TEST

START_TEST(another_mpi_version_is_a_warning_once_the_job_fails)
{
    for (int rank = 0; rank < 4; rank++)
        builder_log(b, rank, "mpi version=%s path=/lib/libmpi.so", rank == 3 ? "v5" : "v4");
    cluster_diagnose(b);
    expect_finding(KIND_ENVIRONMENT, SEVERITY_NOTE, "3");
    cluster_end(b, 0, STATE_END_MPI_ERROR, 1);
    cluster_diagnose(b);
    expect_finding(KIND_ENVIRONMENT, SEVERITY_WARNING, "3");
}
END_TEST

START_TEST(init_is_a_finding_only_past_the_timeout)
{
    for (int rank = 0; rank < 4; rank++) {
        builder_state(b, rank)->summary.stage = STATE_INITIALIZING;
        builder_state(b, rank)->end.ready_ns = 0;
        builder_busy(b, rank);
    }
    ck_assert_uint_eq(cluster_diagnose(b)->list.count, 0);

    builder_state(b, 0)->watch.flags |= STATE_WATCH_QUIET | STATE_WATCH_STALLED;
    cluster_diagnose(b);
    expect_words(expect_finding(KIND_STARTUP, SEVERITY_ERROR, "0-3"), "never left MPI_Init");

    builder_lose(b, 2, false);
    cluster_diagnose(b);
    expect_words(expect_finding(KIND_STARTUP, SEVERITY_ERROR, "2"), "never reached MPI_Init");
}
END_TEST

START_TEST(a_copy_from_the_start_does_not_show_how_far_the_job_got)
{
    cluster_destroy(b);
    b = cluster_create(4);
    for (int rank = 0; rank < 4; rank++) {
        builder_state(b, rank)->summary.stage = STATE_INITIALIZING;
        builder_state(b, rank)->end.ready_ns = 0;
        strcpy(builder_state(b, rank)->header.launcher, "hydra");
        builder_busy(b, rank);
    }
    builder_lose(b, 0, false);
    ck_assert_ptr_nonnull(findings_find(cluster_diagnose(b), KIND_STARTUP));

    for (int rank = 1; rank < 4; rank++)
        builder_copy(b, rank);
    ck_assert_ptr_null(findings_find(cluster_diagnose(b), KIND_STARTUP));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, what_a_stalled_rank_sees_decides_the_layer, 0, UNIT_COUNT(looks));
    tcase_add_test(tests, a_copy_from_the_start_does_not_show_how_far_the_job_got);
    tcase_add_test(tests, the_sockets_of_an_earlier_stall_say_nothing);
    tcase_add_loop_test(tests, a_shared_address_counts_only_if_mpi_may_use_it, 0,
                        UNIT_COUNT(settings));
    tcase_add_loop_test(tests, a_shared_address_is_the_cause_if_mpi_names_it, 0, 2);
    tcase_add_loop_test(tests, a_peers_hang_up_is_told_from_a_lost_launcher, 0, 2);
    tcase_add_test(tests, like_hosts_get_no_note_and_unlike_ones_do);
    tcase_add_test(tests, ranks_on_one_core_are_named);
    tcase_add_test(tests, oversubscription_is_by_host);
    tcase_add_test(tests, another_mpi_version_is_a_warning_once_the_job_fails);
    tcase_add_test(tests, init_is_a_finding_only_past_the_timeout);
}
