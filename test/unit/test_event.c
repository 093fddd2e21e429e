#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "format/event.h"
#include "unit.h"

#define TIMES "2024-02-29T23:59:58.007Z 61.004 "

static const struct event_time TIME = { .wall_ms = 1709251198007, .elapsed_ms = 61004 };

static char buffer[2 * EVENT_LINE_MAX];
static struct event event;
static struct event_reader reader;
static struct event_line line;

static const char *format(struct event_time time)
{
    size_t length = event_format(&event, time, buffer);
    ck_assert_uint_le(length, EVENT_LINE_MAX);
    buffer[length] = '\0';
    return buffer;
}

static enum event_status read_first(const char *text)
{
    memmove(buffer, text, strlen(text) + 1);
    event_reader_init(&reader, buffer, strlen(buffer));
    return event_read(&reader, &line);
}

static void read_back(struct event_time time)
{
    ck_assert_int_eq(read_first(format(time)), EVENT_OK);
    ck_assert_ptr_eq(reader.next, reader.end);
}

START_TEST(line_is_as_documented)
{
    event_begin(&event, EVENT_io_fault);
    event_add_text(&event, FIELD_file, "my \"run\"\\\n\x1b\xc3\xa9");
    event_add_text(&event, FIELD_path, "/a/b.c");
    event_add_text(&event, FIELD_name, "");
    event_add_text(&event, FIELD_call, NULL);
    event_add_text_n(&event, FIELD_phase, "abcdef", 3);
    event_add_int(&event, FIELD_asked, -42);
    event_add_hex(&event, FIELD_site, 0xbeef);
    event_add_addresses(&event, FIELD_stack, (const uint64_t[]){ 1, 0xab }, 2);
    event_add_addresses(&event, FIELD_mark, NULL, 0);
    ck_assert_str_eq(format(TIME),
                     TIMES "io-fault file=\"my \\\"run\\\"\\\\\\x0a\\x1b\\xc3\\xa9\" path=/a/b.c "
                           "name=\"\" phase=abc asked=-42 site=0xbeef stack=0x1,0xab\n");
    ck_assert_int_eq(event_kind_named("stalled", 5), EVENT_stall);
    ck_assert_int_eq(event_kind_named("stalled", 7), EVENT_UNKNOWN);
    ck_assert_int_eq(event_kind_named("stall", 4), EVENT_UNKNOWN);
}
END_TEST

START_TEST(dates_agree_with_the_c_library)
{
    event_begin(&event, EVENT_exit);
    for (time_t seconds = 0; seconds < 14000000000; seconds += 86400 * 97 + 3671) {
        char expected[32];
        strftime(expected, sizeof expected, "%FT%T.000Z", gmtime(&seconds));
        struct event_time time = { .wall_ms = seconds * 1000, .elapsed_ms = seconds };
        ck_assert_mem_eq(format(time), expected, strlen(expected));
        read_back(time);
        ck_assert_mem_eq(&line.time, &time, sizeof time);
    }
}
END_TEST

START_TEST(any_text_comes_back_from_one_printable_line)
{
    unsigned seed = (unsigned)_i;
    char text[300] = "";
    for (int i = rand_r(&seed) % (int)sizeof text; i-- > 0;)
        text[i] = rand_r(&seed) % 2 ? (char)(1 + rand_r(&seed) % 255) : "\"\\ =\nx0"[i % 7];
    event_begin(&event, EVENT_exit);
    event_add_text(&event, FIELD_text, text);
    event_add_int(&event, FIELD_code, 7);
    const char *written = format(TIME);
    size_t printable = 0;
    while (written[printable] >= ' ' && written[printable] <= '~')
        printable++;
    ck_assert_str_eq(written + printable, "\n");
    read_back(TIME);
    ck_assert_uint_eq(line.field_count, 2);
    ck_assert_str_eq(event_get_text(&line, FIELD_text), text);
}
END_TEST

START_TEST(extreme_numbers_come_back)
{
    event_begin(&event, EVENT_exit);
    event_add_int(&event, FIELD_first, INT64_MIN);
    event_add_int(&event, FIELD_end, INT64_MAX);
    event_add_hex(&event, FIELD_id, UINT64_MAX);
    read_back((struct event_time){ INT64_MAX, INT64_MIN });
    ck_assert_int_eq(event_get_int(&line, FIELD_first, 0), INT64_MIN);
    ck_assert_int_eq(event_get_int(&line, FIELD_end, 0), INT64_MAX);
    ck_assert_uint_eq(event_get_hex(&line, FIELD_id, 0), UINT64_MAX);
}
END_TEST

START_TEST(long_text_is_shortened_and_marked)
{
    static char text[2 * EVENT_LINE_MAX];
    memset(text, "a\"\n"[_i], sizeof text - 1);
    event_begin(&event, EVENT_exit);
    event_add_text(&event, FIELD_text, text);
    event_add_int(&event, FIELD_code, 1);
    read_back(TIME);
    const char *kept = event_get_text(&line, FIELD_text);
    ck_assert_uint_gt(strlen(kept), 900);
    ck_assert_mem_eq(kept, text, strlen(kept));
    ck_assert_ptr_null(event_get_text(&line, FIELD_code));
    ck_assert_int_eq(event_get_int(&line, FIELD_cut, 0), 1);
}
END_TEST

