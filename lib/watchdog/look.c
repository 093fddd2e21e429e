#include "watchdog/look.h"

#include <string.h>

#include "record/tables/growth.h"
#include "system/futex.h"
#include "system/task.h"
#include "watchdog/activity.h"
#include "watchdog/call_stack.h"
#include "watchdog/origin.h"
#include "watchdog/wakeup.h"

struct meter {
    pid_t tid;
    uint64_t cpu_ns;
    int64_t at_ms;
};

/* A page is touched only once there are threads to fill it. */
static struct state_stack threads[2][LOOK_THREADS_MAX];
static struct look latest, previous;
static struct meter meters[LOOK_THREADS_MAX];
static size_t meter_count;

static struct meter read_meter(pid_t tid)
{
    return (struct meter){ tid, task_cpu_ns(tid), monotonic_ms() };
}

static size_t at_most_room(size_t count)
{
    return count < LOOK_THREADS_MAX ? count : LOOK_THREADS_MAX;
}

void look_start_meters(void)
{
    pid_t tids[LOOK_THREADS_MAX];

    meter_count = at_most_room(task_list(tids, LOOK_THREADS_MAX));
    for (size_t i = 0; i < meter_count; i++)
        meters[i] = read_meter(tids[i]);
}

void look_forget(void)
{
    latest.count = 0;
    meter_count = 0;
}

