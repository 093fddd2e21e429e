#include "files/missing.h"
#include "unit.h"

#include <string.h>

static struct missing missing;

/* Each letter stands for a run of different bytes; '?' for bytes that were not looked at. */
static struct missing_sample sample(char letter)
{
    return (struct missing_sample){ letter != '?', { letter } };
}

static void wrote(int64_t offset, int64_t asked, int64_t done, const char *letters)
{
    missing_note_write(&missing, &(struct missing_write){ .offset = offset,
                                                          .asked = asked,
                                                          .done = done,
                                                          .drops_rest = strchr(letters, '!'),
                                                          .appends = strchr(letters, '+'),
                                                          .start = sample(letters[0]),
                                                          .rest = sample(letters[1]) });
}

static void expect(int64_t total, int64_t first, int64_t end)
{
    int64_t found_first, found_end;

    ck_assert_int_eq(missing_total(&missing, &found_first, &found_end), total);
    ck_assert_int_eq(found_first, first);
    ck_assert_int_eq(found_end, end);
}

START_TEST(short_writes_that_are_finished_leave_nothing)
{
    wrote(0, 100, 40, "ab");
    expect(60, 40, 100);
    wrote(40, 60, 30, "bc");
    expect(30, 70, 100);
    wrote(70, 10, 10, "c?");
    wrote(80, 20, 20, "d?");
    expect(0, -1, -1);
}

START_TEST(the_same_data_is_lost_once_however_often_it_is_tried)
{
    wrote(10, 50, 0, "aa");
    wrote(10, 80, 0, "aa");
    wrote(10, 20, 0, "aa");
    expect(80, 10, 90);
}

START_TEST(other_data_in_its_place_makes_nothing_good)
{
    wrote(10, 50, 0, "aa");
    wrote(10, 500, 500, "b?");
    expect(50, 10, 60);
}

START_TEST(stdio_loses_each_buffer_though_they_are_alike)
{
    for (int i = 0; i < 3; i++)
        wrote(4096, 4096, 0, "aa!");
    expect(12288, 4096, 16384);
}

START_TEST(writing_again_from_before_the_loss_makes_it_good)
{
    wrote(100, 50, 0, "aa");
    wrote(0, 100, 100, "x?");
    expect(50, 100, 150);
    wrote(100, 50, 50, "y?");
    expect(0, -1, -1);
}

START_TEST(an_append_is_finished_wherever_it_lands)
{
    wrote(0, 100, 40, "ab+");
    wrote(7000, 60, 60, "b?+");
    expect(0, -1, -1);
}

START_TEST(more_ranges_than_are_kept_still_count)
{
    for (int64_t i = 0; i < 40; i++)
        wrote(i * 100, 10, 0, "??");
    expect(400, 0, 3910);
}

static void start_empty(void)
{
    missing = (struct missing){ 0 };
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_empty, NULL);
    tcase_add_test(tests, short_writes_that_are_finished_leave_nothing);
    tcase_add_test(tests, the_same_data_is_lost_once_however_often_it_is_tried);
    tcase_add_test(tests, other_data_in_its_place_makes_nothing_good);
    tcase_add_test(tests, stdio_loses_each_buffer_though_they_are_alike);
    tcase_add_test(tests, writing_again_from_before_the_loss_makes_it_good);
    tcase_add_test(tests, an_append_is_finished_wherever_it_lands);
    tcase_add_test(tests, more_ranges_than_are_kept_still_count);
}
