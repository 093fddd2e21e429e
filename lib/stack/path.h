/* The call path that led to a call, as an index in the record's tree of paths.
 *
 * A path is unwound at first sight. It is known again by its return addresses, which must lie on
 * the stack where they lay then. Where one differs, its value leads on to the next path to try. */
#ifndef MPIWHY_STACK_PATH_H
#define MPIWHY_STACK_PATH_H

#include "stack/arch.h"
#include "stack/index.h"
#include "system/hints.h"

/* A path's checks end with one that always fails: of `path_end`, against these and the path. */
enum { PATH_ENDS = 1 << 16, PATH_HAS_SCRIPT = 1 << 17 };

struct path_check {
    const uint64_t *slot;
    uint64_t expected;
};

extern HIDDEN const uint64_t path_end;
extern HIDDEN struct index path_first_checks; /* by what was found on the stack so far */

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

/* How far a search has come: the slots up to `passed` have been checked on the way to `key`. */
struct path_search {
    uint64_t key;
    const uint64_t *passed;
};

/* Returns the last of the path's checks, or NULL if the path is new. */
static inline const struct path_check *path_search(const void *cfa, struct path_search *search)
{
    search->passed = arch_return_slot(cfa);
    search->key = memo_mix((uintptr_t)cfa, path_read_slot(search->passed));
    for (const uint64_t *found; (found = index_find(&path_first_checks, search->key));) {
        const struct path_check *first = (const struct path_check *)(uintptr_t)*found;
        const struct path_check *failed = path_first_to_fail(first);

        if (!RARELY(failed->slot != &path_end))
            return failed;
        if (failed != first)
            search->passed = failed[-1].slot;
        search->key = memo_mix((uintptr_t)failed, path_read_slot(failed->slot));
    }
    return NULL;
}

/* `cfa` is __builtin_dwarf_cfa() of the function that the program called, which is still running.
 * Returns 0 if the path cannot be had. Only a path's first call makes system calls or writes to the
 * log. The thread must be editing the record (record/tables/recorder.h). Keeps errno. */
uint16_t path_of_caller(const void *cfa);

/* The same with no call. False for a path that is new, or has a script's frames. */
static inline bool path_of_known_caller(const void *cfa, uint16_t *path)
{
    struct path_search search;
    const struct path_check *end = path_search(cfa, &search);

    if (RARELY(!end || (end->expected & PATH_HAS_SCRIPT)))
        return false;
    *path = (uint16_t)end->expected;
    return true;
}

#endif
