#include "support/folders.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "keeper/writer.h"

#include <check.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *folder_write(struct folder_spec spec, int first, int last, struct state **mapped)
{
    static struct writer writer;
    static struct state state;
    struct pack pack = { 0 };

    writer = (struct writer){ .file = -1 };
    state.header = (struct state_header){
        .flags = spec.parent ? STATE_SPAWNED : 0,
        .size = spec.size,
        .world = spec.world,
        .parent_world = spec.parent,
        .started_ms = spec.started * INT64_C(1000),
    };
    snprintf(state.header.job, sizeof state.header.job, "%s", spec.job);
    snprintf(state.header.host, sizeof state.header.host, "node%d", spec.host);
    state_describe(&state);
    state.end.how = spec.unfinished ? STATE_END_NONE : STATE_END_FINALIZED;
    ck_assert_int_eq(file_make_directories(spec.directory), 0);
    for (int rank = first; rank <= last; rank++) {
        state.header.rank = rank;
        state.header.pid = rank + 1;
        if (rank == first)
            ck_assert_int_eq(folder_create(&writer.folder, spec.directory, &state.header, true), 0);
        if (!mapped) {
            pack_add(&pack, &state);
            continue;
        }
        ck_assert_ptr_nonnull(mapped[rank] = writer_map(&writer, &state, &(int64_t){ 0 }));
        STATE_COUNT(mapped[rank], threads) = 1;
        STATE_COUNT(mapped[rank], rings) = STATE_FIRST_RING;
    }
    if (!mapped)
        ck_assert_int_eq(writer_copy(&writer, &pack, !spec.unfinished), 0);
    pack_free(&pack);
    return writer.folder.path;
}

const char *folder_keeper(void)
{
    static char path[2 * PATH_MAX];
    char self[PATH_MAX] = "";

    ck_assert_int_gt(readlink("/proc/self/exe", self, sizeof self - 1), 0);
    snprintf(path, sizeof path, "%.*s../lib/mpiwhy/mpiwhy-keeper",
             (int)(text_basename(self) - self), self);
    return path;
}
