#include "diagnose/deaths/death_order.h"

#include "base/map.h"
#include "diagnose/deaths/death.h"

#include <math.h>
#include <signal.h>

#define INIT_SPREAD_SECONDS 0.2 /* between the hosts' returns from MPI_Init */
#define CLOCK_DRIFT 1e-4
#define SHUTDOWN_SECONDS 60 /* an end this soon after a handled SIGTERM is the answer to it */
#define HANDLER_SECONDS 2.5 /* a fault that was survived is off the record by then */

static double seconds_between(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns >= from_ns ? (double)(to_ns - from_ns) / 1e9 : -(double)(from_ns - to_ns) / 1e9;
}

static bool is_from_outside(const struct state_request *request)
{
    if (request->sender == STATE_SENDER_KERNEL) /* on behalf of a terminal */
        return request->signal == SIGHUP || request->signal == SIGINT || request->signal == SIGQUIT;
    return request->signal && request->sender != STATE_SENDER_SELF;
}

static bool was_told(const struct state_end *end)
{
    if (!is_from_outside(&end->request) || end->how == STATE_END_FAULT)
        return false;
    if (end->how == STATE_END_NONE)
        return seconds_between(end->request.at_ns, end->alive_ns) < SHUTDOWN_SECONDS;
    return end->request.at_ns <= end->ended_ns &&
           seconds_between(end->request.at_ns, end->ended_ns) < SHUTDOWN_SECONDS;
}

/* A thread of the MPI library ends the process when the launcher's daemon has gone. */
static bool lost_launcher(const struct rank *rank)
{
    return death_is_by_launcher_event(rank) ||
           (!(rank->end->flags & STATE_END_MAIN_THREAD) && death_is_library_exit(rank) &&
            !death_is_in_call(rank));
}

/* A handler may yet survive the fault, and an exit handler may yet call MPI_Finalize. */
static bool may_yet_recover(const struct state_end *end)
{
    bool open = end->how == STATE_END_EXIT || (end->flags & STATE_END_HANDLED);
    return open && !(end->flags & STATE_END_LEAVING) &&
           seconds_between(end->ended_ns, end->alive_ns) < HANDLER_SECONDS;
}

static bool has_settled(const struct job *job)
{
    if (job->running) {
        JOB_FOR_EACH_RANK (rank, job) {
            if (rank->life == RANK_ALIVE && rank_idle_seconds(rank) >= HANDLER_SECONDS)
                return true;
        }
    }
    return !job->running;
}

static bool classify(const struct rank *rank, bool settled, struct ending *ending)
{
    const struct state_end *end = rank->end;
    if (rank->life == RANK_NO_STATE ||
        (end->how == STATE_END_FINALIZED && !death_is_library_exit(rank)) ||
        (end->how == STATE_END_NONE && rank->summary->stage == STATE_FINALIZED) ||
        (end->how == STATE_END_NONE && rank->life == RANK_ALIVE) ||
        (!settled && may_yet_recover(end)))
        return false;
    *ending = (struct ending){ rank, FATE_OWN, end->ended_ns, NAN };
    if (was_told(end)) {
        ending->fate = FATE_TOLD;
        ending->at_ns = end->request.at_ns;
    } else if (lost_launcher(rank)) {
        ending->fate = FATE_TOLD;
    } else if (end->how == STATE_END_NONE) {
        ending->fate = FATE_VANISHED;
        ending->at_ns = end->alive_ns;
    }
    return true;
}

/* For each clock, the end record of a rank of the launched world that got through MPI_Init. */
static struct map find_origins(const struct world *launched)
{
    struct map origins = { 0 };
    for (int number = 0; number < launched->size; number++) {
        const struct state_end *end = launched->ranks[number].end;
        if (!end->clock || !end->ready_ns)
            continue;
        const struct state_end *origin = map_get(&origins, end->clock);
        if (!origin || end->ready_ns < origin->ready_ns)
            map_put(&origins, end->clock, (void *)end);
    }
    return origins;
}

static bool share_clock(const struct ending *a, const struct ending *b)
{
    return a->rank->end->clock && a->rank->end->clock == b->rank->end->clock;
}

bool ending_precedes(const struct ending *a, const struct ending *b, double seconds)
{
    if (share_clock(a, b))
        return seconds_between(a->at_ns, b->at_ns) > seconds;
    return b->job_time - a->job_time >
           seconds + INIT_SPREAD_SECONDS + CLOCK_DRIFT * fabs(b->job_time);
}

static bool seems_earlier(const struct ending *a, const struct ending *b)
{
    return share_clock(a, b) ? a->at_ns < b->at_ns : a->job_time < b->job_time;
}

void death_order_build(struct death_order *order, const struct job *job)
{
    *order = (struct death_order){ 0 };
    if (job->worlds.count == 0)
        return;
    struct map origins = find_origins(job->worlds.items[0]);
    bool settled = has_settled(job);
    JOB_FOR_EACH_RANK (rank, job) {
        struct ending ending;
        if (!classify(rank, settled, &ending))
            continue;
        const struct state_end *origin = map_get(&origins, ending.rank->end->clock);
        if (origin)
            ending.job_time = seconds_between(origin->ready_ns, ending.at_ns);
        ARRAY_PUSH(&order->endings, ending);
    }
    map_free(&origins);

    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct ending **earliest = &order->earliest[ending->fate];
        order->counts[ending->fate]++;
        if (!*earliest || seems_earlier(ending, *earliest))
            *earliest = ending;
    }
}

void death_order_free(struct death_order *order)
{
    ARRAY_FREE(&order->endings);
}
