#include "site/jobs/recurring.h"

#include "model/findings.h"

#include <math.h>
#include <string.h>

enum { FEWEST_FAILURES = 3, FEWEST_WITNESSES = 5 };

static const double FALSE_ALARMS = 0.01; /* of lists that name a host, when none is at fault */

struct count {
    size_t jobs, failed;
};

struct trial {
    const struct summary *job;
    struct count *like; /* it and the jobs like it */
    bool explained;     /* by a host that has been named */
};

struct host {
    ARRAY(struct trial *) trials;
    struct recurring_host result;
};

/* Breaches of MPI's rules happen on any host. */
static bool tests_its_hosts(const struct summary *job)
{
    static const enum finding_kind own_faults[] = {
        KIND_COLLECTIVE_MISMATCH,
        KIND_MESSAGE_MISMATCH,
        KIND_FINISHED_PEER,
        KIND_DEADLOCK,
        KIND_MISUSE,
        KIND_IO_OVERLAP,
    };
    for (size_t i = 0; job->failed && job->kind && i < COUNT_OF(own_faults); i++)
        if (strcmp(job->kind, finding_kind_name(own_faults[i])) == 0)
            return false;
    return job->failed || !job->running;
}

static void count_job(struct count *count, const struct summary *job)
{
    count->jobs++;
    count->failed += job->failed;
}

static uint64_t user_of(const struct summary *job)
{
    return hash_text(0, job->user);
}

static uint64_t program_of(const struct summary *job)
{
    return hash_text(user_of(job), job->program);
}

static double log_choose(size_t all, size_t some)
{
    return lgamma((double)all + 1) - lgamma((double)some + 1) - lgamma((double)(all - some) + 1);
}

/* `chances` are of 0 to `last` - 1 failures, and of `last` or more. Adds `drawn` jobs of `urn`. */
static void add_draws(double *chances, size_t last, struct count urn, size_t drawn)
{
    size_t good = urn.jobs - urn.failed, most = drawn < urn.failed ? drawn : urn.failed;
    double *sum = xcalloc(last + 1, sizeof *sum);
    for (size_t failed = drawn > good ? drawn - good : 0; failed <= most; failed++) {
        double chance = exp(log_choose(urn.failed, failed) + log_choose(good, drawn - failed) -
                            log_choose(urn.jobs, drawn));
        for (size_t before = 0; chance > 0 && before <= last; before++)
            sum[before + failed < last ? before + failed : last] += chances[before] * chance;
    }
    memcpy(chances, sum, (last + 1) * sizeof *sum);
    free(sum);
}

static double chance_of(const struct map *drawn, size_t failed)
{
    double *chances = xcalloc(failed + 1, sizeof *chances);
    chances[0] = 1;
    for (size_t i = 0; i < drawn->count; i++) {
        const struct count *own = drawn->entries[i].value;
        add_draws(chances, failed, own[1], own[0].jobs);
    }
    double chance = chances[failed];
    free(chances);
    return chance;
}

/* One user's failures may come from one bad input, in a burst that the scheduler put on one host.
 * If so, that host's other jobs do well. Also counts the users or programs that failed. */
static bool others_do_well(const struct host *host, uint64_t (*key)(const struct summary *),
                           size_t *failing)
{
    struct arena arena = { 0 };
    struct map counts = { 0 };
    struct part {
        struct count count;
        double expected;
    } worst = { 0 };
    for (size_t i = 0; i < host->trials.count; i++) {
        const struct trial *trial = host->trials.items[i];
        if (trial->explained)
            continue;
        struct part *part = map_record(&counts, key(trial->job), &arena, sizeof *part);
        *failing += trial->job->failed && !part->count.failed;
        count_job(&part->count, trial->job);
        part->expected += (double)trial->like->failed / (double)trial->like->jobs;
    }
    for (size_t i = 0; i < counts.count; i++) {
        const struct part *part = counts.entries[i].value;
        if ((double)part->count.failed - part->expected >
            (double)worst.count.failed - worst.expected)
            worst = *part;
    }
    map_free(&counts);
    arena_free(&arena);

    double jobs = (double)(host->result.jobs - worst.count.jobs);
    double failed = (double)(host->result.failed - worst.count.failed);
    double excess = failed - (host->result.expected - worst.expected);
    double worst_excess = (double)worst.count.failed - worst.expected;
    return jobs >= FEWEST_WITNESSES &&
           failed / jobs < 0.5 * (double)worst.count.failed / (double)worst.count.jobs &&
           excess / jobs < 0.25 * worst_excess / (double)worst.count.jobs;
}

