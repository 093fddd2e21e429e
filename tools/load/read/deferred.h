/* What a rank leaves to the reader, to keep its calls short: adding up what its threads have
 * counted apart, and finding the requests of the arrays that they wait on. Each changes the
 * reader's copy of the record. */
#ifndef MPIWHY_LOAD_READ_DEFERRED_H
#define MPIWHY_LOAD_READ_DEFERRED_H

#include "load/read/state_file.h"

/* Adds the threads' instant requests to the summary's. */
void deferred_add_instant_requests(struct state *state);

/* After a section has been read, leaves one entry for each peer or site. Returns the count. */
size_t deferred_add_twins(struct state *state, enum state_section_index section, size_t count);

/* Gives each of the first `count` requests, which are checked and in order, the set of the list
 * that has it, and tells the waits in the threads' rings how many handles of their lists are not on
 * record. */
void deferred_mark_awaited(struct state_file *file, size_t count);

#endif
