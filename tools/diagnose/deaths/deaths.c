#include "diagnose/deaths/deaths.h"

#include "base/human.h"
#include "diagnose/deaths/death.h"
#include "diagnose/deaths/death_order.h"
#include "diagnose/deaths/killed.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <signal.h>

/* A launcher that sees a rank die waits a quarter of a second or more before it sends SIGTERM. */
#define LAUNCHER_PAUSE_SECONDS 0.15
/* A rank that has been silent for longer was not missed by the launcher: it may only be stopped. */
#define LAUNCHER_PAUSE_MAX_SECONDS 10
#define HEARTBEAT_LAG_SECONDS 0.5 /* on a busy host */
#define SAME_MOMENT_SECONDS 0.3
#define SAME_CAUSE_SECONDS 2

enum { OTHER_ENDS_SHOWN = 3 };

static bool same_way(const struct rank *a, const struct rank *b)
{
    const struct place *here = death_place(a);
    const struct place *there = death_place(b);
    return a->world == b->world && a->end->how == b->end->how && a->end->code == b->end->code &&
           a->end->fault.signal == b->end->fault.signal &&
           (a->end->how != STATE_END_SIGNAL || a->end->request.signal == b->end->request.signal) &&
           place_source(here) == place_source(there);
}

/* How likely an end is to be a cause, and not the echo of another rank's. */
enum likelihood { OFTEN_AN_ECHO, SOMETIMES_AN_ECHO, SELDOM_AN_ECHO };

static enum likelihood likelihood_as_cause(const struct rank *rank)
{
    if (rank->end->how == STATE_END_MPI_ERROR || death_is_library_exit(rank))
        return OFTEN_AN_ECHO;
    return rank->end->how == STATE_END_ABORT ? SOMETIMES_AN_ECHO : SELDOM_AN_ECHO;
}

static const struct ending *first_own_end(const struct death_order *order)
{
    const struct ending *earliest = order->earliest[FATE_OWN];
    const struct ending *first = earliest;
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (ending->fate == FATE_OWN && !ending_precedes(earliest, ending, 0) &&
            likelihood_as_cause(ending->rank) > likelihood_as_cause(first->rank))
            first = ending;
    }
    return first;
}

static void gather_own_end(const struct death_order *order, const struct ending *first,
                           struct death *death)
{
    death->rank = first->rank;
    death->is_first = true;
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (ending->fate != FATE_OWN || ending_precedes(first, ending, SAME_CAUSE_SECONDS))
            continue;
        if (same_way(first->rank, ending->rank))
            rankset_add(&death->ranks, ending->rank->number);
        else if (!ending_precedes(first, ending, 0))
            death->is_first = false;
    }
}

static bool surely_vanished_before(const struct ending *ending, const struct ending *next)
{
    double gap = next->fate == FATE_TOLD ? LAUNCHER_PAUSE_SECONDS : HEARTBEAT_LAG_SECONDS;
    return ending->fate == FATE_VANISHED && ending->rank->unseen_seconds == 0 &&
           !rank_is_starting(ending->rank) && ending_precedes(ending, next, gap) &&
           !ending_precedes(ending, next, LAUNCHER_PAUSE_MAX_SECONDS);
}

static void add_to_death(struct death *death, const struct rank *rank)
{
    if (!death->rank)
        death->rank = rank;
    if (rank->world == death->rank->world)
        rankset_add(&death->ranks, rank->number);
}

/* Ranks whose heartbeats stopped well before anything else happened to the job. */
static bool gather_vanished(const struct death_order *order, const struct ending *next,
                            struct death *death)
{
    const struct ending *first = NULL;
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (surely_vanished_before(ending, next) && (!first || ending_precedes(ending, first, 0)))
            first = ending;
    }
    if (!first)
        return false;
    death->rank = first->rank;
    death->is_first =
        next->fate == FATE_TOLD && ending_precedes(first, next, HEARTBEAT_LAG_SECONDS);
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (surely_vanished_before(ending, next) &&
            !ending_precedes(first, ending, SAME_MOMENT_SECONDS))
            add_to_death(death, ending->rank);
    }
    return true;
}

/* One rank got a signal from a stranger, and only later did the others hear from the launcher. */
static bool gather_singled_out(const struct death_order *order, struct death *death)
{
    const struct ending *first = order->earliest[FATE_TOLD];
    if (first->rank->end->request.sender != STATE_SENDER_OTHER ||
        first->rank->end->how != STATE_END_SIGNAL)
        return false;
    bool launcher_followed = false;
    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct state_request *request = &ending->rank->end->request;
        if (ending->fate != FATE_TOLD)
            continue;
        if (request->sender == STATE_SENDER_OTHER &&
            !ending_precedes(first, ending, LAUNCHER_PAUSE_SECONDS))
            add_to_death(death, ending->rank);
        else
            launcher_followed |= ending_precedes(first, ending, LAUNCHER_PAUSE_SECONDS);
    }
    death->is_first = true;
    if (death->rank && (launcher_followed || first->rank->world->job->running))
        return true;
    rankset_free(&death->ranks);
    *death = (struct death){ 0 };
    return false;
}

/* Where the times say nothing, as in a last copy: the launcher asked the others to end while
 * they waited, and these never got to wait, nor to hear it. */
static bool gather_unheard(const struct death_order *order, struct death *death)
{
    const struct ending *told = order->earliest[FATE_TOLD];
    bool others_waited = false;
    DEATH_ORDER_FOR_EACH (ending, order) {
        double idle = rank_idle_seconds(ending->rank);
        others_waited |= ending->fate == FATE_TOLD && idle >= LAUNCHER_PAUSE_SECONDS &&
                         idle < LAUNCHER_PAUSE_MAX_SECONDS;
    }
    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct rank *rank = ending->rank;
        bool waited = !rank->stale && rank_idle_seconds(rank) >= LAUNCHER_PAUSE_SECONDS;
        if (others_waited && ending->fate == FATE_VANISHED && !waited && !rank_is_starting(rank) &&
            !rank_event(rank, EVENT_signal, NULL) &&
            !ending_precedes(told, ending, -LAUNCHER_PAUSE_SECONDS))
            add_to_death(death, rank);
    }
    return death->rank;
}

