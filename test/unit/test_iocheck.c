#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "files/extents.h"
#include "files/source.h"
#include "files/view.h"
#include "format/io_fault.h"
#include "load/read/state_check.h"
#include "support/random.h"
#include "unit.h"

static struct state io;

static void set_up(void)
{
    memset(io.directory, 0, sizeof io.directory);
    io.io.files_dropped = 0;
    extents_init(&io);
}

static void open_file(struct extents *extents, const char *path)
{
    extents_open(extents, &(struct state_io_file){ .members = 1 }, path);
}

static void add(struct extents *extents, int64_t first, int64_t length, uint32_t world)
{
    const struct state_io_mark mark = { .world = world };

    extents_add(extents, &(struct extent_write){
                             .first = first, .length = length, .begin = mark, .end = mark });
}

static size_t count_extents(const struct extents *extents)
{
    struct state_io_extent extent;
    size_t count = 0;

    for (size_t next = 0; extents_next(extents, &next, &extent);)
        count++;
    return count;
}

START_TEST(regular_writes_take_one_entry)
{
    struct extents stream, cyclic;

    open_file(&stream, "/stream");
    open_file(&cyclic, "/cyclic");
    for (uint32_t i = 0; i < 100000; i++) {
        add(&stream, i * 10, 10, 0);
        add(&cyclic, i * INT64_C(1000000), 10, i * 3);
    }
    ck_assert_uint_eq(count_extents(&stream), 1);
    ck_assert_uint_eq(count_extents(&cyclic), 1);
    ck_assert_int_eq(io.extents[0].length, 1000000);
    ck_assert_uint_eq(io.extents[1].repeat, 100000);
    ck_assert_uint_eq(STATE_COUNT(&io, extents), 2);
}

/* Each byte must be on record at exactly the times that it was written. */
START_TEST(extents_say_what_was_written_and_when)
{
    enum { BYTES = 400, TIMES = 64 };
    uint64_t written[BYTES] = { 0 }, recorded[BYTES] = { 0 }, seed = (uint64_t)_i;
    struct state_io_extent extent;
    struct extents extents;
    int64_t first = 0;
    uint32_t time = 0;

    open_file(&extents, "/random");
    for (int i = 0; i < TIMES - 1; i++) {
        int64_t length = 1 + (int64_t)random_below(&seed, 2);
        first += (int64_t)random_below(&seed, 4);
        time += (uint32_t)random_below(&seed, 2);
        add(&extents, first, length, time);
        for (int64_t byte = first; byte < first + length; byte++)
            written[byte] |= UINT64_C(1) << time;
    }
    for (size_t next = 0; extents_next(&extents, &next, &extent);)
        for (uint32_t i = 0; i < extent.repeat; i++)
            for (int64_t byte = 0; byte < extent.length; byte++)
                recorded[extent.first + i * extent.stride + byte] |=
                    UINT64_C(1) << state_io_mark_after(extent.begin, extent.step, i).world;
    ck_assert_mem_eq(recorded, written, sizeof written);
    for (size_t i = 0; i < extents.count; i++)
        ck_assert(check_extent(&io.extents[i]));
}

static void add_irregular(struct extents *extents, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        add(extents, 100000 * i, 1 + i, 0);
}

START_TEST(a_new_file_takes_the_room_of_closed_ones_but_not_without_end)
{
    struct extents old, newer, busy;

    open_file(&old, "/old");
    add_irregular(&old, STATE_IO_EXTENTS - 1);
    extents_close(&old);
    open_file(&newer, "/newer");
    add_irregular(&newer, 2);
    ck_assert(io.io.files_dropped == 1 && io.files[0].serial == 0 && newer.entry->flags == 0);
    extents_close(&newer);
    open_file(&busy, "/busy");
    add_irregular(&busy, STATE_IO_EXTENTS);
    ck_assert_uint_eq(busy.entry->flags, STATE_IO_EXTENTS_FULL);
    ck_assert_uint_eq(count_extents(&busy), STATE_IO_EXTENTS - 2);
    ck_assert_uint_eq(count_extents(&newer), 2);
}

START_TEST(a_long_run_of_small_files_keeps_the_latest_in_little_room)
{
    enum { OPENS = 20 * STATE_IO_CLOSED_KEPT, KEPT = STATE_IO_CLOSED_KEPT + 1 };
    struct extents file;

    for (int i = 0; i < OPENS; i++) {
        open_file(&file, "/step");
        add_irregular(&file, 2);
        extents_close(&file);
    }
    ck_assert_uint_eq(STATE_COUNT(&io, files), KEPT);
    ck_assert_uint_eq(STATE_COUNT(&io, extents), 2 * KEPT);
    ck_assert_uint_eq(io.io.files_dropped, OPENS - KEPT);
    for (size_t i = 0; i < 2 * KEPT; i++)
        ck_assert_uint_gt(io.extents[i].serial, OPENS - KEPT);
}

