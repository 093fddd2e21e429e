#include "support/folders.h"

#include "record/store_files.h"

#include <check.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char *folder_write(struct folder_spec spec, int first, int last)
{
    static struct store_files files;
    static struct state state;
    struct identity identity = {
        .job_given = true,
        .world = spec.world,
        .size = spec.size,
        .launcher = "openmpi",
        .spawned = spec.parent != 0,
        .parent_world = spec.parent,
        .host = "node0",
    };
    snprintf(identity.job, sizeof identity.job, "%s", spec.job);
    struct event_time start = { .wall_ms = spec.started * INT64_C(1000) };
    state.end.how = spec.unfinished ? STATE_END_NONE : STATE_END_FINALIZED;
    for (identity.rank = first; identity.rank <= last; identity.rank++) {
        identity.pid = identity.rank + 1;
        ck_assert_int_eq(store_files_create(&files, spec.directory, &identity, start), 0);
        store_files_describe(&files, &state);
        ck_assert_int_eq(store_files_write_state(&files, &state), 0);
    }
    return files.folder;
}

struct state *folder_map(const char *folder, int rank)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/rank-%d.state", folder, rank);
    int file = open(path, O_RDWR);
    struct state *state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert_ptr_ne(state, MAP_FAILED);
    close(file);
    return state;
}
