#include "diagnose/waits/census.h"

#include "base/alloc.h"
#include "diagnose/deaths/death.h"
#include "diagnose/waits/wakers.h"

#include <math.h>
#include <string.h>

/* How much shorter than the longest a rank's life must be for it to have frozen. */
#define FROZEN_SECONDS 2.0

/* With any of these, a rank may have calls that we know nothing of. */
#define BLIND_GAPS (STATE_GAP_THREADS | STATE_GAP_REQUESTS | STATE_GAP_UNKNOWN_TEAM)

bool rank_counts_all_messages(const struct rank *rank)
{
    return !(rank->summary->gaps & STATE_GAP_TALLIES);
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
           kind != CALL_KIND_INIT && kind != CALL_KIND_FINALIZE;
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

static bool is_waiting(const struct rank *rank)
{
    bool waiting = false;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct state_call *calls;
        if (thread_runs_callback(rank, &rank->threads[i]))
            return false;
        if (thread_waits(&rank->threads[i], &calls) > 0)
            waiting = true;
        else if (rank->summary->thread_level == STATE_MULTIPLE &&
                 thread_is_busy(rank, &rank->threads[i]))
            return false;
    }
    return waiting;
}

static double lifetime(const struct rank *rank)
{
    const struct state_end *end = rank->end;
    bool known = end->ready_ns && end->alive_ns > end->ready_ns;
    return known ? (double)(end->alive_ns - end->ready_ns) / 1e9 : 0;
}

/* Seconds since MPI_Init, as the greatest over a world's ranks. */
struct horizon {
    double heartbeat, progress;
};

static bool is_frozen(const struct rank *rank, struct horizon latest)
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
    bool orphaned = !(end->flags & STATE_END_MAIN_THREAD) && death_is_library_exit(rank);
    return rank->life == RANK_ENDED && end->how != STATE_END_SIGNAL && !end->request.signal &&
           !orphaned;
}

static enum stance stance_of(const struct rank *rank, struct horizon latest)
{
    if (rank->life == RANK_NO_STATE)
        return STANCE_UNKNOWN;
    if (rank->summary->stage >= STATE_FINALIZING)
        return STANCE_FINISHED;
    if (died_by_itself(rank))
        return STANCE_DEAD;
    if (rank->summary->stage == STATE_INITIALIZING)
        return STANCE_STARTING;
    if (is_frozen(rank, latest))
        return STANCE_FROZEN;
    return is_waiting(rank) ? STANCE_WAITING : STANCE_OUTSIDE;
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

static bool is_proven(const struct rank *rank, enum stance stance)
{
    const struct state_summary *summary = rank->summary;
    if (!rank_is_steady(rank) || (summary->gaps & BLIND_GAPS))
        return false;
    if (stance == STANCE_FINISHED)
        return true;
    return stance == STANCE_WAITING && rank_idle_seconds(rank) >= SETTLED_SECONDS &&
           all_callers_blocked(rank) && !rank_may_be_woken(rank);
}

static bool could_progress(const struct standing *standing)
{
    return standing->stance != STANCE_UNKNOWN && standing->stance != STANCE_FROZEN &&
           standing->stance != STANCE_DEAD && standing->rank->summary->stage != STATE_FINALIZED;
}

static void judge_stall(struct census *census)
{
    bool any = false;
    census->stalled = census->quiet = true;
    for (uint32_t i = 0; i < census->count; i++) {
        if (!could_progress(&census->ranks[i]))
            continue;
        const struct rank *rank = census->ranks[i].rank;
        const struct state_watch *watch = rank->watch;
        double idle = rank_sure_idle_seconds(rank);
        bool timed_out = idle > 0 && watch->timeout_ticks > 0 &&
                         watch->tick - watch->progress_tick >= watch->timeout_ticks;
        bool unusual = idle >= SETTLED_SECONDS && (watch->flags & STATE_WATCH_QUIET) &&
                       !(watch->flags & STATE_WATCH_OWN_TIMEOUT);
        census->stalled &= timed_out;
        census->quiet &= timed_out || unusual;
        if (!any || idle < census->idle_seconds)
            census->idle_seconds = idle;
        any = true;
    }
    census->stalled &= any;
    census->quiet &= any;
}

static void add_world(struct census *census, const struct world *world)
{
    struct horizon latest = { 0 };
    for (int i = 0; i < world->size; i++) {
        const struct rank *rank = &world->ranks[i];
        latest.heartbeat = fmax(latest.heartbeat, lifetime(rank));
        latest.progress = fmax(latest.progress, lifetime(rank) - rank_idle_seconds(rank));
    }

    for (int i = 0; i < world->size; i++) {
        const struct rank *rank = &world->ranks[i];
        enum stance stance = stance_of(rank, latest);
        census->ranks[census_index(census, rank)] =
            (struct standing){ rank, stance, is_proven(rank, stance) };
        census->finished &= stance == STANCE_FINISHED || stance == STANCE_UNKNOWN;
    }
}

void census_take(struct census *census, const struct job *job)
{
    *census = (struct census){ .job = job, .finished = true };
    census->world_starts = xcalloc(job->worlds.count + 1, sizeof *census->world_starts);
    for (size_t i = 0; i < job->worlds.count; i++) {
        census->world_starts[i] = census->count;
        census->count += (uint32_t)job->worlds.items[i]->size;
    }
    census->ranks = xcalloc(census->count + 1, sizeof *census->ranks);
    for (size_t i = 0; i < job->worlds.count; i++)
        add_world(census, job->worlds.items[i]);
    judge_stall(census);
}

void census_free(struct census *census)
{
    free(census->ranks);
    free(census->world_starts);
}

const struct rank_history *ration_history(struct ration *ration, const struct rank *rank)
{
    size_t known;
    if (!map_get_index(&ration->fetched, (uintptr_t)rank, &known)) {
        if (ration->fetched.count == RATION_HISTORIES)
            return NULL;
        map_put_index(&ration->fetched, (uintptr_t)rank, 0);
    }
    return rank_history(rank);
}

void ration_free(struct ration *ration)
{
    map_free(&ration->fetched);
}
