/* The names of a world's folder, and of the files in it. */
#ifndef MPIWHY_LOAD_FIND_FILE_NAME_H
#define MPIWHY_LOAD_FIND_FILE_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "host-NAME.record", "rank-N.log", or format 1's "rank-N.state". */
struct rank_file_name {
    int rank; /* -1 for a host's file */
    bool is_state;
};

bool rank_file_name_parse(const char *name, struct rank_file_name *parsed);

/* "rank-N.state.gz" and the like. */
bool rank_file_name_is_compressed(const char *name);
#define COMPRESSED_COMPLAINT "is compressed, and must be unpacked first"

/* "JOB.WORLD" or "JOB.WORLD.CLASH". */
struct folder_name {
    size_t job_length;
    uint64_t world;
    long clash; /* 0 if there was none */
};
bool folder_name_parse(const char *name, struct folder_name *parsed);

#endif
