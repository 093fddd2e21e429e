/* The reader of the table of causes, and the rows that no real job here can provoke. */
#include "diagnose/causes/causes.h"
#include "diagnose/diagnose.h"
#include "support/deaths.h"
#include "unit.h"

#include <signal.h>
#include <string.h>

static struct findings findings;
static struct builder *b;

static void create(void)
{
    b = cluster_create(1);
}

static void destroy(void)
{
    findings_free(&findings);
    cluster_destroy(b);
}

static void enter_call(void)
{
    builder_enter(b, 0, (struct state_call){ .call = CALL_Barrier });
}

static void mpi_writes(const char *text)
{
    builder_log(b, 0, "mpi-wrote progress=%d text=\"%s\"",
                (int)builder_state(b, 0)->threads[0].progress, text);
}

static const struct finding *first_finding(void)
{
    diagnose(builder_job(b), &findings);
    ck_assert_uint_gt(findings.list.count, 0);
    return findings.list.items[0];
}

static const struct finding *fail_in_mpi(const char *text)
{
    enter_call();
    mpi_writes(text);
    cluster_end(b, 0, STATE_END_EXIT, 1)->code = 1;
    return first_finding();
}

static const struct {
    const char *rule, *said, *named;
} REPORTED[] = {
    { "locked-memory", "UCX ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory",
      "64 KiB" },
    { "psm3-device", "a:rank0: PSM3 can't open nic unit: 0 (err=23)", "FI_PROVIDER=psm3" },
    { "no-contexts", "assign_context command failed: Device or resource busy", "node0" },
    { "port-down", "a.53882PSM2 no hfi units are active (err=23)", "node0" },
    { "slingshot-queues", "Flow control triggered due to failure to append LE.", "FI_CXI_RX" },
    { "gpu-library", "GPU_SUPPORT_ENABLED is requested, but GTL library is not linked", "craype" },
    { "pmix-versions", "PMIX ERROR: ERROR in file gds_ds12_lock_pthread.c at line 165",
      "gds=hash" },
    { "session-too-long", "in a path that is too long for the Unix domain socket:", "TMPDIR" },
    { "host-name", "MPID_nem_tcp_init(384)..: gethostbyname failed, a (errno 1)", "/etc/hosts" },
    { "retries-exceeded", "Transport retry count exceeded on mlx5_0:1/IB", "link" },
    { "device-buffer", "Read -1, expected 65536, errno = 14", "/dev/nvidia0" },
};

START_TEST(a_row_from_a_report_is_never_certain)
{
    builder_log(b, 0, "limits locked=65536");
    builder_log(b, 0, "variables FI_PROVIDER=psm3");
    builder_log(b, 0, "memory-map device=/dev/nvidia0");
    const struct finding *finding = fail_in_mpi(REPORTED[_i].said);
    ck_assert_pstr_eq(finding->cause, REPORTED[_i].rule);
    ck_assert(!finding->certain && finding->layer != LAYER_UNKNOWN);
    expect_words(finding, REPORTED[_i].named);
}

START_TEST(a_limit_that_is_not_set_is_not_blamed)
{
    builder_log(b, 0, "limits locked=unlimited memory=unlimited");
    const struct finding *finding = fail_in_mpi(REPORTED[0].said);
    ck_assert(!finding->cause && finding->layer == LAYER_UNKNOWN);
    ck_assert_ptr_nonnull(strstr(finding->summary, "ibv_create_cq(cqe=4096) failed"));
}

/* Which of UCX's steps fails depends on what the other ranks hold at that moment. */
static const char *const SHM_IS_FULL[] = {
    "mm_iface.c:758 UCX ERROR mm_iface failed to allocate receive FIFO",
    "UCX ERROR failed to create a receive descriptor memory pool for the MM transport",
    "mpool.c:226 UCX ERROR Failed to allocate memory pool (name=mm_recv_desc) chunk: Out of memory",
    "mm_iface.c:801 UCX ERROR failed to get the first receive descriptor",
    "UCX ERROR failed to allocate a descriptor for MM",
};

START_TEST(a_rank_that_found_shm_full_tells_without_the_one_that_filled_it)
{
    builder_log(b, 0, "room use=shm path=/dev/shm size=262144 free=0");
    ck_assert_pstr_eq(fail_in_mpi(SHM_IS_FULL[_i])->cause, "small-shm");
}

START_TEST(the_end_of_an_error_stack_is_quoted)
{
    const struct finding *finding = fail_in_mpi(
        "Fatal error in Init: Other MPI error, error stack: | Init(59)..: MPI_Init() failed | "
        "open(9)...: no such wire | close(3)...: ");
    ck_assert_ptr_nonnull(strstr(finding->summary, "\"open(9)...: no such wire\""));
}

