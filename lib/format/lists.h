/* Reads the copies of the arrays that Waits and Tests were given, from a record that may be
 * changing or damaged. */
#ifndef MPIWHY_FORMAT_LISTS_H
#define MPIWHY_FORMAT_LISTS_H

#include <string.h>

#include "format/state.h"

/* The list with that set. If there is none, or it does not fit in the table, it is empty. */
static inline struct state_list state_find_list(const struct state *state, uint32_t set)
{
    for (uint32_t i = 0; i < state_count(state, SECTION_lists); i++) {
        struct state_list list = state->lists[i];
        uint64_t end = list.first * sizeof(uint64_t) + (uint64_t)list.count * list.handle_bytes;

        if (list.set == set && (list.handle_bytes == 4 || list.handle_bytes == 8) &&
            end <= state_count(state, SECTION_handles) * sizeof(uint64_t))
            return list;
    }
    return (struct state_list){ 0 };
}

static inline uint64_t state_list_handle(const struct state *state, struct state_list list,
                                         uint32_t index)
{
    int32_t narrow;

    if (list.handle_bytes == sizeof(uint64_t))
        return state->handles[list.first + index];
    memcpy(&narrow, (const char *)&state->handles[list.first] + index * sizeof narrow,
           sizeof narrow);
    return (uint64_t)(int64_t)narrow;
}

#endif
