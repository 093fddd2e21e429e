/* The summaries of ended jobs, kept between runs in the caller's own cache folder: a file for each
 * set of paths, and a line of JSON for each job. A line counts only for the same files and the same
 * build of this tool. Without a folder to write to, everything works, slowly. */
#ifndef MPIWHY_SITE_JOBS_CACHE_H
#define MPIWHY_SITE_JOBS_CACHE_H

#include "site/jobs/summary.h"

struct cache {
    const char *folder, *path;
    int file; /* to append to, or -1 */
    uint64_t build;
    char *text;
    struct map lines; /* by key */
    size_t line_count;
    struct arena arena;
};

void cache_open(struct cache *cache, const struct load_request *request);

/* Each goes by the summary's stamp. Any thread may call. */
bool cache_get(const struct cache *cache, struct summary *summary, struct arena *arena);
void cache_add(const struct cache *cache, const struct summary *summary);

/* `jobs` are all that were found. Forgets the rest, once they are many. */
void cache_close(struct cache *cache, const struct summary *jobs, size_t count);

#endif