/* Open MPI gives up, or gets SIGPIPE, when a peer's socket closes. Its launcher then asks the
 * living to end, so one that neither heard that nor was seen later is the peer. */
static bool gather_lost_peer(const struct death_order *order, const struct ending *own,
                             struct death *death)
{
    const struct rank *rank = own->rank;
    if (!rank_uses_open_mpi(rank) || !death_is_library_exit(rank) || !death_is_in_call(rank))
        return false;
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (ending->fate == FATE_VANISHED && !ending_precedes(own, ending, 0) &&
            !rank_is_starting(ending->rank) && !rank_event(ending->rank, EVENT_signal, NULL))
            add_to_death(death, ending->rank);
    }
    return death->rank;
}

static bool find_first(const struct job *job, const struct death_order *order, struct death *death)
{
    const struct ending *own = order->earliest[FATE_OWN] ? first_own_end(order) : NULL;
    const struct ending *told = order->earliest[FATE_TOLD];
    bool launcher_reacted = told && told->rank->end->request.signal == SIGTERM;

    /* A handler that was installed after ours may answer the launcher's SIGTERM with MPI_Abort, so
     * an end of a rank's own may still follow a request, or another rank's silent death. */
    if (own && told && told->rank->end->request.signal && ending_precedes(told, own, 0))
        own = NULL;
    bool may_be_echo = own ? likelihood_as_cause(own->rank) < SELDOM_AN_ECHO : launcher_reacted;
    if (may_be_echo && gather_vanished(order, own ? own : told, death))
        return true;
    if (own) {
        if (!gather_lost_peer(order, own, death))
            gather_own_end(order, own, death);
        return true;
    }
    if (told && gather_singled_out(order, death))
        return true;
    const struct rank *starved = killed_find_starved(job, order);
    if (starved) {
        add_to_death(death, starved);
        return true;
    }
    return launcher_reacted && gather_unheard(order, death);
}

static struct finding *explain(const struct death *death, struct findings *findings)
{
    switch (death->rank->end->how) {
    case STATE_END_FAULT:
        return crash_explain(death, findings);
    case STATE_END_ABORT:
        return abort_explain(death, findings);
    case STATE_END_MPI_ERROR:
        return mpi_error_explain(death, findings);
    case STATE_END_FINALIZED:
        return late_call_explain(death, findings);
    case STATE_END_EXIT:
        if (death->rank->end->flags & STATE_END_BEFORE_INIT)
            return early_exit_explain(death, findings);
        return death_is_library_exit(death->rank) ? library_exit_explain(death, findings)
                                                  : no_finalize_explain(death, findings);
    default:
        return killed_explain(death, findings);
    }
}

static const char *how_in_words(const struct finding *finding, const struct state_end *end)
{
    switch (end->how) {
    case STATE_END_FAULT:
        return death_signal(finding, end->fault.signal);
    case STATE_END_SIGNAL:
        return death_signal(finding, end->request.signal);
    case STATE_END_ABORT:
        return "MPI_Abort";
    case STATE_END_MPI_ERROR:
        return "an MPI error";
    default:
        return "an exit";
    }
}

static void add_other_ends(struct finding *finding, const struct death_order *order)
{
    const struct rank *shown[OTHER_ENDS_SHOWN];
    size_t count = 0;
    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct rank *rank = ending->rank;
        bool is_new = ending->fate == FATE_OWN && !finding_blames(finding, rank);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !same_way(shown[i], rank);
        if (!is_new || count == OTHER_ENDS_SHOWN)
            continue;
        shown[count++] = rank;
        finding_evidence(finding, "rank %d%s also ended, with %s%s", rank->number,
                         rank->world->index ? " of a spawned world" : "",
                         death_is_library_exit(rank) ? "MPI giving up"
                                                     : how_in_words(finding, rank->end),
                         death_where(finding, death_place(rank)));
    }
    if (count && !finding->certain)
        finding_evidence(finding, "which of these came first cannot be told");
}

static void add_consequences(struct finding *finding, const struct death_order *order)
{
    uint64_t count = 0;
    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct rank *rank = ending->rank;
        const struct rank_thread *thread = death_thread(rank);
        if (ending->fate == FATE_OWN || finding_blames(finding, rank))
            continue;
        count++;
        if (thread && thread->phase == STATE_INSIDE && !rank->stale)
            finding_site_of_call(finding, rank, &thread->call);
    }
    if (count && finding->certain)
        finding_evidence(finding, "%s other rank%s ended because of it", human_count(count).text,
                         human_plural(count));
}

void diagnose_deaths(const struct job *job, struct findings *findings)
{
    struct death_order order;
    struct death death = { 0 };

    death_order_build(&order, job);
    /* A launcher answers a failed exit by ending the ranks that are left. */
    bool exit_explains = failed_exit_report(job, findings) && !order.earliest[FATE_OWN];
    if (!exit_explains && find_first(job, &order, &death)) {
        struct finding *finding = explain(&death, findings);
        add_other_ends(finding, &order);
        add_consequences(finding, &order);
    } else {
        if (!exit_explains && order.endings.count > 0 && job_has_ended(job))
            killed_note_whole_job(&order, findings);
        mpi_error_note_returned(job, findings);
    }
    rankset_free(&death.ranks);
    death_order_free(&order);
}
