#include "site/jobs/survey.h"

#include "base/human.h"
#include "base/parallel.h"
#include "base/text.h"
#include "site/jobs/cache.h"

#include <pwd.h>
#include <stdatomic.h>

enum { WORKERS_MAX = 8 }; /* each holds a whole job in memory */

enum { PROBLEMS_NAMED = 10 };

enum outcome { LEFT_OUT, LISTED, UNREADABLE };

struct work {
    const struct load_request *request;
    double since;
    struct cache cache;
    ARRAY(const struct catalog_world *) roots;
    struct summary *jobs;
    enum outcome *outcomes;
    struct arena arenas[WORKERS_MAX];
    atomic_size_t done;
};

static const char *user_name(struct map *names, uid_t user, struct arena *arena)
{
    void **name = map_slot(names, user);
    if (!*name) {
        const struct passwd *entry = getpwuid(user);
        *name = entry ? text_safe(arena, entry->pw_name) : arena_printf(arena, "%u", user);
    }
    return *name;
}

static enum outcome summarize(const struct work *work, struct summary *job,
                              const struct catalog_world *root, struct arena *arena)
{
    job->files = job_files_look(root);
    if (!cache_get(&work->cache, job, arena)) {
        if (!summary_read(job, root, arena))
            return UNREADABLE;
        if (job->life < FILES_RECENT)
            cache_add(&work->cache, job);
    }
    /* The start is in whole seconds. */
    double ended = (double)job->started + job->seconds + 1;
    return job->running || ended >= work->since ? LISTED : LEFT_OUT;
}

/* Finding the jobs counts as the first tenth of the work. */
static void show_search(size_t done, size_t total, void *context)
{
    const struct load_request *request = ((struct work *)context)->request;
    request->progress(done, 10 * total, request->context);
}

static void do_job(size_t index, size_t worker, void *context)
{
    struct work *work = context;
    if (worker == 0 && work->request->progress)
        work->request->progress(work->roots.count + 9 * work->done, 10 * work->roots.count,
                                work->request->context);
    work->outcomes[index] =
        summarize(work, &work->jobs[index], work->roots.items[index], &work->arenas[worker]);
    work->done++;
}

static void name_jobs(struct work *work, struct survey *survey)
{
    struct map users = { 0 };
    for (size_t i = survey->catalog.worlds.count; i-- > 0;) {
        const struct catalog_world *world = survey->catalog.worlds.items[i];
        if (world->named && !world->parent)
            ARRAY_PUSH(&work->roots, world);
    }
    work->jobs = xcalloc(work->roots.count, sizeof *work->jobs);
    for (size_t i = 0; i < work->roots.count; i++) {
        const struct catalog_world *root = work->roots.items[i];
        work->jobs[i].id = root->origin.job;
        work->jobs[i].folder = text_safe(&survey->arena, root->folder);
        work->jobs[i].user = user_name(&users, root->owner, &survey->arena);
    }
    map_free(&users);
}

void survey_make(struct survey *survey, const struct load_request *request)
{
    struct work work = { .request = request, .since = survey->since };
    json_set_alloc_funcs(xmalloc, free);
    survey->catalog.progress = request->progress ? show_search : NULL;
    survey->catalog.context = &work;
    catalog_scan(&survey->catalog, request);
    name_jobs(&work, survey);
    cache_open(&work.cache, request);

    size_t count = work.roots.count, workers = parallel_workers(count);
    work.outcomes = xcalloc(count, sizeof *work.outcomes);
    parallel_run(count, workers < WORKERS_MAX ? workers : WORKERS_MAX, do_job, &work);
    if (request->progress)
        request->progress(count, count, request->context);
    cache_close(&work.cache, work.jobs, count);

    for (size_t i = 0; i < count; i++) {
        const struct summary *job = &work.jobs[i];
        if (work.outcomes[i] == LISTED)
            ARRAY_PUSH(&survey->jobs, *job);
        else if (work.outcomes[i] == UNREADABLE)
            ARRAY_PUSH(&survey->catalog.problems, (struct job_problem){ job->folder, job->words });
    }
    for (size_t i = 0; i < WORKERS_MAX; i++)
        arena_adopt(&survey->arena, &work.arenas[i]);
    ARRAY_FREE(&work.roots);
    free(work.jobs);
    free(work.outcomes);
}

void survey_say_problems(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->problems.count && i < PROBLEMS_NAMED; i++)
        say("left out: %s %s", catalog->problems.items[i].path, catalog->problems.items[i].text);
    if (catalog->problems.count > PROBLEMS_NAMED)
        say("left out: %zu more", catalog->problems.count - PROBLEMS_NAMED);
    if (catalog->closed_folders)
        say("left out: %zu folder%s that you may not open", catalog->closed_folders,
            human_plural(catalog->closed_folders));
}

void survey_free(struct survey *survey)
{
    ARRAY_FREE(&survey->jobs);
    catalog_free(&survey->catalog);
    arena_free(&survey->arena);
}
