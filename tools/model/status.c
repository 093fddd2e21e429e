#include "model/status.h"

#include "model/events.h"

#include <math.h>
#include <string.h>

/* How much shorter than the longest a rank's life must be for it to have frozen. */
#define FROZEN_SECONDS 2.0

bool request_is_claim(const struct state_request_entry *request)
{
    return call_kind(request->call.call) == CALL_KIND_PROBE;
}

bool request_is_pending(const struct state_request_entry *request)
{
    return !request_is_claim(request) &&
           (request->status == STATE_REQUEST_ACTIVE || request->status == STATE_REQUEST_CANCELLING);
}

bool request_is_awaited(const struct state_request_entry *request, const struct state_call *wait)
{
    return wait->wait.set && request->set == wait->wait.set && request_is_pending(request);
}

const struct state_call *thread_call(const struct rank_thread *thread)
{
    return thread->poll_count ? &thread->polls[0] : &thread->call;
}

enum status thread_status(const struct rank *rank, const struct rank_thread *thread)
{
    if (rank->status == STATUS_UNKNOWN || rank->status == STATUS_FINISHED)
        return rank->status;
    return thread ? thread->status : STATUS_OUTSIDE;
}

/* A library of MPI's that we do not know is taken for the user's, so compare the binaries. */
bool place_is_callers(const struct rank *rank, const struct place *place)
{
    if (place->owner != OWNER_USER || !place->object)
        return false;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct place *caller = rank_place(rank, rank->threads[i].call.site);
        if (caller && caller->object && strcmp(caller->object, place->object) == 0)
            return true;
    }
    return strcmp(place->object, rank->world->program) == 0;
}

bool thread_is_blocked(const struct rank_thread *thread)
{
    enum call_kind kind = call_kind(thread->call.call);
    return thread->phase == STATE_INSIDE && !call_has(thread->call.call, CALL_POLL) &&
           ((kind != CALL_KIND_INIT && kind != CALL_KIND_FINALIZE) ||
            (thread->call.flags & STATE_CALL_BESIDE_OTHERS));
}

size_t thread_waits(const struct rank_thread *thread, const struct state_call **calls)
{
    if (!thread_is_blocked(thread) && thread->poll_count > 0) {
        *calls = thread->polls;
        return thread->poll_count;
    }
    *calls = &thread->call;
    return thread_is_blocked(thread) ||
           (thread->phase == STATE_INSIDE && call_has(thread->call.call, CALL_POLL));
}

const struct rank_stack *rank_find_stack(const struct rank *rank, uint32_t tid)
{
    for (size_t i = 0; i < rank->stack_count; i++)
        if (rank->stacks[i].tid == tid)
            return &rank->stacks[i];
    return NULL;
}

const struct stack *rank_call_stack(const struct rank *rank, const struct state_call *call)
{
    const struct stack *stack = NULL, *path = NULL;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct rank_thread *thread = &rank->threads[i];
        path = call == &thread->call ? thread->path : path;
        if (call != &thread->call || thread->phase != STATE_INSIDE)
            continue;
        const struct rank_stack *seen = rank_find_stack(rank, thread->tid);
        stack = seen ? seen->stack : NULL;
        if (!stack && thread->tid == (uint32_t)rank->end->tid)
            stack = rank_end_stack(rank);
    }
    /* The paths of other calls are fetched rank by rank, which only so many can afford. */
    if (!stack_user_place(stack) && call->path)
        stack = !path && rank_history_if_few(rank, &rank->world->job->source->path_ranks)
                    ? rank_path(rank, call->path)
                    : path;
    if (!stack_user_place(stack))
        return NULL;

    /* MPI may have called the program back, and then the stack's site is not the call's. */
    const struct place *caller = rank_user_place(rank, call->site);
    for (size_t i = 0; caller && i <= stack->site; i++)
        if (stack->frames[i]->source == caller->source)
            return stack;
    return caller && caller->line ? NULL : stack;
}

const struct place *rank_call_place(const struct rank *rank, const struct state_call *call)
{
    const struct stack *stack = rank_call_stack(rank, call);
    return stack ? stack_user_place(stack) : rank_user_place(rank, call->site);
}

bool rank_is_steady(const struct rank *rank)
{
    if (rank->life == RANK_NO_STATE || rank->moved || rank->damaged || rank->stale)
        return false;
    for (size_t i = 0; i < rank->thread_count; i++)
        if (rank->threads[i].phase == STATE_EDITING && rank->threads[i].poll_count == 0)
            return false;
    return true;
}

/* A thread that waits for another thread does nothing of its own. */
static bool thread_is_busy(const struct rank *rank, const struct rank_thread *thread)
{
    const struct rank_stack *stack = rank_find_stack(rank, thread->tid);
    return stack && stack->activity != STATE_ACTIVITY_LOCK &&
           stack->activity != STATE_ACTIVITY_JOIN && stack->activity != STATE_ACTIVITY_WAITING;
}

