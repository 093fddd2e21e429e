/* Under strict mode: accesses to a window, held against its size and against other ranks'. */
#include "diagnose/misuse/misuse.h"
#include "model/describe.h"
#include "model/events.h"

#include <string.h>

enum { ACCESSES_MAX = 8192, UNIT_MAX = 1 << 20 };

static const int64_t OFFSET_MAX = INT64_C(1) << 40;

struct access {
    const struct rank *rank, *target;
    const struct job_event *event;
    uint64_t window;
    int64_t fence;
    int64_t first, end; /* of its first run, in the target's bytes */
};

static const struct job_event *find_window(const struct rank *rank, uint64_t id)
{
    RANK_FOR_EACH_EVENT (window, rank, EVENT_window)
        if (event_get_hex(window, FIELD_id, 0) == id)
            return window;
    return NULL;
}

/* Bounded, so that no product or sum overflows. */
static int64_t bounded(const struct job_event *event, enum field key, int64_t most)
{
    int64_t value = job_event_int(event, key, 0);
    return value > most ? most : value < -most ? -most : value;
}

static void report_outside(struct findings *findings, const struct access *access, int64_t end,
                           int64_t size)
{
    struct finding *finding =
        misuse_add(findings, access->rank, "access-outside-window", SEVERITY_ERROR);
    const char *call = misuse_event_site(finding, access->rank, access->event);
    finding_blame(finding, access->rank);
    finding_summary(finding, "%s reached bytes %lld to %lld in %s, but the window of %s has %s",
                    describe_rank(access->rank), (long long)access->first, (long long)end - 1, call,
                    describe_rank(access->target), human_bytes((uint64_t)size).text);
    misuse_put_first(finding);
}

static bool conflict(const struct access *a, const struct access *b)
{
    return a->target == b->target && a->window == b->window && a->fence == b->fence &&
           a->first < b->end && b->first < a->end &&
           (job_event_int(a->event, FIELD_writes, 0) || job_event_int(b->event, FIELD_writes, 0)) &&
           !(job_event_int(a->event, FIELD_atomic, 0) && job_event_int(b->event, FIELD_atomic, 0));
}

static void report_conflict(struct findings *findings, const struct access *a,
                            const struct access *b)
{
    struct finding *finding = misuse_add(findings, a->rank, "access-conflict", SEVERITY_ERROR);
    const char *first = misuse_event_site(finding, a->rank, a->event);
    const char *second = misuse_event_site(finding, b->rank, b->event);
    finding_blame(finding, a->rank);
    finding_blame(finding, b->rank);
    finding_summary(finding,
                    "%s in %s and %s in %s used the same part of the window of %s, with no fence "
                    "between them",
                    describe_rank(a->rank), first, describe_rank(b->rank), second,
                    describe_rank(a->target));
    finding_evidence(finding, "both reach byte %lld of %s",
                     (long long)(a->first > b->first ? a->first : b->first),
                     describe_team(a->rank, a->window));
}

static bool is_told(const struct findings *findings, const char *rule)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->cause && !strcmp(findings->list.items[i]->cause, rule))
            return true;
    return false;
}

/* False if the target's window is not on record. */
static bool locate(struct findings *findings, struct access *access)
{
    const struct job_event *event = access->event;
    int64_t number = job_event_int(event, FIELD_target, -1);
    if (number < 0 || number >= access->rank->world->size)
        return false;
    access->target = &access->rank->world->ranks[number];
    access->window = event_get_hex(event, FIELD_id, 0);
    access->fence = job_event_int(event, FIELD_fence, 0);

    const struct job_event *window = find_window(access->target, access->window);
    if (!window)
        return false;
    int64_t start =
        bounded(event, FIELD_offset, OFFSET_MAX) * bounded(window, FIELD_unit, UNIT_MAX);
    int64_t end = start + bounded(event, FIELD_end, OFFSET_MAX);
    int64_t size = job_event_int(window, FIELD_size, INT64_MAX);
    access->first = start + bounded(event, FIELD_first, OFFSET_MAX);
    access->end = access->first + bounded(event, FIELD_size, OFFSET_MAX);
    if ((access->first < 0 || end > size) && !is_told(findings, "access-outside-window"))
        report_outside(findings, access, end, size);
    return true;
}

void accesses_report(const struct job *job, struct findings *findings)
{
    ARRAY(struct access) fenced = { 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        RANK_FOR_EACH_EVENT (event, rank, EVENT_access) {
            struct access access = { .rank = rank, .event = event };
            if (locate(findings, &access) && access.fence && fenced.count < ACCESSES_MAX)
                ARRAY_PUSH(&fenced, access);
        }
    }
    bool is_found = is_told(findings, "access-conflict");
    for (size_t i = 1; i < fenced.count && !is_found; i++)
        for (size_t k = 0; k < i && !is_found; k++)
            if ((is_found = conflict(&fenced.items[k], &fenced.items[i])))
                report_conflict(findings, &fenced.items[k], &fenced.items[i]);
    ARRAY_FREE(&fenced);
}