static bool is_blamed_in(const struct summary *job, const char *host)
{
    for (size_t i = 0; job->failed && i < job->host_count; i++)
        if (job->hosts[i].blamed && strcmp(job->hosts[i].name, host) == 0)
            return true;
    return false;
}

static bool recurs(struct host *host, size_t host_count)
{
    struct arena arena = { 0 };
    struct map drawn = { 0 }; /* for each urn: the host's part of it, and all of it */
    struct recurring_host *result = &host->result;
    *result = (struct recurring_host){ .name = result->name, .chance = 1 };
    for (size_t i = 0; i < host->trials.count; i++) {
        const struct trial *trial = host->trials.items[i];
        if (trial->explained)
            continue;
        struct count *own = map_record(&drawn, (uintptr_t)trial->like, &arena, 2 * sizeof *own);
        count_job(&own[0], trial->job);
        own[1] = *trial->like;
        result->jobs++;
        result->failed += trial->job->failed;
        result->expected += (double)trial->like->failed / (double)trial->like->jobs;
    }
    if (result->failed >= FEWEST_FAILURES && (double)result->failed > result->expected + 1)
        result->chance = fmin(1, chance_of(&drawn, result->failed) * (double)host_count);
    map_free(&drawn);
    arena_free(&arena);
    if (result->chance >= FALSE_ALARMS)
        return false;
    for (size_t i = 0; i < host->trials.count; i++)
        result->blamed += !host->trials.items[i]->explained &&
                          is_blamed_in(host->trials.items[i]->job, result->name);
    return !others_do_well(host, user_of, &result->users) &&
           !others_do_well(host, program_of, &result->programs);
}

static int compare_hosts(const void *left, const void *right)
{
    const struct recurring_host *a = &(*(struct host *const *)left)->result;
    const struct recurring_host *b = &(*(struct host *const *)right)->result;
    int order = COMPARE(a->chance, b->chance);
    order = order ? order : COMPARE(b->blamed, a->blamed);
    return order ? order : strcmp(a->name, b->name);
}

/* The host's neighbours were in its failed jobs too, and are judged by their other jobs. */
static void explain_jobs(const struct host *host)
{
    for (size_t i = 0; i < host->trials.count; i++) {
        struct trial *trial = host->trials.items[i];
        trial->like->jobs -= !trial->explained;
        trial->like->failed -= !trial->explained && trial->job->failed;
        trial->explained = true;
    }
}

/* A job that has no like goes with the others of its size that have none. */
static void sort_into_urns(struct trial *trials, size_t count, struct arena *arena)
{
    struct map urns = { 0 };
    for (size_t i = 0; i < count; i++) {
        uint64_t key = hash_mix(program_of(trials[i].job), trials[i].job->host_count);
        trials[i].like = map_record(&urns, key, arena, sizeof(struct count));
        count_job(trials[i].like, trials[i].job);
    }
    map_free(&urns);
    for (size_t i = 0; i < count; i++) {
        if (trials[i].like->jobs > 1)
            continue;
        trials[i].like = map_record(&urns, trials[i].job->host_count, arena, sizeof(struct count));
        count_job(trials[i].like, trials[i].job);
    }
    map_free(&urns);
}

recurring_hosts recurring_find(const struct summary *jobs, size_t count)
{
    struct arena arena = { 0 };
    struct map hosts = { 0 };
    struct trial *trials = ARENA_ARRAY(&arena, struct trial, count);
    size_t trial_count = 0;
    for (const struct summary *job = jobs; job < jobs + count; job++) {
        if (!tests_its_hosts(job))
            continue;
        for (size_t i = 0; i < job->host_count; i++) {
            const char *name = job->hosts[i].name;
            struct host *host = map_record(&hosts, hash_text(0, name), &arena, sizeof *host);
            host->result.name = name;
            ARRAY_PUSH(&host->trials, &trials[trial_count]);
        }
        trials[trial_count++].job = job;
    }
    sort_into_urns(trials, trial_count, &arena);

    ARRAY(struct host *) suspects = { 0 };
    for (size_t i = 0; i < hosts.count; i++)
        if (recurs(hosts.entries[i].value, hosts.count))
            ARRAY_PUSH(&suspects, hosts.entries[i].value);
    ARRAY_SORT(&suspects, compare_hosts);
    recurring_hosts found = { 0 };
    for (size_t i = 0; i < suspects.count; i++) {
        if (recurs(suspects.items[i], hosts.count)) {
            ARRAY_PUSH(&found, suspects.items[i]->result);
            explain_jobs(suspects.items[i]);
        }
    }

    for (size_t i = 0; i < hosts.count; i++)
        ARRAY_FREE(&((struct host *)hosts.entries[i].value)->trials);
    ARRAY_FREE(&suspects);
    map_free(&hosts);
    arena_free(&arena);
    return found;
}
