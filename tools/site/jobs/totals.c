#include "site/jobs/totals.h"

#include "base/text.h"
#include "options/options.h"

#include <string.h>

struct sums {
    totals list;
    struct map numbers, hours_by_cause;
    struct arena arena;
};

const char *grouping_name(int by)
{
    static const char *const names[] = {
        [BY_CAUSE] = "cause", [BY_PROGRAM] = "program", [BY_HOST] = "host", [BY_USER] = "user"
    };
    return names[by];
}

void total_add(struct total *total, const struct summary *job, double part)
{
    total->jobs++;
    total->failed += job->failed;
    total->core_hours += part * job->core_hours;
    total->lost_hours += part * summary_lost_hours(job);
}

struct total total_of(const struct summary *jobs, size_t count)
{
    struct total total = { 0 };
    for (size_t i = 0; i < count; i++)
        total_add(&total, &jobs[i], 1);
    return total;
}

static void add_to(struct sums *sums, const char *name, const struct summary *job, double part)
{
    size_t number = map_number(&sums->numbers, hash_text(0, name));
    if (number == sums->list.count)
        ARRAY_PUSH(&sums->list, (struct total){ .name = name });
    struct total *total = &sums->list.items[number];
    total_add(total, job, part);
    if (!job->failed)
        return;
    double *hours = map_record(&sums->hours_by_cause, hash_text(number, job->rule), &sums->arena,
                               sizeof *hours);
    *hours += part * job->core_hours;
    if (*hours >= total->cause_hours) {
        total->cause = job->rule;
        total->cause_hours = *hours;
    }
}

static void add_to_hosts(struct sums *sums, const struct summary *job)
{
    double cores = 0;
    for (size_t i = 0; i < job->host_count; i++)
        cores += job->hosts[i].cores;
    for (size_t i = 0; i < job->host_count; i++)
        add_to(sums, job->hosts[i].name, job, cores > 0 ? job->hosts[i].cores / cores : 0);
}

static int compare_losses(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    int order = COMPARE(b->lost_hours, a->lost_hours);
    order = order ? order : COMPARE(b->failed, a->failed);
    order = order ? order : COMPARE(b->core_hours, a->core_hours);
    return order ? order : strcmp(a->name, b->name);
}

totals totals_by(int by, const struct summary *jobs, size_t count)
{
    struct sums sums = { 0 };
    for (const struct summary *job = jobs; job < jobs + count; job++) {
        if (by == BY_HOST)
            add_to_hosts(&sums, job);
        else if (by == BY_USER)
            add_to(&sums, job->user, job, 1);
        else if (by == BY_PROGRAM)
            add_to(&sums, *job->program ? text_basename(job->program) : "unknown", job, 1);
        else if (job->rule)
            add_to(&sums, job->rule, job, 1);
    }
    ARRAY_SORT(&sums.list, compare_losses);
    map_free(&sums.numbers);
    map_free(&sums.hours_by_cause);
    arena_free(&sums.arena);
    return sums.list;
}