START_TEST(open_files_are_never_forgotten)
{
    static struct extents files[STATE_IO_FILES + 1];

    for (int i = 0; i < UNIT_COUNT(files); i++) {
        open_file(&files[i], "/many");
        add(&files[i], 0, 1, 0);
        ck_assert_uint_eq(count_extents(&files[i]), i < STATE_IO_FILES);
    }
    ck_assert_uint_eq(io.io.files_dropped, 1);
    ck_assert_uint_eq(io.files[0].serial, files[0].serial);
}

START_TEST(a_wiped_state_does_no_harm_and_a_long_path_keeps_its_end)
{
    char path[1000];
    struct extents extents;

    memset(path, 'x', sizeof path);
    memcpy(path + sizeof path - sizeof "/end", "/end", sizeof "/end");
    open_file(&extents, path);
    ck_assert_mem_eq(io.files[0].path, "...x", 4);
    ck_assert_str_eq(strchr(io.files[0].path, '/'), "/end");
    add(&extents, 0, 1, 0);
    memset(&io, 0, sizeof io);
    add(&extents, 10, 1, 0);
    ck_assert(!check_extent(&io.extents[0]));
}

static void *use_files(void *kept)
{
    for (int i = 0; i < 200; i++) {
        struct extents extents;
        open_file(&extents, "/threads");
        add_irregular(&extents, 20);
        *(size_t *)kept += count_extents(&extents);
        extents_close(&extents);
    }
    return NULL;
}

START_TEST(threads_share_the_tables)
{
    pthread_t threads[4];
    size_t kept[4] = { 0 };

    for (int i = 0; i < UNIT_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, use_files, &kept[i]);
    for (int i = 0; i < UNIT_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_uint_eq(kept[i], 200 * 20);
    }
}

START_TEST(impossible_records_are_refused)
{
    io.files[0] = (struct state_io_file){ .serial = 1, .written = -5 };
    io.extents[0] = (struct state_io_extent){ .serial = 1, .length = 1, .repeat = 1 };
    io.extents[1] =
        (struct state_io_extent){ .serial = 1, .length = 1, .stride = INT64_MAX, .repeat = 2 };
    ck_assert(!check_file(&io.files[0]));
    ck_assert(check_extent(&io.extents[0]) && !check_extent(&io.extents[1]));
}

START_TEST(a_layout_agrees_with_walking_the_view)
{
    enum { BLOCKS = 20, COPIES = 3, UNIT = 4, SKIPPED = 7, BYTES = BLOCKS * COPIES * UNIT * 2 };
    struct io_view view = { .displacement = 100, .unit = UNIT };
    struct piece *parts = layout_new_parts(&view.layout, BLOCKS);
    int64_t of_byte[BYTES], offsets[BLOCKS], next = 0, run;
    uint64_t seed = (uint64_t)_i;

    for (int i = 0; i < BLOCKS; i++, next += UNIT) {
        next += random_below(&seed, 3) == 0 ? 1 + i : 0;
        offsets[i] = next;
        parts[i] = piece_of_bytes(next, UNIT);
    }
    struct piece row = layout_join(&view.layout, parts, BLOCKS);
    view.layout.element =
        layout_single(&view.layout, layout_repeat(&view.layout, row, COPIES, 999));
    view.layout.extent = INT64_C(1) << 33;
    for (int at = 0; at < BYTES; at++)
        of_byte[at] = 100 + at / (BYTES / 2) * view.layout.extent +
                      at / (UNIT * BLOCKS) % COPIES * 999 + offsets[at / UNIT % BLOCKS] + at % UNIT;
    struct placement placed =
        view_place(&view, &(struct io_access){ .position = SKIPPED, .bytes = BYTES - SKIPPED });
    ck_assert_int_eq(placed.first, of_byte[SKIPPED]);
    ck_assert_int_eq(placed.end, of_byte[BYTES - 1] + 1);
    for (int at = SKIPPED; at < BYTES; at++) {
        ck_assert_int_eq(view_locate(&placed, at - SKIPPED, &run), of_byte[at]);
        ck_assert_int_eq(of_byte[at + run - 1], of_byte[at] + run - 1);
        ck_assert_int_eq(view_bytes_before(&placed, of_byte[at]), at - SKIPPED);
    }
    layout_free(&view.layout);
}

START_TEST(an_absurd_offset_cannot_be_placed)
{
    const struct io_view view = { { .element = piece_of_bytes(0, 8), .extent = INT64_C(1) << 40 },
                                  0,
                                  8 };
    const struct io_access access = { .position = INT64_C(1) << 40, .bytes = 8 };

    ck_assert_int_eq(view_place(&view, &access).first, -1);
}

