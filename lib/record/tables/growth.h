/* Lets a table of the record grow. */
#ifndef MPIWHY_RECORD_TABLES_GROWTH_H
#define MPIWHY_RECORD_TABLES_GROWTH_H

#include "format/state.h"

/* Raises the table's count to `count`. False past its budget, or when the disk under a mapped
 * record has no room. Async-signal-safe, keeps errno, and seldom makes a system call. Only one
 * thread at a time may grow a table. */
bool table_grow(struct state *state, enum state_section_index section, uint32_t count);

/* The same, but the count stays: for entries that must be whole before a reader sees them. */
bool table_make_room(struct state *state, enum state_section_index section, uint32_t count);

#endif
