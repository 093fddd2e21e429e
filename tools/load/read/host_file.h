/* Finds the records in a host's file. There is no index to lose: each record says where the next
 * begins, and past damage the next is searched for. A file of format 1 is a host with one rank. */
#ifndef MPIWHY_LOAD_READ_HOST_FILE_H
#define MPIWHY_LOAD_READ_HOST_FILE_H

#include "base/array.h"
#include "format/state.h"
#include "load/read/input.h"

struct host_record {
    size_t offset;
    struct state_header header; /* as this version would have it, and not yet checked */
};

/* A zeroed struct is ready, and serves one file after another. */
struct host_file {
    struct open_input input;
    bool is_open;
    bool reads_ahead;                  /* set by one who will read most records of each file */
    ARRAY(struct host_record) records; /* by rank; of a rank's copies, the newest first */
    struct origin origin;              /* of one of them */
};

/* False if it has no record. It may complain either way. */
bool host_file_open(struct host_file *file, const struct input *input, struct complaint *complaint);
void host_file_close(struct host_file *file);
void host_file_free(struct host_file *file);

/* The index of the rank's newest record, or of the place where it would be. */
size_t host_file_find(const struct host_file *file, int rank);

/* All that is particular to format 1, in which each rank had a file of fixed layout. */

/* Replaces what follows `host`, where a table of offsets was. */
void version_1_update_header(struct state_header *header);

/* The directory that the file would have today. Returns its length. */
size_t version_1_directory(struct open_input *input, struct state_section *directory);

/* What found no room in a table, though it was still counted, becomes a gap. */
void version_1_update_summary(struct state_summary *summary);

#endif
