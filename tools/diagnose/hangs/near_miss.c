#include "diagnose/hangs/say.h"

#include "diagnose/waits/matching.h"

#include <string.h>

/* Whether `request` is the missing other half of `need`. */
static bool completes(const struct hang *hang, const struct wait *wait, const struct need *need,
                      const struct state_call *request)
{
    if (request->team != need->call->team)
        return false;
    if (need->kind == NEED_RECEIVER)
        return call_kind(request->call) == CALL_KIND_RECEIVE &&
               (request->peer == wait->rank->number || request->peer == PEER_ANY) &&
               (request->tag == need->call->tag || request->tag == TAG_ANY);
    int32_t tag = need_posting(hang, wait, need)->tag;
    return call_sends(request) && request->peer == wait->rank->number &&
           (tag == request->tag || tag == TAG_ANY);
}

/* A library keeps its own requests idle between its calls, and the user cannot start them. */
static bool is_users_to_start(const struct rank *rank, const struct state_request_entry *request)
{
    const struct place *place = rank_user_place(rank, request->call.site);
    if (!call_has(request->call.call, CALL_PERSISTENT) || request_is_pending(request) || !place)
        return false;
    bool in_program = !place->object || strcmp(place->object, rank->world->program) == 0;
    return in_program && (place->line || request->status == STATE_REQUEST_UNSTARTED);
}

static bool note_unstarted(struct hang *hang, struct finding *finding, const struct wait *wait,
                           const struct need *need)
{
    const struct rank *peer = waits_rank_at(hang->waits, need->on);
    if (!peer || (need->kind != NEED_MESSAGE && need->kind != NEED_RECEIVER))
        return false;
    for (size_t i = 0; i < peer->request_count; i++) {
        const struct state_request_entry *request = &peer->requests[i];
        if (!is_users_to_start(peer, request) || !completes(hang, wait, need, &request->call))
            continue;
        finding_evidence(finding, "%s has a persistent request that fits, %s%s, but it was %s",
                         describe_rank(peer), describe_call(peer, &request->call),
                         place_at(rank_user_place(peer, request->call.site)),
                         request->status == STATE_REQUEST_UNSTARTED ? "never started"
                                                                    : "not started again");
        finding_site_of_call(finding, peer, &request->call);
        finding_rule(finding, "not-started");
        finding_hint(finding, "a persistent request does nothing until MPI_Start, and needs a new "
                              "start after each completion; MPI_Wait on it returns at once.");
        return true;
    }
    return false;
}

static bool note_taken(struct hang *hang, struct finding *finding, const struct wait *wait,
                       const struct need *need)
{
    const struct mailbox *mailbox = ledger_mailbox(&hang->waits->ledger, wait->rank);
    const struct posting *thief = need->kind == NEED_MESSAGE
                                      ? matching_find_thief(mailbox, need_posting(hang, wait, need))
                                      : NULL;
    if (!thief)
        return false;
    finding_evidence(finding,
                     "%s has sent such a message, but %s%s was posted earlier and can "
                     "have taken it",
                     describe_rank(thief->match->from), describe_call(wait->rank, thief->call),
                     place_at(rank_user_place(wait->rank, thief->call->site)));
    finding_site_of_call(finding, wait->rank, thief->call);
    finding_rule(finding, "wildcard");
    finding_hint(finding, "a wildcard receive takes the first message that fits. Give it a tag or "
                          "a communicator of its own.");
    return true;
}

static bool note_claimed(struct hang *hang, struct finding *finding, const struct wait *wait,
                         const struct need *need)
{
    const struct rank *peer = waits_rank_at(hang->waits, need->on);
    const struct state_call *probe =
        peer && need->kind == NEED_RECEIVER ? rank_find_claim(peer, wait->rank, need->call) : NULL;
    if (!probe || call_kind(probe->call) != CALL_KIND_PROBE)
        return false;
    finding_evidence(finding, "%s has claimed such a message with %s%s, and has not received it",
                     describe_rank(peer), call_name(probe->call),
                     place_at(rank_user_place(peer, probe->site)));
    finding_site_of_call(finding, peer, probe);
    finding_rule(finding, "claimed");
    finding_hint(finding, "a matched probe does not complete the send. Call MPI_Mrecv or "
                          "MPI_Imrecv before any call that waits for the sender.");
    return true;
}

bool near_miss_note(struct hang *hang, struct finding *finding, const struct wait *wait,
                    const struct need *need)
{
    return note_unstarted(hang, finding, wait, need) || note_taken(hang, finding, wait, need) ||
           note_claimed(hang, finding, wait, need);
}
