#include "diagnose/hangs/kinds.h"
#include "diagnose/io/io.h"
#include "diagnose/network/network.h"
#include "model/rank_facts.h"

enum { WAITS_SHOWN = 3 };

/* The operation that ought to have completed, if the wait depends on no other rank's next call. */
static const struct need *find_overdue(const struct hang *hang, const struct wait *wait)
{
    const struct need *overdue = NULL;
    WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
        enum need_state state = need->state[READING_LIKELY];
        if (need->open || state == NEED_UNKNOWN)
            return NULL;
        bool held_up = state == NEED_MET ||
                       (state == NEED_DOUBTFUL && waits_on_sick_network(hang->waits, wait->rank));
        /* A send may be complete without our knowing, so it is the last choice. */
        if (held_up && (!overdue || overdue->kind == NEED_RECEIVER))
            overdue = need;
    }
    return overdue;
}

static bool is_in_file_call(const struct need *need)
{
    return call_kind(need->call->call) == CALL_KIND_FILE;
}

/* The program may still be at fault: by an address, or by a partner that never comes. */
static bool has_unchecked_arguments(const struct need *need)
{
    return need->kind == NEED_TARGET || call_kind(need->call->call) == CALL_KIND_CONNECT;
}

static const char *say_done(const struct need *need)
{
    if (need->state[READING_LIKELY] != NEED_MET)
        return "";
    switch (need->kind) {
    case NEED_MESSAGE:
        return ", which has been sent";
    case NEED_RECEIVER:
        return ", and the receive has been posted";
    case NEED_MEMBERS:
        return ", though all its members have entered it";
    case NEED_POST:
    case NEED_COMPLETE:
        return ", which has been called";
    default:
        return "";
    }
}

static const char *hint_for(const struct need *need)
{
    uint16_t call = need->call->call;
    if (call == CALL_Comm_disconnect)
        return "every process on record has called MPI_Comm_disconnect, and the MPI library does "
               "not return. Try MPI_Comm_free in its place, or another version of the library.";
    if (call_kind(call) == CALL_KIND_CONNECT)
        return "this call also waits for another group of processes, which left no record. Check "
               "that they have started, and that both sides give the same leaders and tag, or the "
               "same port.";
    bool takes_lock = call == CALL_Win_lock || call == CALL_Win_lock_all;
    if ((need->kind == NEED_TARGET && !takes_lock) || call == CALL_Win_fence)
        return "check the buffers and displacements of the accesses that this call completes: "
               "MPI may retry a bad address for ever. Then try another transport or library.";
    return "the program's calls match. Try another transport or MPI library, and `mpiwhy doctor` "
           "on these hosts.";
}

/* What MPI_Finalize may be waiting for on this rank, or NULL. */
static const char *left_open(const struct rank *rank)
{
    for (size_t i = 0; i < rank->request_count; i++)
        if (request_is_pending(&rank->requests[i]))
            return "complete its requests";
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *team = &rank->teams[i];
        if (team->flags & STATE_TEAM_FREED)
            continue;
        if (team->kind != STATE_TEAM_COMM)
            return team->kind == STATE_TEAM_FILE ? "close its files" : "free its windows";
        if (team->flags & STATE_TEAM_FOREIGN)
            return "disconnect from other worlds";
    }
    return NULL;
}

static void add_wait(struct hang *hang, struct finding *finding, const struct wait *wait,
                     const struct need *need)
{
    hang_add_wait_site(finding, wait);
    /* One member speaks for a whole collective. */
    if (finding->evidence.count < (need->kind == NEED_MEMBERS ? 1 : WAITS_SHOWN))
        finding_evidence(finding, "%s%s", say_wait(hang, wait, need), say_done(need));
}

/* The other ends have done their part, and may by now be waiting for an answer. */
static void add_other_ends(struct hang *hang, struct finding *finding)
{
    HANG_FOR_EACH_WAIT (wait, hang) {
        if (!finding_blames(finding, wait->rank))
            continue;
        WAIT_FOR_EACH_NEED (need, hang->waits, wait)
            if (need->open) {
                add_wait(hang, finding, wait, need);
                break;
            }
    }
}

static bool is_plain(const struct hang *hang)
{
    HANG_FOR_EACH_WAIT (wait, hang) {
        const struct need *need = find_overdue(hang, wait);
        if (need && (is_in_file_call(need) || waits_on_sick_network(hang->waits, wait->rank) ||
                     waits_on_sick_network(hang->waits, waits_rank_at(hang->waits, need->on))))
            return true;
    }
    return false;
}

static bool report_finalize(struct hang *hang)
{
    struct finding *finding = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job)
        if (!rank_reached_finalize(rank))
            return false;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (rank->status != STATUS_FINALIZING)
            continue;
        if (!finding)
            finding = hang_finding(hang, KIND_TRANSPORT, LAYER_UNKNOWN, rank);
        finding_blame(finding, rank);
        struct state_call finalize = { .site = rank->summary->finalize_site,
                                       .call = rank->summary->finalize_call
                                                   ? rank->summary->finalize_call
                                                   : CALL_Finalize };
        finding_site_of_call(finding, rank, &finalize);
        if (!finding->hint && left_open(rank))
            finding_hint(finding, "%s must %s before %s.", describe_rank(rank), left_open(rank),
                         rank_finalize_name(rank));
    }
    if (!finding)
        return false;
    finding_rule(finding, "finalize");
    finding_summary(finding, "all ranks have called %s, and it does not return",
                    rank_finalize_name(hang->job->ranks));
    network_explain(hang->job, finding);
    return true;
}

bool transport_report(struct hang *hang, bool plain_only)
{
    if (plain_only && !is_plain(hang))
        return false;
    struct finding *finding = NULL;
    bool in_file_call = false, arguments_unchecked = false;
    ARRAY(int) ends = { 0 };
    HANG_FOR_EACH_WAIT (wait, hang) {
        const struct need *need = find_overdue(hang, wait);
        if (!need)
            continue;
        if (!finding) {
            finding = hang_finding(hang, KIND_TRANSPORT, LAYER_UNKNOWN, wait->rank);
            finding_summary(finding, "the calls match, and still %s does not complete",
                            call_name(wait->call->call));
            finding_hint(finding, "%s", hint_for(need));
        }
        const struct rank *peer = waits_rank_at(hang->waits, need->on);
        if (wait->rank->world->index == finding->world)
            ARRAY_PUSH(&ends, wait->rank->number);
        if (peer && peer->world->index == finding->world)
            ARRAY_PUSH(&ends, peer->number);
        in_file_call |= is_in_file_call(need);
        arguments_unchecked |= has_unchecked_arguments(need);
        add_wait(hang, finding, wait, need);
    }
    if (finding) {
        rankset_add_many(&finding->ranks, ends.items, ends.count);
        add_other_ends(hang, finding);
        if (!(in_file_call && storage_explain(hang->job, finding)))
            network_explain(hang->job, finding);
        if (arguments_unchecked && finding->layer == LAYER_MPI)
            finding->layer = LAYER_UNKNOWN;
        hang_add_bystanders(hang, finding);
    }
    ARRAY_FREE(&ends);
    return finding || report_finalize(hang);
}
