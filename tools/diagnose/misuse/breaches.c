/* The breaches that a rank saw by itself, and logged. */
#include "diagnose/misuse/misuse.h"
#include "model/describe.h"
#include "model/events.h"

#include <string.h>

/* The summary is: who, `before`, the call, `between`, the other call, `after`. */
static const struct rule {
    const char *id;
    enum severity severity;
    bool is_about_level;
    bool upsets_mpi; /* after it, MPI may crash, fail or hang */
    const char *before, *between, *after;
} RULES[] = {
    { "threads-at-once", SEVERITY_ERROR, true, true, "called", " while another thread was in", "" },
    { "thread-not-main", SEVERITY_WARNING, true, false, "called",
      " from another thread than the one that called", "" },
    { "collectives-at-once", SEVERITY_ERROR, false, true, "called", " while another thread was in",
      ", on the same communicator" },
    { "finalize-beside-call", SEVERITY_ERROR, false, true, "called",
      " while another thread was still in", "" },
    { "access-outside-epoch", SEVERITY_ERROR, false, true, "called", "",
      " with no fence, lock or MPI_Win_start in force for its target" },
    { "access-not-completed", SEVERITY_ERROR, false, true, "went on to",
      " with no fence to complete", "" },
    { "access-conflict", SEVERITY_ERROR, false, false, "used the same part of a window in",
      " as in", ", with no synchronisation between them" },
    { "buffer-changed", SEVERITY_ERROR, false, false, "changed a send buffer too early: before",
      " had completed", "" },
    { "buffer-overlap", SEVERITY_ERROR, false, false, "gave", " a buffer that still belonged to",
      "" },
    { "buffers-aliased", SEVERITY_WARNING, false, false, "gave", "",
      " the same memory to send from and to receive into" },
    { "partitions-given-up", SEVERITY_ERROR, false, true, "called", " on the request from",
      ", which was started and not yet complete" },
    { "partition-out-of-range", SEVERITY_ERROR, false, true, "gave", " a partition that its",
      " does not have" },
    { "partition-before-start", SEVERITY_ERROR, false, true, "called", " while its",
      " was not started" },
    { "partition-sent-unready", SEVERITY_ERROR, false, true, "went on to",
      " after MPI had completed its", " with a partition that was never marked ready" },
    { "partition-ready-twice", SEVERITY_ERROR, false, true, "marked a partition ready again in",
      ", with no new start of its", "" },
};

static const char *level_text(const struct rank *rank)
{
    static const char *const texts[] = {
        [STATE_SINGLE] = "MPI_THREAD_SINGLE allows one thread only",
        [STATE_FUNNELED] = "MPI_THREAD_FUNNELED lets only the main thread call MPI",
        [STATE_SERIALIZED] = "MPI_THREAD_SERIALIZED allows one call at a time",
        [STATE_MULTIPLE] = "",
    };
    return texts[rank->summary->thread_level];
}

/* Returns the summary, less its subject. */
static const char *add_event(struct finding *finding, const struct rule *rule,
                             const struct rank *rank, const struct job_event *event)
{
    const struct job *job = rank->world->job;
    const char *other_call = *rule->between ? job_event_text(event, FIELD_other_call) : NULL;
    const char *call = misuse_event_site(finding, rank, event), *other = "";
    if (other_call)
        other = job_words(job, "%s %s", rule->between,
                          misuse_site(finding, rank, other_call,
                                      event_get_hex(event, FIELD_other_site, 0), NULL));
    finding_blame(finding, rank);
    return job_words(job, "%s %s%s%s%s%s", rule->before, call, other, rule->after,
                     rule->is_about_level ? ", but " : "",
                     rule->is_about_level ? level_text(rank) : "");
}

bool breach_may_explain(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        if (finding->severity == SEVERITY_ERROR)
            return finding->hang || finding->kind == KIND_CRASH || finding->kind == KIND_MPI_ERROR;
    }
    return false;
}

static struct finding *report(const struct job *job, const struct rule *rule,
                              struct findings *findings)
{
    struct finding *finding = NULL;
    const char *summary = NULL;
    struct rankset same = { 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        RANK_FOR_EACH_EVENT (event, rank, EVENT_misuse) {
            if (strcmp(event_text(event, FIELD_rule), rule->id) != 0 ||
                (finding && finding->world != rank->world->index))
                continue;
            finding = finding ? finding : misuse_add(findings, rank, rule->id, rule->severity);
            const char *text = add_event(finding, rule, rank, event);
            summary = summary ? summary : text;
            if (strcmp(text, summary) == 0)
                rankset_add(&same, rank->number);
        }
    }
    if (finding)
        finding_summary(finding, "%s %s", describe_ranks(&findings->arena, finding->world, &same),
                        summary);
    rankset_free(&same);
    return finding;
}

void breaches_report(const struct job *job, struct findings *findings)
{
    bool is_level_told = false;
    for (const struct rule *rule = RULES; rule < RULES + sizeof RULES / sizeof *RULES; rule++) {
        if (rule->is_about_level && is_level_told)
            continue;
        bool explains = rule->upsets_mpi && breach_may_explain(findings);
        struct finding *finding = report(job, rule, findings);
        is_level_told |= finding && rule->is_about_level;
        if (finding && explains)
            misuse_put_first(finding);
    }
}
