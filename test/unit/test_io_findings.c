/* What real jobs on one host cannot show: lagging sizes, killed ranks, and very many of things. */
#include <string.h>

#include "diagnose/io/io.h"
#include "support/builder.h"
#include "unit.h"

enum { FILE_ID = 0x77 };

static struct builder *b;
static struct findings findings;

static void tear_down(void)
{
    findings_free(&findings);
    builder_destroy(b);
}

static struct state_io_file *file_of(int rank)
{
    return &builder_state(b, rank)->files[0];
}

/* Every rank has opened and closed one file, and seen it at this size. */
static void open_everywhere(int size, uint32_t flags, int64_t closed_size)
{
    b = builder_create(size);
    for (int rank = 0; rank < size; rank++) {
        STATE_COUNT(builder_state(b, rank), files) = 1;
        STATE_COUNT(builder_state(b, rank), extents) = 2;
        *file_of(rank) = (struct state_io_file){ .serial = 1,
                                                 .flags = flags | STATE_IO_CLOSED,
                                                 .id = FILE_ID,
                                                 .members = (uint32_t)size,
                                                 .closed_size = closed_size,
                                                 .path = "/run/out" };
    }
}

static struct state_io_extent *add_write(int rank, int64_t first, int64_t length)
{
    struct state_io_extent *extent = builder_state(b, rank)->extents;

    extent += extent->serial;
    *extent = (struct state_io_extent){
        .serial = 1, .call = CALL_File_write_at, .first = first, .length = length, .repeat = 1
    };
    file_of(rank)->written += length;
    return extent;
}

static void add_fault(int rank, const char *fields)
{
    builder_log(b, rank, "io-fault call=MPI_File_write file=/run/out file-id=%#x %s", FILE_ID,
                fields);
}

static size_t count_findings(void)
{
    findings_free(&findings);
    findings = (struct findings){ 0 };
    diagnose_io(builder_job(b), &findings);
    return findings.list.count;
}

static const struct finding *only_finding(void)
{
    ck_assert_uint_eq(count_findings(), 1);
    return findings.list.items[0];
}

START_TEST(a_size_that_lags_on_one_host_is_no_finding)
{
    open_everywhere(2, STATE_IO_NETWORK, 100);
    add_fault(1, "check=size op=write first=100 end=200 size=100 unsettled=1");
    file_of(0)->closed_size = 200;
    ck_assert_uint_eq(count_findings(), 0);

    file_of(0)->closed_size = -1;
    file_of(0)->flags &= ~(uint32_t)STATE_IO_CLOSED;
    ck_assert_uint_eq(count_findings(), 0);

    file_of(0)->closed_size = 150;
    file_of(0)->flags |= STATE_IO_CLOSED;
    ck_assert_str_eq(only_finding()->summary, "rank 1 lost 50 bytes written to out");
}

START_TEST(a_hole_in_a_strided_write_counts_only_where_the_views_leave_no_gap)
{
    open_everywhere(2, STATE_IO_STRIDED, 8192);
    for (int rank = 0; rank < 2; rank++) {
        add_write(rank, rank * 8, 8184)->flags = STATE_IO_EXTENT_SPARSE;
        file_of(rank)->written = 2000;
    }
    add_fault(0, "check=hole op=write first=4096 end=8184 free=0 unsettled=1");
    ck_assert_uint_eq(count_findings(), 0);
    file_of(0)->written = file_of(1)->written = 4096;
    ck_assert_int_eq(only_finding()->kind, KIND_DATA_LOSS);
}

START_TEST(bytes_that_another_rank_replaced_are_not_lost)
{
    open_everywhere(2, 0, 100);
    struct state_io_extent *own = add_write(0, 0, 100), *other = add_write(1, 0, 100);
    own->begin.world = own->end.world = 1;
    other->begin.world = other->end.world = 2;
    add_fault(0, "check=read-back op=write first=10 end=20 mark=0x0,0x0,0x1,0x0");
    ck_assert_uint_eq(count_findings(), 0);
    other->begin.world = other->end.world = 0;
    ck_assert_int_eq(only_finding()->kind, KIND_DATA_LOSS);
    ck_assert(!only_finding()->certain);
}