START_TEST(copies_of_a_filetype_that_interleave_are_placed_only_one_at_a_time)
{
    struct io_view view = { .layout.extent = 4, .unit = 4 };
    struct layout *layout = &view.layout;

    layout->element = layout_single(layout, layout_repeat(layout, piece_of_bytes(0, 4), 2, 100));
    ck_assert_int_eq(view_place(&view, &(struct io_access){ .position = 8, .bytes = 8 }).end, 108);
    ck_assert_int_eq(view_place(&view, &(struct io_access){ .bytes = 16 }).first, -1);
    layout_free(layout);
}

START_TEST(a_layout_takes_bounded_memory)
{
    struct layout layout = { .element = piece_of_bytes(0, 1) };

    ck_assert_ptr_null(layout_new_parts(&layout, LAYOUT_BYTES_MAX));
    ck_assert(!layout_is_known(&layout));
}

START_TEST(memory_is_copied_without_a_load)
{
    enum { BYTES = 1 << 16 };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct layout every_other = { .element = piece_of_bytes(0, 1), .extent = 2 };
    const struct io_source source = { memory, &every_other };
    char copied[200];

    memory[2 * 209] = 'x';
    ck_assert(source_copy(&source, 10, sizeof copied, copied));
    ck_assert_int_eq(copied[199], 'x');
    uint32_t checksum = source_checksum(&source, BYTES / 2);
    memory[BYTES - 1] = 'y';
    ck_assert_uint_eq(source_checksum(&source, BYTES / 2), checksum);
    memory[BYTES - 2] = 'y';
    ck_assert_uint_ne(source_checksum(&source, BYTES / 2), checksum);
    mprotect(memory, BYTES, PROT_NONE);
    ck_assert(!source_copy(&source, 0, sizeof copied, copied));
    ck_assert_uint_eq(source_checksum(&source, BYTES / 2), 0);
    munmap(memory, BYTES);
}

START_TEST(a_fault_survives_the_log)
{
    struct io_fault fault = io_fault_of(IO_CHECK_READ_BACK, IO_WRITE), read;
    char text[EVENT_LINE_MAX];
    struct event_reader reader;
    struct event_line line;
    struct event event;

    fault.path = "/a \"b\"\nc";
    fault.call = "MPI_File_write";
    fault.first = INT64_C(1) << 40;
    fault.end = fault.first + 1;
    fault.mark.world = 9;
    fault.unsettled = true;
    io_fault_write(&fault, &event);
    event_reader_init(&reader, text, event_format(&event, (struct event_time){ 0, 0 }, text));
    ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
    ck_assert(io_fault_read(line.fields, line.field_count, &read));
    ck_assert_str_eq(read.path, fault.path);
    ck_assert(read.check == fault.check && read.operation == IO_WRITE && read.unsettled);
    ck_assert(read.end == fault.end && read.done == -1 && read.times == 1 && read.mark.world == 9);
}

START_TEST(errno_says_more_about_the_cause_than_free_space)
{
    struct io_fault fault = io_fault_of(IO_CHECK_COUNT, IO_WRITE);

    ck_assert_int_eq(io_fault_cause(&fault), IO_CAUSE_UNKNOWN);
    fault.free_bytes = 0;
    fault.size_limit = fault.end = 100;
    ck_assert_int_eq(io_fault_cause(&fault), IO_CAUSE_FULL);
    fault.end++;
    ck_assert_int_eq(io_fault_cause(&fault), IO_CAUSE_LIMIT);
    fault.error_number = EDQUOT;
    ck_assert_int_eq(io_fault_cause(&fault), IO_CAUSE_QUOTA);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, regular_writes_take_one_entry);
    tcase_add_loop_test(tests, extents_say_what_was_written_and_when, 0, 20);
    tcase_add_test(tests, a_new_file_takes_the_room_of_closed_ones_but_not_without_end);
    tcase_add_test(tests, a_long_run_of_small_files_keeps_the_latest_in_little_room);
    tcase_add_test(tests, open_files_are_never_forgotten);
    tcase_add_test(tests, a_wiped_state_does_no_harm_and_a_long_path_keeps_its_end);
    tcase_add_test(tests, threads_share_the_tables);
    tcase_add_test(tests, impossible_records_are_refused);
    tcase_add_loop_test(tests, a_layout_agrees_with_walking_the_view, 0, 10);
    tcase_add_test(tests, copies_of_a_filetype_that_interleave_are_placed_only_one_at_a_time);
    tcase_add_test(tests, a_layout_takes_bounded_memory);
    tcase_add_test(tests, memory_is_copied_without_a_load);
    tcase_add_test(tests, an_absurd_offset_cannot_be_placed);
    tcase_add_test(tests, a_fault_survives_the_log);
    tcase_add_test(tests, errno_says_more_about_the_cause_than_free_space);
}
