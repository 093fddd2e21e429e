#include "load/load.h"

#include "load/find/catalog.h"
#include "load/read/reader.h"

struct job *load_job(const struct load_request *request, struct strbuf *error)
{
    struct job_input input = { 0 };
    if (!listing_find(&input, request, error))
        return NULL;
    return assemble_job(&input, JOB_UNKNOWN, NULL, request, error);
}

static struct job_summary summarize(const struct catalog_world *root, struct arena *arena)
{
    char *log = xasprintf("%s/rank-%d.log", root->folder, root->witness.number);
    struct rank_input witness = root->witness;
    witness.log.path = witness.log.path ? witness.log.path : log;
    struct job_summary summary = {
        .id = arena_strdup(arena, root->origin.job),
        .program = rank_log_program(&witness, arena),
        .size = root->origin.size,
        .has_spawned = root->family.count > 1,
        .started = root->origin.started_ms / 1000,
    };
    free(log);
    return summary;
}

size_t load_list_jobs(const struct load_request *request, struct arena *arena,
                      struct job_summary **jobs)
{
    struct catalog catalog = { 0 };
    catalog_scan(&catalog, request);
    *jobs = ARENA_ARRAY(arena, struct job_summary, catalog.worlds.count);
    size_t count = 0;
    for (size_t i = catalog.worlds.count; i-- > 0;) {
        const struct catalog_world *world = catalog.worlds.items[i];
        if (world->named && !world->parent)
            (*jobs)[count++] = summarize(world, arena);
    }
    catalog_free(&catalog);
    return count;
}