static uint32_t saturate(uint64_t value)
{
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static void measure_cpu(struct state_stack *thread)
{
    struct meter now = read_meter((pid_t)thread->tid);

    for (size_t i = 0; i < meter_count; i++) {
        if (meters[i].tid == now.tid && meters[i].cpu_ns <= now.cpu_ns) {
            thread->cpu_ms = saturate((now.cpu_ns - meters[i].cpu_ns) / 1000000);
            thread->window_ms = saturate((uint64_t)(now.at_ms - meters[i].at_ms));
        }
    }
}

/* Threads are seen one after another. One that has run may have woken one that was seen before. */
static bool has_not_run(pid_t tid)
{
    for (size_t i = 0; i < meter_count; i++)
        if (meters[i].tid == tid)
            return meters[i].cpu_ns && meters[i].cpu_ns == task_cpu_ns(tid);
    return false;
}

static const struct state_stack *find_previous(uint32_t tid)
{
    for (size_t i = 0; i < previous.count; i++)
        if (previous.threads[i].tid == tid && previous.threads[i].depth > 0)
            return &previous.threads[i];
    return NULL;
}

static uint16_t count_steady(const struct state_stack *before, const struct state_stack *now)
{
    uint16_t same = 0;

    while (same < before->steady && same < now->depth &&
           before->frames[before->depth - 1 - same] == now->frames[now->depth - 1 - same])
        same++;
    return same;
}

static void compare_with_previous(struct state_stack *thread)
{
    const struct state_stack *before = find_previous(thread->tid);

    thread->looks = (thread->depth > 0) + (before ? before->looks : 0);
    /* On an overloaded host a running thread is often missed. */
    if (before && thread->depth == 0) {
        thread->depth = before->depth;
        memcpy(thread->frames, before->frames, sizeof thread->frames);
    }
    thread->steady = before ? count_steady(before, thread) : (uint16_t)thread->depth;
}

static void take_stack(struct state_stack *thread, thread_stack_patience *patience)
{
    enum { WAIT_MS = 2000, WAIT_IN_CALL_MS = 200 };
    pid_t tid = (pid_t)thread->tid;
    size_t depth = thread_stack(tid, thread->frames, STATE_STACK_FRAMES,
                                call_stack_is_open(tid) ? WAIT_IN_CALL_MS : WAIT_MS, patience);

    if (depth == 0 && !find_previous(thread->tid))
        depth = call_stack(tid, thread->frames);
    thread->depth = (uint32_t)depth;
}

static bool has_called_mpi(const struct state *state, uint32_t tid)
{
    for (size_t i = 0; i < state_count(state, SECTION_threads); i++)
        if (__atomic_load_n(&state->threads[i].tid, __ATOMIC_RELAXED) == tid)
            return true;
    return false;
}

/* A thread that cannot be read, for want of a descriptor, still counts. */
static bool is_alive(pid_t tid, struct task_status *status)
{
    *status = (struct task_status){ 0 };
    return task_read_status(tid, status) ? status->state != 'Z' : task_exists(tid);
}

static bool look_at(pid_t tid, const struct state *state, thread_stack_patience *patience,
                    struct state_stack *thread)
{
    struct task_status status;

    if (origin_is_ours((uint32_t)tid) || !is_alive(tid, &status))
        return false;
    *thread = (struct state_stack){ .tid = (uint32_t)tid };
    memcpy(thread->name, status.name, sizeof thread->name);
    measure_cpu(thread);
    activity_read(thread, &status);
    take_stack(thread, patience);
    compare_with_previous(thread);
    if (tid == getpid())
        thread->flags |= STATE_STACK_MAIN;
    if (!has_called_mpi(state, thread->tid) && origin_is_mpi(thread, status.birth))
        thread->flags |= STATE_STACK_MPI_OWN;
    if (origin_waits_in_pool(thread) && !call_stack_is_open(tid) && has_not_run(tid))
        thread->flags |= STATE_STACK_IDLE;
    return true;
}

/* A thread that is made while we look could be missed along with its maker, which has ended. */
static size_t count_unseen(const pid_t *seen, size_t seen_count)
{
    pid_t tids[LOOK_THREADS_MAX];
    size_t count = task_list(tids, LOOK_THREADS_MAX);
    size_t unseen = count - at_most_room(count);

    for (size_t i = 0; i < at_most_room(count); i++) {
        size_t j = 0;

        while (j < seen_count && seen[j] != tids[i])
            j++;
        unseen += j == seen_count;
    }
    return unseen;
}

const struct look *look_take(const struct state *state, thread_stack_patience *patience)
{
    pid_t tids[LOOK_THREADS_MAX];
    size_t count = at_most_room(task_list(tids, LOOK_THREADS_MAX));

    previous = latest;
    latest = (struct look){ .threads = threads[previous.threads == threads[0]] };
    latest.wakeup = wakeup_find();
    for (size_t i = 0; i < count; i++) {
        if (!patience())
            return NULL;
        latest.count += look_at(tids[i], state, patience, &latest.threads[latest.count]);
    }
    latest.unseen = count ? count_unseen(tids, count) : 0;
    look_start_meters();
    return patience() ? &latest : NULL;
}

const struct state_stack *look_first_like(const struct look *look, const struct state_stack *thread)
{
    const struct state_stack *other = look->threads;

    /* The innermost address of a running thread is different every time. */
    size_t skipped = thread->activity == STATE_ACTIVITY_RUNNING && thread->depth > 1;
    while (other != thread &&
           (other->depth != thread->depth || other->activity != thread->activity ||
            memcmp(other->frames + skipped, thread->frames + skipped,
                   (thread->depth - skipped) * sizeof *thread->frames) != 0))
        other++;
    return other;
}

enum interest { CALLS_MPI, DISTINCT, REPEATED, MPI_OWN, INTERESTS };

static enum interest interest_of(const struct look *look, const struct state_stack *thread,
                                 const struct state *state)
{
    if ((thread->flags & STATE_STACK_MAIN) || has_called_mpi(state, thread->tid))
        return CALLS_MPI;
    if (thread->flags & STATE_STACK_MPI_OWN)
        return MPI_OWN;
    return look_first_like(look, thread) == thread ? DISTINCT : REPEATED;
}

void look_save(const struct look *look, struct state *state)
{
    uint32_t saved = 0;
    uint32_t program_threads = (uint32_t)look->unseen;

    for (size_t i = 0; i < look->count; i++)
        program_threads += !(look->threads[i].flags & (STATE_STACK_MPI_OWN | STATE_STACK_IDLE));
    state->watch.threads = (uint32_t)(look->count + look->unseen);
    state->watch.program_threads = program_threads;
    state->watch.wakeup = look->wakeup;

    /* The count is 0 before any stack changes, and set only after all have. */
    __atomic_exchange_n(&STATE_COUNT(state, stacks), 0, __ATOMIC_SEQ_CST);
    for (enum interest interest = 0; interest < INTERESTS; interest++)
        for (size_t i = 0; i < look->count; i++)
            if (interest_of(look, &look->threads[i], state) == interest &&
                table_make_room(state, SECTION_stacks, saved + 1))
                state->stacks[saved++] = look->threads[i];
    __atomic_store_n(&STATE_COUNT(state, stacks), saved, __ATOMIC_RELEASE);
}

bool look_finds_others(void)
{
    enum { OURS_AND_A_ZOMBIE = 2 };
    pid_t tids[OURS_AND_A_ZOMBIE];
    size_t count = task_list(tids, OURS_AND_A_ZOMBIE);
    bool found = count > OURS_AND_A_ZOMBIE;
    struct task_status status;

    for (size_t i = 0; !found && i < count; i++)
        found = !origin_is_ours((uint32_t)tids[i]) && is_alive(tids[i], &status);
    return found;
}
