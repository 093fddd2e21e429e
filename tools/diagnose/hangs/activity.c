#include "diagnose/hangs/say.h"

enum { LOCKS_SHOWN = 2 };

static bool is_waiting_in_mpi(const struct rank *rank, uint32_t tid)
{
    const struct state_call *calls;
    const struct rank_thread *thread = rank_find_thread(rank, tid);
    return thread && thread_waits(thread, &calls) > 0 && !thread_runs_callback(rank, thread);
}

static bool waits_for_thread(const struct rank_stack *thread)
{
    return thread->activity == STATE_ACTIVITY_JOIN || thread->activity == STATE_ACTIVITY_WAITING;
}

const struct rank_stack *activity_thread(const struct rank *rank)
{
    const struct rank_stack *first = NULL;
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct rank_stack *thread = &rank->stacks[i];
        if ((thread->flags & STATE_STACK_MPI_OWN) || is_waiting_in_mpi(rank, thread->tid))
            continue;
        /* Behind a join or a barrier, the thread that still works says more. */
        if (!first ? !waits_for_thread(thread)
                   : thread->activity == STATE_ACTIVITY_RUNNING || thread->tid == first->waits_for)
            return thread;
        first = first ? first : thread;
    }
    return first;
}

const char *say_activity(struct hang *hang, const struct rank_stack *thread)
{
    switch (thread ? thread->activity : STATE_ACTIVITY_UNKNOWN) {
    case STATE_ACTIVITY_RUNNING:
        return "computing";
    case STATE_ACTIVITY_SYSCALL:
        return job_words(hang->job, "blocked in the system call %s%s%s", thread->syscall,
                         *thread->file ? " on " : "", thread->file);
    case STATE_ACTIVITY_SLEEPING:
        return job_words(hang->job, "sleeping in %s",
                         *thread->syscall ? thread->syscall : "a timer");
    case STATE_ACTIVITY_LOCK:
        return *thread->file ? job_words(hang->job, "waiting in %s for a lock on %s",
                                         thread->syscall, thread->file)
                             : "waiting for a lock (a mutex)";
    case STATE_ACTIVITY_JOIN:
        return "waiting for another thread to end";
    case STATE_ACTIVITY_WAITING:
        return "waiting on a lock, condition or semaphore";
    case STATE_ACTIVITY_PAGING:
        return "waiting for memory to be paged in";
    case STATE_ACTIVITY_STOPPED:
        return "stopped by a signal or a debugger";
    default:
        return "outside MPI";
    }
}

bool activity_note_locks(struct hang *hang, struct finding *finding, const struct rank *rank)
{
    int shown = 0;
    for (size_t i = 0; i < rank->stack_count && shown < LOCKS_SHOWN; i++) {
        const struct rank_stack *thread = &rank->stacks[i];
        if (thread->activity != STATE_ACTIVITY_LOCK || !thread->waits_for)
            continue;
        const struct rank_stack *holder = rank_find_stack(rank, thread->waits_for);
        const struct place *place = stack_user_place(thread->stack);
        const char *held = "a thread that is not on record, and may have ended";
        if (holder == thread)
            held = "the same thread";
        else if (holder)
            held = job_words(hang->job, "thread %u, which is %s%s", holder->tid,
                             is_waiting_in_mpi(rank, holder->tid) ? "waiting in MPI"
                                                                  : say_activity(hang, holder),
                             place_at(stack_user_place(holder->stack)));
        finding_evidence(finding, "thread %u of %s waits%s for a mutex held by %s", thread->tid,
                         describe_rank(rank), place_at(place), held);
        finding_site_in(finding, rank, NULL, place);
        shown++;
    }
    return shown > 0;
}
