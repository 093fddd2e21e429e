#include "model/rank_facts.h"

#include "base/text.h"
#include "model/events.h"

#include <signal.h>
#include <string.h>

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

const struct rank_thread *death_thread(const struct rank *rank)
{
    const struct rank_thread *thread = rank_find_thread(rank, (uint32_t)rank->end->tid);
    return thread || !rank->thread_count ? thread : &rank->threads[0];
}

bool death_is_in_call(const struct rank *rank)
{
    const struct rank_thread *thread = death_thread(rank);
    return thread && thread->tid == (uint32_t)rank->end->tid && thread->phase == STATE_INSIDE;
}

bool death_is_library_exit(const struct rank *rank)
{
    bool failed_late = rank->end->how == STATE_END_FINALIZED && rank->end->code != 0;
    /* The pipe that broke may be MPI's connection to a rank that died. */
    bool lost_pipe = rank->end->how == STATE_END_SIGNAL && rank->end->request.signal == SIGPIPE;
    if (rank->end->how != STATE_END_EXIT && !failed_late && !lost_pipe)
        return false;
    const struct stack *stack = rank_end_stack(rank);
    for (size_t i = 0; stack && i < stack->depth; i++) {
        enum place_owner owner = stack->frames[i]->owner;
        if (owner == OWNER_USER || owner == OWNER_MPI)
            return owner == OWNER_MPI;
    }
    return !stack && death_is_in_call(rank);
}

/* An error of the call itself does not reach the handler from the loop of events. A peer's hang-up
 * does, but through its transport. */
bool death_is_by_launcher_event(const struct rank *rank)
{
    const struct stack *stack = death_is_library_exit(rank) ? rank_end_stack(rank) : NULL;
    bool is_in_handler = false;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const char *function = stack->frames[i]->function;
        if (function && is_in_handler && text_starts_with(function, "mca_btl_"))
            return false;
        if (function && is_in_handler && strcmp(function, "event_base_loop") == 0)
            return true;
        is_in_handler |=
            function && strcmp(function, "ompi_mpi_errors_are_fatal_comm_handler") == 0;
    }
    return false;
}

const struct rank_thread *rank_find_thread(const struct rank *rank, uint32_t tid)
{
    for (size_t i = 0; i < rank->thread_count; i++)
        if (rank->threads[i].tid == tid)
            return &rank->threads[i];
    return NULL;
}

const char *rank_init_name(const struct rank *rank)
{
    return call_name(rank->summary->init_call == CALL_Session_init ? CALL_Session_init : CALL_Init);
}

const char *rank_finalize_name(const struct rank *rank)
{
    bool is_session = rank->summary->finalize_call == CALL_Session_finalize;
    return call_name(is_session ? CALL_Session_finalize : CALL_Finalize);
}
