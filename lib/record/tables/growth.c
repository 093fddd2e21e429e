#include "record/tables/growth.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "system/keep_errno.h"

/* Older C libraries do not name the advice, and kernels before 5.14 refuse it. */
enum { POPULATE_WRITE = 23, STEP_BYTES = 64 * 1024 };

/* The bytes of each table that are known to have room, beyond what was reserved at the start. */
static size_t rooms[STATE_SECTIONS];

/* On a full disk this fails where a store would raise SIGBUS. */
static bool populate(char *start, size_t bytes)
{
    KEEP_ERRNO;
    size_t before = (uintptr_t)start % getauxval(AT_PAGESZ);
    bool has_room = madvise(start - before, bytes + before, POPULATE_WRITE) == 0 || errno != EFAULT;

    return has_room;
}

bool table_make_room(struct state *state, enum state_section_index section, uint32_t count)
{
    const struct state_layout *layout = &STATE_LAYOUT[section];
    size_t entry = layout->empty.entry_bytes;
    size_t room = layout->reserved * entry + rooms[section];

    if (count > layout->most) {
        __atomic_fetch_or(&state->summary.full_tables, UINT64_C(1) << layout->empty.id,
                          __ATOMIC_RELAXED);
        return false;
    }
    if (count * entry > room) {
        size_t wanted = count * entry + STEP_BYTES;
        size_t more = (wanted < layout->most * entry ? wanted : layout->most * entry) - room;

        if (!populate((char *)state + layout->empty.offset + room, more))
            return false;
        rooms[section] += more;
    }
    return true;
}

bool table_grow(struct state *state, enum state_section_index section, uint32_t count)
{
    if (!table_make_room(state, section, count))
        return false;
    if (count > state->directory[section].count)
        __atomic_store_n(&state->directory[section].count, count, __ATOMIC_RELEASE);
    return true;
}
