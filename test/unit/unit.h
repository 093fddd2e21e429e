/* What every unit test program shares. Programs run from the project's root, each test in a
 * process of its own, with a time limit. */
#ifndef MPIWHY_TEST_UNIT_H
#define MPIWHY_TEST_UNIT_H

#include <check.h>

#define UNIT_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Each test_NAME.c defines this, and adds its tests with tcase_add_test() and its kin. */
void unit_add_tests(TCase *tests);

/* Ends a test that cannot run here. It is counted as skipped, and the reason is printed. */
#define UNIT_SKIP_IF(condition, reason)                                                            \
    do {                                                                                           \
        if (condition) {                                                                           \
            unit_note_skip(reason);                                                                \
            return;                                                                                \
        }                                                                                          \
    } while (0)
void unit_note_skip(const char *reason);

/* Makes an empty directory that is removed when the program ends. The next call overwrites the
 * returned path. */
const char *unit_make_directory(void);

#endif
