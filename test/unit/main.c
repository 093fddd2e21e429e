#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "unit.h"

enum { TEST_SECONDS = 60, OPEN_DIRECTORIES = 16 };

static char scratch[PATH_MAX / 2];
static int *skipped; /* shared with the tests' processes */

void unit_note_skip(const char *reason)
{
    printf("SKIPPED %s: %s\n", tcase_name(), reason);
    ++*skipped;
}

const char *unit_make_directory(void)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/XXXXXX", scratch);
    ck_assert_ptr_nonnull(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

/* CI adds up this file's counts (passed, failed, skipped), and repeats its failures at the end. */
static void append_to_tally(SRunner *runner)
{
    const char *path = getenv("TEST_TALLY");
    FILE *tally = path ? fopen(path, "a") : NULL;
    if (!tally)
        return;
    int failed = srunner_ntests_failed(runner);
    fprintf(tally, "%d %d %d\n", srunner_ntests_run(runner) - failed - *skipped, failed, *skipped);

    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < failed; i++) {
        const char *message = tr_msg(failures[i]);
        fprintf(tally, "FAILED: %s at %s:%d: %.*s\n", program_invocation_name,
                tr_lfile(failures[i]), tr_lno(failures[i]), (int)strcspn(message, "\n"), message);
    }
    free(failures);
    fclose(tally);
}

int main(void)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/mpiwhy-unit-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch)) {
        perror(scratch);
        return EXIT_FAILURE;
    }

    skipped =
        mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skipped == MAP_FAILED) {
        perror("mmap");
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create(program_invocation_name);
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, TEST_SECONDS);
    unit_add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool has_passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    append_to_tally(runner);
    srunner_free(runner);

    nftw(scratch, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
