#include "record/tables/lists.h"

#include <stdlib.h>

#include "record/tables/growth.h"
#include "system/keep_errno.h"

enum { IGNORED_MAX = 16, CAPACITY_MIN = 16, CAPACITY_MAX = 1024 * 1024 };

/* The first list, which takes the first words. The record can turn to zeros, so it gets a copy. */
static uint32_t ignored_count;

static bool start_table(void)
{
    struct indexes *own = recorder.indexes;

    if (own->list_count)
        return true;
    if (!table_grow(recorder.state, SECTION_handles, IGNORED_MAX) ||
        !table_grow(recorder.state, SECTION_lists, 1))
        return false;
    recorder.state->lists[0].handle_bytes = sizeof(uint64_t);
    own->handle_words = IGNORED_MAX;
    own->list_count = 1;
    return true;
}

void lists_ignore(uint64_t handle)
{
    for (uint32_t i = 0; i < ignored_count; i++)
        if (recorder.state->handles[i] == handle)
            return;
    if (ignored_count < IGNORED_MAX && start_table()) {
        recorder.state->handles[ignored_count] = handle;
        keep_order();
        recorder.state->lists[0].count = ++ignored_count;
    }
}

/* The words that it had are not used again, but a list at least doubles. */
static void *place_in_record(struct wait_list *list, size_t bytes, size_t handle_bytes)
{
    struct indexes *own = recorder.indexes;
    uint32_t first = start_table() ? own->handle_words : STATE_HANDLE_WORDS;
    uint32_t end = first + (uint32_t)(bytes / sizeof(uint64_t));

    if (end > STATE_HANDLE_WORDS || !table_grow(recorder.state, SECTION_handles, end) ||
        (!list->entry && (own->list_count == STATE_LISTS ||
                          !table_grow(recorder.state, SECTION_lists, own->list_count + 1))))
        return NULL;
    own->handle_words = end;
    if (!list->entry)
        list->entry = &recorder.state->lists[own->list_count++];
    *list->entry = (struct state_list){ list->set, first, 0, (uint32_t)handle_bytes };
    return &recorder.state->handles[first];
}

bool list_grow(struct recorder_thread *thread, struct wait_list *list, int count,
               size_t handle_bytes)
{
    KEEP_ERRNO;
    void *old = list->entry ? NULL : list->handles;
    int capacity = CAPACITY_MIN;

    if (count > CAPACITY_MAX)
        return false;
    while (capacity < count)
        capacity *= 2;
    if (!list->set)
        list->set = recorder_new_set(thread);
    list->count = list->capacity = 0;
    list->handles = NULL;
    keep_order();
    /* Another thread may be reading it, but only under the lock. */
    free(old);
    list->handles = place_in_record(list, (size_t)capacity * handle_bytes, handle_bytes);
    if (!list->handles) {
        list_set_count(list, 0);
        list->entry = NULL;
        keep_order();
        list->handles = malloc((size_t)capacity * handle_bytes);
    }
    keep_order();
    list->capacity = list->handles ? capacity : 0;
    return list->handles != NULL;
}