bool thread_runs_callback(const struct rank *rank, const struct rank_thread *thread)
{
    const struct rank_stack *look = rank_find_stack(rank, thread->tid);
    if (!look || !thread_is_blocked(thread))
        return false;
    const struct place *const *frame = look->stack->frames, *const *end =
                                                                frame + look->stack->depth;
    while (frame != end && (*frame)->owner == OWNER_SYSTEM)
        frame++;
    if (frame == end || (*frame)->owner != OWNER_USER)
        return false;

    const struct place *inner = *frame, *caller = rank_place(rank, thread->call.site);
    while (frame != end && (*frame)->owner != OWNER_MPI)
        frame++;
    /* A script's frames have no binary. */
    return frame != end &&
           (inner->object ? place_is_callers(rank, inner) : caller && !caller->object);
}

static enum status judge_threads(const struct rank *rank)
{
    enum status status = STATUS_OUTSIDE;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct rank_thread *thread = &rank->threads[i];
        const struct state_call *calls;
        if (thread_runs_callback(rank, thread))
            return STATUS_OUTSIDE;
        if (thread_waits(thread, &calls) > 0)
            status = thread->status > status ? thread->status : status;
        else if (rank->summary->thread_level == STATE_MULTIPLE && thread_is_busy(rank, thread))
            return STATUS_OUTSIDE;
    }
    return status;
}

static double lifetime(const struct rank *rank)
{
    const struct state_end *end = rank->end;
    bool known = end->ready_ns && end->alive_ns > end->ready_ns;
    return known ? (double)(end->alive_ns - end->ready_ns) / 1e9 : 0;
}

/* Seconds since MPI_Init, as the greatest over a world's ranks. */
struct latest {
    double heartbeat, progress;
};

static bool is_frozen(const struct rank *rank, struct latest latest)
{
    if (rank->life != RANK_SILENT || rank->moved || (rank->watch->flags & STATE_WATCH_STOPPED))
        return false;
    double lag = latest.heartbeat - lifetime(rank) - rank->unseen_seconds;
    if (rank->world->job->running)
        return true;
    /* One that had long been waiting may just have been the first that the launcher ended. */
    return lag > FROZEN_SECONDS &&
           (rank_idle_seconds(rank) < SETTLED_SECONDS || latest.progress > lifetime(rank));
}

/* A rank that was told to end, or lost its launcher, is still taken to be where it was. */
static bool died_by_itself(const struct rank *rank)
{
    const struct state_end *end = rank->end;
    bool orphaned = (!(end->flags & STATE_END_MAIN_THREAD) && death_is_library_exit(rank)) ||
                    death_is_by_launcher_event(rank);
    return rank->life == RANK_ENDED && end->how != STATE_END_SIGNAL && !end->request.signal &&
           !orphaned;
}

static enum status judge_rank(const struct rank *rank, struct latest latest)
{
    if (rank->life == RANK_NO_STATE)
        return STATUS_UNKNOWN;
    if (rank->summary->stage >= STATE_FINALIZING)
        return rank->summary->stage == STATE_FINALIZED ? STATUS_FINISHED : STATUS_FINALIZING;
    if (died_by_itself(rank))
        return STATUS_DEAD;
    if (rank->summary->stage == STATE_INITIALIZING)
        return STATUS_STARTING;
    return is_frozen(rank, latest) ? STATUS_FROZEN : judge_threads(rank);
}

static void judge_stall(struct job *job)
{
    bool any = false;
    job->stalled = job->quiet = true;
    JOB_FOR_EACH_RANK (rank, job) {
        if (rank->status >= STATUS_FINISHED) /* it can make no progress */
            continue;
        const struct state_watch *watch = rank->watch;
        double idle = rank_sure_idle_seconds(rank);
        bool timed_out = idle > 0 && watch->timeout_ticks > 0 &&
                         watch->tick - watch->progress_tick >= watch->timeout_ticks;
        bool unusual = idle >= SETTLED_SECONDS && (watch->flags & STATE_WATCH_QUIET) &&
                       !(watch->flags & STATE_WATCH_OWN_TIMEOUT);
        job->stalled &= timed_out;
        job->quiet &= timed_out || unusual;
        if (!any || idle < job->idle_seconds)
            job->idle_seconds = idle;
        any = true;
    }
    job->stalled &= any;
    job->quiet &= any;
}

static void judge_world(struct world *world)
{
    struct latest latest = { 0 };
    struct rank *end = world->ranks + world->size;
    for (const struct rank *rank = world->ranks; rank < end; rank++) {
        latest.heartbeat = fmax(latest.heartbeat, lifetime(rank));
        latest.progress = fmax(latest.progress, lifetime(rank) - rank_idle_seconds(rank));
    }
    for (struct rank *rank = world->ranks; rank < end; rank++)
        rank->status = judge_rank(rank, latest);
}

void status_judge(struct job *job)
{
    for (size_t i = 0; i < job->worlds.count; i++)
        judge_world(job->worlds.items[i]);
    job->finished = true;
    JOB_FOR_EACH_RANK (rank, job)
        job->finished &= rank_reached_finalize(rank) || rank->status == STATUS_UNKNOWN;
    judge_stall(job);
}
