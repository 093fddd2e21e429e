#include "diagnose/waits/proof.h"

#include "base/human.h"
#include "model/describe.h"

/* With any of these, a rank may have calls that we know nothing of. */
#define BLIND_GAPS (STATE_GAP_THREADS | STATE_GAP_REQUESTS | STATE_GAP_UNKNOWN_TEAM)

bool rank_counts_all_messages(const struct rank *rank)
{
    return !(rank->summary->gaps & STATE_GAP_TALLIES);
}

/* A thread that another cancels leaves its call too, but the job goes on only where the other may
 * call MPI in its place. */
static bool threads_can_interrupt(const struct rank *rank)
{
    return rank->watch->wakeup.signal || rank->summary->thread_level >= STATE_SERIALIZED ||
           rank->thread_count > 1;
}

static bool is_blocked_in_mpi(const struct rank *rank, uint32_t tid)
{
    const struct rank_thread *thread = rank_find_thread(rank, tid);
    return thread && thread_is_blocked(thread);
}

/* An idle pool, or a thread at a barrier, does nothing until another lets it. */
static bool awaits_other_thread(const struct rank_stack *thread)
{
    return !(thread->flags & STATE_STACK_TIMED) &&
           (thread->activity == STATE_ACTIVITY_WAITING || thread->waits_for);
}

/* Unlike the threads that a GPU's driver or an allocator keeps for itself. */
static bool runs_program(const struct rank *rank, const struct rank_stack *thread)
{
    for (size_t i = 0; i < thread->stack->depth; i++)
        if (place_is_callers(rank, thread->stack->frames[i]))
            return true;
    return thread->stack->depth == 0;
}

static const struct rank_stack *find_active_thread(const struct rank *rank)
{
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct rank_stack *thread = &rank->stacks[i];
        if (!(thread->flags & STATE_STACK_MPI_OWN) && !is_blocked_in_mpi(rank, thread->tid) &&
            !awaits_other_thread(thread) && runs_program(rank, thread))
            return thread;
    }
    return NULL;
}

bool rank_may_be_woken(const struct rank *rank)
{
    return rank->watch->wakeup.source ||
           (threads_can_interrupt(rank) &&
            (!(rank->watch->flags & STATE_WATCH_LOOKED) || find_active_thread(rank)));
}

static const char *describe_source(const struct rank *rank)
{
    const struct state_wakeup *wakeup = &rank->watch->wakeup;
    const struct rank_stack *thread = find_active_thread(rank);
    if (wakeup->source == STATE_WAKEUP_TIMER)
        return job_words(rank->world->job, "has a timer, last seen with %s%s to go",
                         wakeup->seconds == UINT16_MAX ? "over " : "",
                         human_duration(wakeup->seconds).text);
    if (wakeup->source == STATE_WAKEUP_CPU_LIMIT)
        return "has a limit on its CPU time";
    if (wakeup->source)
        return wakeup->source == STATE_WAKEUP_CHILD ? "has a child process" : "may get input";
    return thread ? job_words(rank->world->job, "has another active thread (%u)", thread->tid)
                  : "may have other threads";
}

const char *rank_describe_waker(const struct rank *rank)
{
    int signal = rank->watch->wakeup.signal;
    return job_words(rank->world->job, "%s%s%s, which could end the wait", describe_source(rank),
                     signal ? ", and a handler for " : "",
                     signal ? describe_signal(signal).text : "");
}

static bool all_callers_blocked(const struct rank *rank)
{
    uint32_t blocked = 0;
    uint64_t progress = rank->summary->spilled_progress;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct state_call *calls;
        if (thread_is_blocked(&rank->threads[i]))
            blocked++;
        else if (thread_waits(&rank->threads[i], &calls) > 0)
            return false;
        progress += rank->threads[i].progress;
    }
    /* The watchdog's clock is only right if it has seen the latest call. Threads that have ended
     * are in its sum and not in ours. */
    if (blocked == 0 || progress > rank->watch->progress)
        return false;
    if (rank->summary->thread_level != STATE_MULTIPLE)
        return true;
    return (rank->watch->flags & STATE_WATCH_LOOKED) && rank->watch->program_threads == blocked;
}

bool rank_is_proven(const struct rank *rank)
{
    if (!rank_is_steady(rank) || (rank->summary->gaps & BLIND_GAPS))
        return false;
    if (rank_reached_finalize(rank))
        return true;
    return rank->status == STATUS_INSIDE && rank_idle_seconds(rank) >= SETTLED_SECONDS &&
           all_callers_blocked(rank) && !rank_may_be_woken(rank);
}