START_TEST(long_stack_keeps_whole_inner_frames)
{
    uint64_t stack[1000];
    uint64_t kept[1000];
    for (int i = 0; i < UNIT_COUNT(stack); i++)
        stack[i] = 0x7f0000000000 + (uint64_t)i;
    event_begin(&event, EVENT_exit);
    event_add_addresses(&event, FIELD_stack, stack, UNIT_COUNT(stack));
    read_back(TIME);
    size_t count = event_get_addresses(&line, FIELD_stack, kept, UNIT_COUNT(kept));
    ck_assert_uint_gt(count, 250);
    ck_assert_mem_eq(kept, stack, count * sizeof *kept);
    ck_assert_uint_eq(event_get_addresses(&line, FIELD_stack, kept, 3), 3);
    ck_assert_int_eq(event_get_int(&line, FIELD_cut, 0), 1);
}
END_TEST

START_TEST(too_many_fields_still_make_a_line)
{
    event_begin(&event, EVENT_exit);
    for (int i = 0; i < 2 * EVENT_FIELDS_MAX; i++)
        event_add_int(&event, FIELD_count, i);
    read_back(TIME);
    ck_assert_int_eq(event_get_int(&line, FIELD_cut, 0), 1);
}
END_TEST

START_TEST(log_that_was_mailed_is_read)
{
    ck_assert_int_eq(read_first("\xef\xbb\xbf" TIMES "a count=1\r\n\r\n" TIMES
                                "b  text=\"x y\" \r\r\n"
                                "junk\n" TIMES "c\n" TIMES "d count=12"),
                     EVENT_OK);
    ck_assert_int_eq(event_get_int(&line, FIELD_count, 0), 1);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
    ck_assert_str_eq(event_get_text(&line, FIELD_text), "x y");
    ck_assert_int_eq(event_read(&reader, &line), EVENT_MALFORMED);
    ck_assert_uint_eq(reader.line_number, 4);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
    ck_assert_str_eq(line.name, "c");
    ck_assert_int_eq(line.kind, EVENT_UNKNOWN);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_CUT);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_END);
}
END_TEST

static const char *const MALFORMED[] = {
    TIMES "\n",
    TIMES "x key\n",
    TIMES "x =1\n",
    TIMES "x\x1b a=1\n",
    TIMES "x a=\"open\n",
    TIMES "x a=\"b\"c\n",
    TIMES "x a=\"\\\n",
    TIMES "x a=\"\\n\"\n",
    TIMES "x a=\"\\x0\"\n",
    TIMES "x a=\"\\x00\"\n",
    "2024-13-01T00:00:00.000Z 0.000 x\n",
    "2024-01-01T00:00:00.000Z 99999999999999999999.000 x\n",
    "2024-01-01T00:00:00.000Z\n",
};

START_TEST(malformed_line_is_refused)
{
    ck_assert_int_eq(read_first(MALFORMED[_i]), EVENT_MALFORMED);
}
END_TEST

START_TEST(line_with_a_nul_is_refused)
{
    char text[] = TIMES "x count=1\0002\n";
    event_reader_init(&reader, text, sizeof text - 1);
    ck_assert_int_eq(event_read(&reader, &line), EVENT_MALFORMED);
}
END_TEST

static const char *const NOT_NUMBERS[] = {
    "\"\"", "-", "1x", "9223372036854775808", "0x", "0x1,", "0x1g", "0x10000000000000000",
};

START_TEST(value_of_another_type_gives_the_fallback)
{
    char text[128];
    uint64_t addresses[4];
    snprintf(text, sizeof text, TIMES "x size=%s\n", NOT_NUMBERS[_i]);
    ck_assert_int_eq(read_first(text), EVENT_OK);
    ck_assert_int_eq(event_get_int(&line, FIELD_size, -7), -7);
    ck_assert_uint_eq(event_get_hex(&line, FIELD_size, 7), 7);
    ck_assert_uint_eq(event_get_addresses(&line, FIELD_size, addresses, 4), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, line_is_as_documented);
    tcase_add_test(tests, dates_agree_with_the_c_library);
    tcase_add_loop_test(tests, any_text_comes_back_from_one_printable_line, 0, 20);
    tcase_add_test(tests, extreme_numbers_come_back);
    tcase_add_loop_test(tests, long_text_is_shortened_and_marked, 0, 3);
    tcase_add_test(tests, long_stack_keeps_whole_inner_frames);
    tcase_add_test(tests, too_many_fields_still_make_a_line);
    tcase_add_test(tests, log_that_was_mailed_is_read);
    tcase_add_loop_test(tests, malformed_line_is_refused, 0, UNIT_COUNT(MALFORMED));
    tcase_add_test(tests, line_with_a_nul_is_refused);
    tcase_add_loop_test(tests, value_of_another_type_gives_the_fallback, 0,
                        UNIT_COUNT(NOT_NUMBERS));
}
