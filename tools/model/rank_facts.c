#include "model/rank_facts.h"

#include "base/text.h"
#include "model/events.h"

bool job_has_ended(const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job) {
        bool died = rank->end->how != STATE_END_NONE && rank->end->how != STATE_END_FINALIZED;
        if (died || (rank->life == RANK_SILENT && !rank->unheard))
            return !job->running;
    }
    return false;
}

bool rank_uses_open_mpi(const struct rank *rank)
{
    return text_starts_with(rank_fact(rank, EVENT_mpi, FIELD_version), "Open MPI");
}

bool rank_runs_r(const struct rank *rank)
{
    return rank_event(rank, EVENT_r_session, NULL);
}

/* A copy of format 1 may be older than the log, which tells when MPI_Init returned. */
bool rank_is_starting(const struct rank *rank)
{
    return rank->life != RANK_NO_STATE && rank->summary->stage == STATE_INITIALIZING &&
           !rank->end->ready_ns && !rank_event(rank, EVENT_mpi, NULL);
}