START_TEST(a_sync_does_not_put_the_other_write_first)
{
    open_everywhere(2, 0, 100);
    struct state_io_extent *own = add_write(0, 0, 100);
    own->begin.file = own->end.file = 2;
    add_write(1, 0, 100);
    add_fault(0, "check=read-back op=write first=10 end=20 mark=0x2,0x0,0x0,0x0");
    ck_assert_uint_eq(count_findings(), 0);
}

START_TEST(bytes_that_another_rank_cut_off_are_not_lost)
{
    open_everywhere(2, STATE_IO_RESIZED, 10);
    add_fault(1, "check=read-back op=write first=10 end=20 size=10");
    ck_assert_uint_eq(count_findings(), 0);
    add_fault(1, "check=read-back op=write first=2 end=4 size=10");
    ck_assert_int_eq(only_finding()->kind, KIND_DATA_LOSS);
}

START_TEST(errno_alone_is_not_certain_and_blames_no_aggregator)
{
    open_everywhere(2, 0, 0);
    add_fault(0, "check=errno op=write errno=28");
    ck_assert(!only_finding()->certain);
    add_fault(1, "check=size op=write first=0 end=9");
    ck_assert_str_eq(only_finding()->summary,
                     "rank 1 lost 9 bytes written to out: the disk is full");
    ck_assert(only_finding()->certain);
}

START_TEST(two_causes_are_two_findings)
{
    open_everywhere(2, 0, 0);
    add_fault(0, "check=count op=write asked=9 done=0 first=0 end=9 errno=28");
    add_fault(1, "check=count op=write asked=9 done=0 first=9 end=18 errno=27");
    add_fault(1, "check=size op=write offset=9 first=0 end=18 errno=27");
    ck_assert_uint_eq(count_findings(), 2);
    ck_assert_uint_eq(findings.list.items[1]->file.extents.count, 1);
    ck_assert_int_eq(findings.list.items[1]->file.extents.items[0].state, EXTENT_LOST);
}

START_TEST(a_write_cut_at_one_system_call_is_the_fault_of_mpi)
{
    open_everywhere(1, 0, 0);
    add_fault(0, "check=count op=write asked=3000000000 done=2147479552 first=2147479552 "
                 "end=3000000000");
    ck_assert_int_eq(only_finding()->layer, LAYER_MPI);
}

START_TEST(messages_order_writes_only_with_contact_on_both_sides)
{
    open_everywhere(2, 0, 100);
    add_write(0, 0, 100);
    struct state_io_extent *second = add_write(1, 0, 100);
    second->begin.contacts = second->end.contacts = file_of(1)->closed.contacts = 1;
    ck_assert_int_eq(only_finding()->kind, KIND_IO_OVERLAP);
    file_of(0)->closed.contacts = 1;
    ck_assert_uint_eq(count_findings(), 0);
    file_of(0)->closed.contacts = file_of(0)->flags = 0; /* killed: it may have sent anything */
    ck_assert_uint_eq(count_findings(), 0);
    ck_assert_ptr_nonnull(strstr(findings.io_checks, "partial for out (not closed)"));
}

START_TEST(many_ranks_on_the_same_bytes_are_all_named)
{
    open_everywhere(300, 0, 100);
    for (int rank = 0; rank < 300; rank++)
        add_write(rank, 0, 100);
    ck_assert_uint_eq(only_finding()->ranks.count, 300);
    ck_assert_ptr_null(strstr(findings.io_checks, "partial"));
}

START_TEST(checksums_tell_copies_from_conflicts)
{
    struct state_io_extent *writes[3];

    open_everywhere(3, 0, 100);
    for (int rank = 0; rank < 3; rank++)
        (writes[rank] = add_write(rank, 0, 100))->checksum = 5;
    ck_assert_int_eq(only_finding()->severity, SEVERITY_NOTE);
    for (int rank = 0; rank < 3; rank++)
        writes[rank]->checksum += 2 * (uint32_t)rank;
    ck_assert_int_eq(only_finding()->severity, SEVERITY_WARNING);
    for (int rank = 0; rank < 3; rank++)
        writes[rank]->flags = STATE_IO_EXTENT_ATOMIC;
    ck_assert_uint_eq(count_findings(), 0);
}

