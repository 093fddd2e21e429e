#include "stack/path.h"

#include <errno.h>

#include "record/tables/growth.h"
#include "record/tables/recorder.h"
#include "stack/arch.h"
#include "stack/frames.h"
#include "stack/index.h"
#include "stack/interpreter.h"
#include "stack/objects.h"
#include "stack/walk.h"

/* More than a stack holds, since an interpreter's own frames are left out of that. */
enum { SLOTS_MAX = 4 * STACK_MAX_FRAMES, CHECKS_MAX = 1 << 17 };

/* What the last of a path's checks expects: these and the path. */
enum { ENDS = 1 << 16, HAS_SCRIPT = 1 << 17 };

const uint64_t path_end;
struct path_guess path_guesses[PATH_GUESSES];
static struct path_check checks[CHECKS_MAX];
static size_t check_count;

static struct index first_checks; /* by what was found on the stack so far */
static struct index script_paths; /* by those checks and the interpreter's frames */
static struct index nodes;        /* by parent and address */

static uint16_t find_node(uint16_t parent, uint64_t address)
{
    uint64_t key = memo_mix(memo_mix(0, address), parent);
    const uint64_t *known = index_find(&nodes, key);
    uint32_t node = nodes.count + 1U;

    if (known)
        return (uint16_t)*known;
    if (!table_grow(recorder.state, SECTION_paths, node + 1))
        return 0;
    recorder.state->paths[node] = (struct state_path){ .address = address, .parent = parent };
    index_add(&nodes, key, node);
    objects_note(address);
    return (uint16_t)node;
}

static uint16_t find_path(const uint64_t *const *slots, size_t count, uint64_t script_frame)
{
    uint64_t frames[STACK_MAX_FRAMES];
    struct frames stack =
        frames_begin(script_frame, interpreter_take_own_lines, frames, STACK_MAX_FRAMES);
    uint16_t path = 0;

    for (size_t i = 0; i < count && stack.count < stack.max; i++)
        frames_add(&stack, arch_site_at((uintptr_t)slots[i]));
    for (size_t i = count ? frames_end(&stack) : 0; i-- > 0;)
        if (!frames[i] || !(path = find_node(path, frames[i])))
            return 0;
    return path;
}

static __attribute__((noinline)) uint16_t learn_script_path(const void *cfa, uint64_t key)
{
    int saved_errno = errno;
    const uint64_t *slots[SLOTS_MAX];
    size_t count = walk_stack(cfa, slots, SLOTS_MAX);
    uint16_t path = find_path(slots, count, interpreter_own_frame());

    if (index_is_full(&script_paths))
        index_clear(&script_paths);
    index_add(&script_paths, key, path);
    errno = saved_errno;
    return path;
}

/* Many lines of a script share one native stack. */
static __attribute__((noinline)) uint16_t script_path(const void *cfa, const struct path_check *end)
{
    uint64_t key = interpreter_mix_own_frames((uintptr_t)end);
    const uint64_t *known = index_find(&script_paths, key);

    return known ? (uint16_t)*known : learn_script_path(cfa, key);
}

/* The slots up to `passed` have been checked on the way to `key`. */
static __attribute__((noinline)) uint16_t learn_path(const void *cfa, uint64_t key,
                                                     const uint64_t *passed)
{
    int saved_errno = errno;
    const uint64_t *slots[SLOTS_MAX];
    size_t count = walk_stack(cfa, slots, SLOTS_MAX);
    bool has_script = interpreter_own_frame() != 0;
    uint16_t path = has_script ? 0 : find_path(slots, count, 0);

    errno = saved_errno;
    /* Recursion and arrays on the stack can bring ever new places for the same addresses. */
    if (check_count + count >= CHECKS_MAX || index_is_full(&first_checks)) {
        index_clear(&first_checks);
        index_clear(&script_paths);
        check_count = 0;
        return path_of_caller(cfa);
    }

    size_t first = check_count;

    for (size_t i = 0; i < count; i++)
        if (slots[i] > passed)
            checks[check_count++] = (struct path_check){ slots[i], path_read_slot(slots[i]) };
    checks[check_count++] =
        (struct path_check){ &path_end, ENDS | (has_script ? HAS_SCRIPT : path) };
    index_add(&first_checks, key, (uintptr_t)&checks[first]);
    return has_script ? script_path(cfa, &checks[check_count - 1]) : path;
}

uint16_t path_of_caller(const void *cfa)
{
    const uint64_t *passed = arch_return_slot(cfa);
    uint64_t key = memo_mix((uintptr_t)cfa, path_read_slot(passed));

    for (const uint64_t *found; (found = index_find(&first_checks, key));) {
        const struct path_check *first = (const struct path_check *)(uintptr_t)*found;
        const struct path_check *failed = path_first_to_fail(first);

        if (!RARELY(failed->slot != &path_end))
            return RARELY(failed->expected & HAS_SCRIPT) ? script_path(cfa, failed)
                                                         : (uint16_t)failed->expected;
        if (failed != first)
            passed = failed[-1].slot;
        key = memo_mix((uintptr_t)failed, path_read_slot(failed->slot));
    }
    return learn_path(cfa, key, passed);
}

/* Goes the way of path_of_caller again, and notes each slot that decides it. */
static __attribute__((noinline)) void make_guess(const void *cfa, struct path_guess *guess)
{
    struct path_check *next = guess->checks, *last = next + PATH_GUESS_CHECKS - 1;
    const uint64_t *slot = arch_return_slot(cfa), *found;
    uint64_t from = (uintptr_t)cfa;

    guess->cfa = NULL;
    keep_order();
    while (next < last &&
           (found = index_find(&first_checks, memo_mix(from, path_read_slot(slot))))) {
        const struct path_check *check = (const struct path_check *)(uintptr_t)*found;
        const struct path_check *failed = path_first_to_fail(check);

        if (next == guess->checks || check->slot != slot)
            *next++ = (struct path_check){ slot, path_read_slot(slot) };
        if (failed - check > last - next)
            return;
        while (check < failed)
            *next++ = *check++;
        if (failed->slot == &path_end) {
            *next = *failed;
            guess->path = (uint16_t)failed->expected;
            keep_order();
            guess->cfa = failed->expected & HAS_SCRIPT ? NULL : cfa;
            return;
        }
        from = (uintptr_t)failed;
        slot = failed->slot;
    }
}

FLAT uint16_t path_after_wrong_guess(const void *cfa, struct path_guess *guess)
{
    uint16_t path = path_of_caller(cfa);

    if (guess->latest != path) {
        guess->latest = path;
        guess->repeats = 0;
    } else if (++guess->repeats == PATH_GUESS_REPEATS) {
        make_guess(cfa, guess);
        /* A path that is too long, or a script's, is not tried again at once. */
        if (guess->cfa)
            guess->repeats = 0;
    }
    return path;
}
