#include "stack/path.h"

#include <errno.h>

#include "record/tables/growth.h"
#include "record/tables/recorder.h"
#include "stack/frames.h"
#include "stack/index.h"
#include "stack/interpreter.h"
#include "stack/objects.h"
#include "stack/walk.h"

/* More than a stack holds, since an interpreter's own frames are left out of that. */
enum { SLOTS_MAX = 4 * STACK_MAX_FRAMES, CHECKS_MAX = 1 << 17 };

/* A path's checks end with one that always fails: of `nothing`, against these and the path. */
enum { ENDS = 1 << 16, HAS_SCRIPT = 1 << 17 };

struct check {
    const uint64_t *slot;
    uint64_t expected;
};

static const uint64_t nothing;
static struct check checks[CHECKS_MAX];
static size_t check_count;

static struct index first_checks; /* by what was found on the stack so far */
static struct index script_paths; /* by those checks and the interpreter's frames */
static struct index nodes;        /* by parent and address */

/* ASan has no say in other functions' frames. */
__attribute__((no_sanitize("address"))) static inline uint64_t read_slot(const uint64_t *slot)
{
    return *slot;
}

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
static __attribute__((noinline)) uint16_t script_path(const void *cfa, const struct check *end)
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
            checks[check_count++] = (struct check){ slots[i], read_slot(slots[i]) };
    checks[check_count++] = (struct check){ &nothing, ENDS | (has_script ? HAS_SCRIPT : path) };
    index_add(&first_checks, key, (uintptr_t)&checks[first]);
    return has_script ? script_path(cfa, &checks[check_count - 1]) : path;
}

/* A slot is read only if those below it were as expected, and so it is in a living frame. */
static inline const struct check *first_to_fail(const struct check *check)
{
#pragma GCC unroll 4
    while (read_slot(check->slot) == check->expected)
        check++;
    return check;
}

uint16_t path_of_caller(const void *cfa)
{
    const uint64_t *passed = arch_return_slot(cfa);
    uint64_t key = memo_mix((uintptr_t)cfa, read_slot(passed));

    for (const uint64_t *first; (first = index_find(&first_checks, key));) {
        const struct check *failed = first_to_fail((const struct check *)(uintptr_t)*first);

        if (!RARELY(failed->slot != &nothing))
            return RARELY(failed->expected & HAS_SCRIPT) ? script_path(cfa, failed)
                                                         : (uint16_t)failed->expected;
        if (failed != (const struct check *)(uintptr_t)*first)
            passed = failed[-1].slot;
        key = memo_mix((uintptr_t)failed, read_slot(failed->slot));
    }
    return learn_path(cfa, key, passed);
}
