/* Copies of the arrays that Waits and Tests are given. A copy lies in the record, so that a reader
 * can tell what a call awaits while the call itself has looked nothing up. While editing. */
#ifndef MPIWHY_RECORD_TABLES_LISTS_H
#define MPIWHY_RECORD_TABLES_LISTS_H

#include "record/tables/recorder.h"

/* Makes room for `count` handles, outside the record if that is full. What the list held is lost.
 * False if there is no memory. Keeps errno. */
bool list_grow(struct recorder_thread *thread, struct wait_list *list, int count,
               size_t handle_bytes);

/* Tells the reader of a handle that stands for no entry. */
void lists_ignore(uint64_t handle);

static inline void list_set_count(struct wait_list *list, int count)
{
    list->count = count;
    if (!RARELY(!list->entry))
        list->entry->count = (uint32_t)count;
}

#endif