START_TEST(a_fault_is_the_gpus_only_inside_mpi)
{
    enter_call();
    if (!_i)
        builder_leave(b, 0);
    cluster_end(b, 0, STATE_END_FAULT, 1)->fault =
        (struct state_fault){ .signal = SIGSEGV, .code = SEGV_ACCERR, .address = 1 << 30 };
    builder_log(b, 0, "fault signal=%d code=%d", SIGSEGV, SEGV_ACCERR);
    builder_log(b, 0, "memory-map device=/dev/kfd");
    ck_assert_pstr_eq(first_finding()->cause, _i ? "device-buffer" : NULL);
}

START_TEST(different_libraries_explain_a_start_that_hangs)
{
    cluster_destroy(b);
    b = cluster_create(2);
    for (int rank = 0; rank < 2; rank++) {
        builder_state(b, rank)->summary.stage = STATE_INITIALIZING;
        builder_state(b, rank)->end.ready_ns = 0;
        builder_busy(b, rank);
    }
    builder_state(b, 0)->watch.flags |= STATE_WATCH_QUIET | STATE_WATCH_STALLED;
    builder_log(b, 0, "mpi-library build-id=15ff path=/usr/lib/libmpi.so.12");
    builder_log(b, 1, "mpi-library path=/opt/lib/libmpi.so.12");
    const struct finding *finding = first_finding();
    ck_assert_pstr_eq(finding->cause, "different-mpis");
    expect_words(finding, "/opt/lib/libmpi.so.12");
}

START_TEST(a_sites_row_comes_first_in_any_spelling)
{
    static const char *const texts[] = {
        "ours in-mpi | Ours.\n    said no hfi\n    layer mpi\n    lead {host} is old[, {$NONE}]\n"
        "    cure ask\n        us.\n",
        "\xef\xbb\xbf# ours\r\n\r\nours  in-mpi|Ours.\r\n\tsaid\tno hfi \r\n\tlayer mpi\r\n"
        "\tlead {host} is old[, {$NONE}]\r\n\tcure ask\r\n\t\tus.",
    };
    struct strbuf error = { 0 };
    ck_assert_msg(causes_add_rows(texts[_i], strlen(texts[_i]), &error), "%s", error.text);
    const struct finding *finding = fail_in_mpi("PSM2 no hfi units are active");
    ck_assert_pstr_eq(finding->cause, "ours");
    ck_assert_int_eq(finding->layer, LAYER_MPI);
    ck_assert_str_eq(finding->hint, "ask us.");
    ck_assert_ptr_nonnull(strstr(finding->summary, "node0 is old: "));
}

static const char *const MISTAKES[][2] = {
    { "a any | A.\nsaid x\n", "line 2: a row begins" },
    { "    said x\n", "line 1: the first line" },
    { "a crashes | A.\n", "line 1: \"crashes\" is not a kind" },
    { "a any | A.\n\n    says x\n", "line 3: there is no key \"says\"" },
    { "a any | A.\n    said (x\n", "line 2: not a regular expression" },
    { "a any | A.\n    fact limit files 1\n", "line 2: mpiwhy(5) has no event" },
    { "a any | A.\n    fact limits files < 1k\n", "line 2: a plain number" },
    { "a any | A.\n    signal SIGNONE\n", "line 2: give up to 4 signals" },
    { "a any | A.\n    layer mine\n", "line 2: the layer is" },
    { "a any | A.\n    cure a\n    cure b\n", "line 3: a second \"cure\"" },
    { "a any | A.\n    said\n", "line 2: \"said\" needs a value" },
    { "a any | A.\n        said x\n", "line 1: a has no condition" },
};

START_TEST(a_mistake_is_named_by_its_line)
{
    struct strbuf error = { 0 };
    ck_assert(!causes_add_rows(MISTAKES[_i][0], strlen(MISTAKES[_i][0]), &error));
    ck_assert_msg(strstr(error.text, MISTAKES[_i][1]), "%s", error.text);
    strbuf_free(&error);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, create, destroy);
    tcase_add_loop_test(tests, a_row_from_a_report_is_never_certain, 0, COUNT_OF(REPORTED));
    tcase_add_test(tests, a_limit_that_is_not_set_is_not_blamed);
    tcase_add_loop_test(tests, a_rank_that_found_shm_full_tells_without_the_one_that_filled_it, 0,
                        COUNT_OF(SHM_IS_FULL));
    tcase_add_test(tests, the_end_of_an_error_stack_is_quoted);
    tcase_add_loop_test(tests, a_fault_is_the_gpus_only_inside_mpi, 0, 2);
    tcase_add_test(tests, different_libraries_explain_a_start_that_hangs);
    tcase_add_loop_test(tests, a_sites_row_comes_first_in_any_spelling, 0, 2);
    tcase_add_loop_test(tests, a_mistake_is_named_by_its_line, 0, COUNT_OF(MISTAKES));
}
