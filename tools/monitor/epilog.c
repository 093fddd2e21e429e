/* The verdict when no rank lived to print it, or its lines did not get through. */
#include "monitor/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "launch/marks.h"
#include "launch/path.h"
#include "launch/verdict.h"
#include "load/find/catalog.h"
#include "load/watcher.h"
#include "model/describe.h"
#include "model/events.h"
#include "options/options.h"
#include "site/site_causes.h"

enum { TAIL_BYTES = 1 << 20, VERDICTS_MAX = 5, CLOCKS_APART_SECONDS = 60 };

/* One rank tells, and the user may have many other jobs. */
static bool wants_verdict(const struct catalog_world *world, const struct batch_job *batch)
{
    if (world->parent || world->origin.started_ms / 1000 < batch->started - CLOCKS_APART_SECONDS)
        return false;
    struct job_input input = { .id = world->origin.job };
    struct world_input part = { .folder = world->folder, .parent = -1 };
    struct strbuf error = { 0 };

    ARRAY_PUSH(&part.ranks, world->witness);
    ARRAY_PUSH(&input.worlds, part);
    struct job *job = assemble_job(&input, JOB_AT_REST, NULL, NULL, &error);
    const struct rank *rank = job && (uint32_t)world->witness.number < job->rank_count
                                  ? &job->ranks[world->witness.number]
                                  : NULL;
    bool wants = rank && strcmp(rank_fact(rank, EVENT_batch, FIELD_id), batch->id) == 0 &&
                 !rank_event(rank, EVENT_no_report, NULL);
    job_destroy(job);
    strbuf_free(&error);
    return wants;
}

static bool output_ends_with(const char *words)
{
    static char tail[TAIL_BYTES];
    off_t size = lseek(STDERR_FILENO, 0, SEEK_END);
    ssize_t length =
        pread(STDERR_FILENO, tail, sizeof tail, size > TAIL_BYTES ? size - TAIL_BYTES : 0);

    return length > 0 && memmem(tail, (size_t)length, words, strlen(words));
}

/* What ranks print as the whole batch job is being ended may be lost with their launcher. */
static bool was_said(const struct job *job, const struct findings *findings)
{
    const char *folder = job->worlds.items[0]->folder;

    if (mark_is_set(folder, MARK_KILL))
        return true;
    if (!verdict_is_interruption(job, findings))
        return mark_is_set(folder, MARK_VERDICT);
    return output_ends_with(job_words(job, "mpiwhy: job %s " VERDICT_INTERRUPTION, job->id));
}

static bool tell(const char *folder, bool at_time_limit)
{
    struct load_request request = { .paths = &folder, .path_count = 1 };
    struct watcher *watcher = watcher_create(&request);
    struct strbuf error = { 0 };
    struct job *job = watcher_load(watcher, JOB_ENDED, &error);
    struct findings findings = { 0 };
    bool has_spoken = false;

    if (job) {
        diagnose(job, &findings);
        has_spoken =
            !was_said(job, &findings) && verdict_print_end(job, &findings, at_time_limit, false);
    }
    if (has_spoken)
        mark_set(folder, MARK_VERDICT);
    findings_free(&findings);
    job_destroy(job);
    strbuf_free(&error);
    watcher_destroy(watcher);
    return has_spoken;
}

/* An output that the user has removed, or that is a pipe or a device, is left so. */
static bool take_output(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int file = open(path, O_RDWR | O_APPEND | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        say("cannot append to %s: %s", path, strerror(errno));
    return file >= 0 && dup2(file, STDERR_FILENO) >= 0;
}

int task_epilog(const struct batch_job *batch)
{
    static struct options usual, site;
    struct catalog catalog = { 0 };

    options_init(&usual);
    options_from_environment(&site, NULL, NULL);
    site_causes_add(site.config);
    const char *paths[] = { path_absolute(site.dir), path_absolute(usual.dir) };
    if (!take_output(batch->output))
        return 0;
    catalog_scan(&catalog, &(struct load_request){ .paths = paths, .path_count = COUNT_OF(paths) });

    /* The last launch comes first: it is the one that the time limit met. */
    bool at_time_limit = batch->at_time_limit;
    for (size_t i = catalog.worlds.count, told = 0; i-- > 0 && told < VERDICTS_MAX;) {
        if (wants_verdict(catalog.worlds.items[i], batch)) {
            told += tell(catalog.worlds.items[i]->folder, at_time_limit);
            at_time_limit = false;
        }
    }
    catalog_free(&catalog);
    return 0;
}
