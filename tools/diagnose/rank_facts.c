#include "diagnose/rank_facts.h"

#include "base/text.h"

const struct rank *job_next_rank(const struct job *job, const struct rank *rank)
{
    if (rank && rank->number + 1 < rank->world->size)
        return rank + 1;
    for (size_t i = rank ? rank->world->index + 1 : 0; i < job->worlds.count; i++) {
        if (job->worlds.items[i]->size > 0)
            return job->worlds.items[i]->ranks;
    }
    return NULL;
}

const struct job_event *rank_last_event(const struct rank *rank, const char *kind)
{
    const struct job_event *last = NULL;
    RANK_FOR_EACH_EVENT (event, rank, kind) {
        last = event;
    }
    return last;
}

const char *rank_fact(const struct rank *rank, const char *kind, const char *key)
{
    const struct job_event *event = rank_event(rank, kind, NULL);
    return event ? event_text(event, key) : "";
}

int64_t rank_fact_number(const struct rank *rank, const char *kind, const char *key)
{
    const struct job_event *event = rank_event(rank, kind, NULL);
    return event ? job_event_int(event, key, 0) : 0;
}

const char *event_text(const struct job_event *event, const char *key)
{
    const char *text = job_event_text(event, key);
    return text ? text : "";
}

const struct place *event_place(const struct job_event *event)
{
    const struct place *place = place_user_place(event->site);
    return place ? place : stack_user_place(event->stack);
}

bool job_has_ended(const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job) {
        bool died = rank->end->how != STATE_END_NONE && rank->end->how != STATE_END_FINALIZED;
        if (died || (rank->life == RANK_SILENT && !rank->buffered))
            return !job->running;
    }
    return false;
}

bool rank_uses_open_mpi(const struct rank *rank)
{
    return text_starts_with(rank_fact(rank, "mpi", "version"), "Open MPI");
}

bool rank_runs_r(const struct rank *rank)
{
    return rank_event(rank, "r-session", NULL);
}

/* A buffered state may be older than the log, which tells when MPI_Init returned. */
bool rank_is_starting(const struct rank *rank)
{
    return rank->life != RANK_NO_STATE && rank->summary->stage == STATE_INITIALIZING &&
           !rank->end->ready_ns && !rank_event(rank, "mpi", NULL);
}
