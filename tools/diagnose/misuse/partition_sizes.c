/* The two ends of a partitioned message must have the same size, however they divide it. */
#include "diagnose/misuse/misuse.h"
#include "model/describe.h"
#include "model/events.h"

#include <string.h>

struct end {
    const struct rank *rank;
    const struct job_event *event;
};

static bool is_send(const struct job_event *event)
{
    return strcmp(event_text(event, FIELD_call), call_name(CALL_Psend_init)) == 0;
}

static uint64_t pair_key(int64_t from, int64_t to, const struct job_event *event)
{
    uint64_t ends =
        hash_mix(hash_mix(event_get_hex(event, FIELD_id, 0), (uint64_t)from), (uint64_t)to);
    return hash_mix(hash_mix(ends, (uint64_t)job_event_int(event, FIELD_tag, 0)),
                    (uint64_t)job_event_int(event, FIELD_earlier, 0));
}

static uint64_t size_of(const struct job_event *event)
{
    return (uint64_t)job_event_int(event, FIELD_size, 0);
}

static const char *say_end(struct finding *finding, struct end end)
{
    uint64_t partitions = (uint64_t)job_event_int(end.event, FIELD_count, 0);
    const char *call = misuse_event_site(finding, end.rank, end.event);
    finding_blame(finding, end.rank);
    return job_words(end.rank->world->job, "%s gave %s %s bytes in %s partition%s",
                     describe_rank(end.rank), call, human_count(size_of(end.event)).text,
                     human_count(partitions).text, human_plural(partitions));
}

static void report(struct findings *findings, struct end send, struct end receive)
{
    struct finding *finding = misuse_add(findings, send.rank, "partitions-size", SEVERITY_ERROR);
    const char *sent = say_end(finding, send);
    finding_summary(finding, "%s, but %s", sent, say_end(finding, receive));
    if (breach_may_explain(findings))
        misuse_put_first(finding);
}

void partition_sizes_report(const struct job *job, struct findings *findings)
{
    struct map receives = { 0 };
    struct end send = { 0 }, receive = { 0 };
    JOB_FOR_EACH_RANK (rank, job)
        RANK_FOR_EACH_EVENT (event, rank, EVENT_partitions)
            if (!is_send(event) && !(rank->summary->gaps & STATE_GAP_TEAMS))
                map_put(&receives,
                        pair_key(job_event_int(event, FIELD_target, -1), rank->number, event),
                        (void *)event);
    JOB_FOR_EACH_RANK (rank, job) {
        if (receives.count == 0 || send.rank || (rank->summary->gaps & STATE_GAP_TEAMS))
            continue;
        RANK_FOR_EACH_EVENT (event, rank, EVENT_partitions) {
            int64_t to = job_event_int(event, FIELD_target, -1);
            const struct job_event *other = map_get(&receives, pair_key(rank->number, to, event));
            if (!send.rank && is_send(event) && other && to >= 0 && to < rank->world->size &&
                size_of(other) != size_of(event)) {
                send = (struct end){ rank, event };
                receive = (struct end){ &rank->world->ranks[to], other };
            }
        }
    }
    if (send.rank)
        report(findings, send, receive);
    map_free(&receives);
}
