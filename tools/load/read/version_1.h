/* All that is particular to format 1, in which each rank had a file of fixed layout. */
#ifndef MPIWHY_LOAD_READ_VERSION_1_H
#define MPIWHY_LOAD_READ_VERSION_1_H

#include "format/state.h"
#include "load/read/input.h"

/* Replaces what follows `host`, where a table of offsets was. */
void version_1_update_header(struct state_header *header);

/* The directory that the file would have today. Returns its length. */
size_t version_1_directory(struct open_input *input, struct state_section *directory);

/* What found no room in a table, though it was still counted, becomes a gap. */
void version_1_update_summary(struct state_summary *summary);

#endif
