/* The call path that led to a call, as an index in the record's tree of paths.
 *
 * A path is unwound at first sight. It is known again by its return addresses, which must lie on
 * the stack where they lay then. Where one differs, its value leads on to the next path to try. */
#ifndef MPIWHY_STACK_PATH_H
#define MPIWHY_STACK_PATH_H

#include <stdint.h>

#include "system/hints.h"

enum { PATH_GUESSES = 64, PATH_GUESS_CHECKS = 31, PATH_GUESS_REPEATS = 8 };

struct path_check {
    const uint64_t *slot;
    uint64_t expected;
};

/* The path that last came to a site many times running, with all its checks in one list. */
struct path_guess {
    const void *cfa; /* NULL: there is none */
    uint16_t path;
    uint16_t latest;  /* the path of the latest call that it missed */
    uint32_t repeats; /* of that miss */
    struct path_check checks[PATH_GUESS_CHECKS];
};

extern HIDDEN struct path_guess path_guesses[PATH_GUESSES];
/* Every list of checks ends with one of this, which always fails. */
extern HIDDEN const uint64_t path_end;

/* `cfa` is __builtin_dwarf_cfa() of the function that the program called, which is still running.
 * Returns 0 if the path cannot be had. Only a path's first call makes system calls or writes to the
 * log. The thread must be editing the record (record/tables/recorder.h). Keeps errno. */
uint16_t path_of_caller(const void *cfa);

uint16_t path_after_wrong_guess(const void *cfa, struct path_guess *guess);

/* ASan has no say in other functions' frames. */
__attribute__((no_sanitize("address"))) static inline uint64_t path_read_slot(const uint64_t *slot)
{
    return *slot;
}

/* A slot is read only if those below it were as expected, and so it is in a living frame. */
static inline const struct path_check *path_first_to_fail(const struct path_check *check)
{
#pragma GCC unroll 4
    while (path_read_slot(check->slot) == check->expected)
        check++;
    return check;
}

/* As path_of_caller, and quicker in a loop. `site` is any number that tells sites apart. */
static inline uint16_t path_of_caller_at(const void *cfa, uint32_t site)
{
    struct path_guess *guess = &path_guesses[site % PATH_GUESSES];

    if (RARELY(guess->cfa != cfa || path_first_to_fail(guess->checks)->slot != &path_end))
        return path_after_wrong_guess(cfa, guess);
    return guess->path;
}

#endif
