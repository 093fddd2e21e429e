/* The day that names a job's directory. */
#include "unit.h"

#include "base/alloc.h"
#include "base/log_directory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static void set_time_of_day(int hour, int minute)
{
    long ahead = (hour * 60 + minute - time(NULL) / 60 % 1440 + 1440) % 1440;
    char *zone = xasprintf("UTC-%ld:%ld", ahead / 60, ahead % 60);
    setenv("TZ", zone, 1);
    tzset();
    free(zone);
}

/* Makes the folder of the job "7" for the day before, and returns that day's directory. */
static char *start_yesterday(const char *root)
{
    char date[32];
    strftime(date, sizeof date, "%F", localtime(&(time_t){ time(NULL) - 86400 }));
    char *directory = xasprintf("%s/%s", root, date), *folder = xasprintf("%s/7.abc", directory);
    ck_assert_int_eq(mkdir(directory, 0700) + mkdir(folder, 0700), 0);
    free(folder);
    return directory;
}

static const struct {
    int hour;
    const char *folder;
    bool joins;
} HOSTS[] = { { 0, "7.abc", true }, { 0, "7.def", false }, { 12, "7.abc", false } };

START_TEST(a_host_that_starts_after_midnight_joins_its_own_job)
{
    const char *root = unit_make_directory();
    char *pattern = xasprintf("%s/{date}", root), path[PATH_MAX];
    set_time_of_day(HOSTS[_i].hour, 10);
    char *yesterday = start_yesterday(root);
    ck_assert_int_eq(
        log_directory_make(pattern, "7", HOSTS[_i].folder, &(struct sharing){ 0 }, path), 0);
    ck_assert_int_eq(strcmp(path, yesterday) == 0, HOSTS[_i].joins);
    free(yesterday);
    free(pattern);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_host_that_starts_after_midnight_joins_its_own_job, 0,
                        UNIT_COUNT(HOSTS));
}