START_TEST(another_open_may_have_cut_or_replaced_the_bytes)
{
    open_everywhere(2, 0, 0);
    file_of(1)->id++;
    file_of(0)->members = file_of(1)->members = 1;
    add_fault(0, "check=size op=write first=0 end=9 size=0");
    add_fault(0, "check=read-back op=write first=0 end=9");
    file_of(1)->flags |= STATE_IO_TRUNCATED;
    ck_assert(only_finding()->certain);
    add_write(1, 0, 5);
    ck_assert(!only_finding()->certain);
    file_of(1)->flags = STATE_IO_CLOSED;
    ck_assert(only_finding()->certain);
}

START_TEST(old_contents_and_unrecorded_writes_are_no_gap)
{
    open_everywhere(1, 0, 200);
    add_write(0, 100, 100);
    ck_assert_int_eq(only_finding()->severity, SEVERITY_NOTE);
    file_of(0)->flags |= STATE_IO_EXTENTS_FULL;
    ck_assert_uint_eq(count_findings(), 0);
    ck_assert_ptr_nonnull(strstr(findings.io_checks, "the table of writes is full"));
    file_of(0)->flags = STATE_IO_CLOSED;
    file_of(0)->opened_size = 100;
    ck_assert_uint_eq(count_findings(), 0);
}

START_TEST(a_file_for_every_rank_gives_a_short_report)
{
    b = builder_create(100);
    for (int rank = 0; rank < 100; rank++)
        builder_log(b, rank, "io-fault check=count op=write call=MPI_File_write file=/%d", rank);
    ck_assert_uint_eq(count_findings(), 17);
    ck_assert_uint_eq(findings.list.items[16]->ranks.count, 84);
    ck_assert_ptr_nonnull(strstr(findings.list.items[16]->summary, "84 more files"));
}

START_TEST(a_hang_goes_after_the_error_that_came_just_before_it)
{
    b = builder_create(2);
    add_fault(1, "check=return op=write errno=28");
    for (uint32_t seconds = 0; seconds <= 60; seconds += 60) {
        builder_state(b, 1)->watch.progress_tick = seconds * 1000 / STATE_TICK_MS;
        builder_state(b, 1)->watch.tick = 100 * 1000 / STATE_TICK_MS;
        struct finding *hang = findings_add(&findings, KIND_TRANSPORT, SEVERITY_ERROR, LAYER_MPI);
        rankset_add(&hang->ranks, 1);
        diagnose_io(builder_job(b), &findings);
        ck_assert(hang->follows == (seconds == 0));
    }
}

START_TEST(impossible_events_are_passed_over)
{
    open_everywhere(1, 0, 0);
    add_fault(0, "check=count op=write first=9 end=3");
    add_fault(0, "check=count op=write first=0 end=9223372036854775807");
    add_fault(0, "check=new");
    ck_assert_uint_eq(count_findings(), 0);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_size_that_lags_on_one_host_is_no_finding);
    tcase_add_test(tests, a_hole_in_a_strided_write_counts_only_where_the_views_leave_no_gap);
    tcase_add_test(tests, bytes_that_another_rank_replaced_are_not_lost);
    tcase_add_test(tests, a_sync_does_not_put_the_other_write_first);
    tcase_add_test(tests, bytes_that_another_rank_cut_off_are_not_lost);
    tcase_add_test(tests, errno_alone_is_not_certain_and_blames_no_aggregator);
    tcase_add_test(tests, two_causes_are_two_findings);
    tcase_add_test(tests, a_write_cut_at_one_system_call_is_the_fault_of_mpi);
    tcase_add_test(tests, messages_order_writes_only_with_contact_on_both_sides);
    tcase_add_test(tests, many_ranks_on_the_same_bytes_are_all_named);
    tcase_add_test(tests, checksums_tell_copies_from_conflicts);
    tcase_add_test(tests, another_open_may_have_cut_or_replaced_the_bytes);
    tcase_add_test(tests, old_contents_and_unrecorded_writes_are_no_gap);
    tcase_add_test(tests, a_file_for_every_rank_gives_a_short_report);
    tcase_add_test(tests, a_hang_goes_after_the_error_that_came_just_before_it);
    tcase_add_test(tests, impossible_events_are_passed_over);
}
