#include "diagnose/waits/needs.h"

/* Up to this size a send may only be waiting for the network, and not for its receive. */
enum { EAGER_BYTES = 256 << 10 };

/* Whether a matched message would have arrived by now, provided that the peer is in MPI. */
static bool has_had_time(const struct rank *rank, const struct rank *peer, uint64_t bytes)
{
    bool peer_in_mpi_longer = peer->summary->stage == STATE_FINALIZED ||
                              rank_idle_seconds(peer) > rank_idle_seconds(rank);
    double seconds = rank_idle_seconds(peer_in_mpi_longer ? rank : peer);
    return peer->host == rank->host && (double)bytes <= seconds * SLOWEST_BYTES_PER_SECOND;
}

static void add_met(struct waits *waits, const struct rank *rank, const struct state_call *call,
                    enum need_kind kind, const struct rank *peer)
{
    bool second_half = kind == NEED_MESSAGE && call_kind(call->call) == CALL_KIND_SENDRECV;
    uint64_t bytes = second_half ? call->receive.bytes : call->bytes;
    struct need *need = needs_add(waits, call, kind, NEED_MET, peer->index);
    if (!has_had_time(rank, peer, bytes))
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}

/* Messages between worlds are not tallied: all we can see is whether the two calls fit. */
static bool is_taking(const struct waits *waits, const struct rank *receiver,
                      const struct rank *sender, const struct state_call *send)
{
    const struct mailbox *mailbox = ledger_mailbox(&waits->ledger, receiver);
    for (uint32_t i = 0; i < mailbox->posting_count; i++) {
        const struct posting *posting = &mailbox->postings[i];
        if (posting->call->team == send->team &&
            (posting->tag == TAG_ANY || posting->tag == send->tag) &&
            (posting->source == PEER_ANY ||
             rank_peer(receiver, send->team, posting->source) == sender))
            return true;
    }
    return false;
}

static bool is_sending_to(const struct waits *waits, const struct rank *sender,
                          const struct rank *receiver)
{
    for (size_t i = 0; i < sender->thread_count; i++) {
        const struct state_call *call = &sender->threads[i].call;
        if (thread_is_blocked(&sender->threads[i]) && call_sends(call) &&
            rank_peer(sender, call->team, call->peer) == receiver &&
            is_taking(waits, receiver, sender, call))
            return true;
    }
    return false;
}

static void add_wildcard(struct waits *waits, const struct rank *rank,
                         const struct posting *posting)
{
    const struct state_team *record = rank_find_team(rank, posting->call->team);
    const struct job_team *team = job_find_team(waits->job, posting->call->team);
    if (!record || !team) {
        needs_add(waits, posting->call, NEED_MESSAGE, NEED_UNKNOWN, NO_NODE);
        return;
    }
    uint32_t senders = needs_any_member(waits, team, team_partner_side(record));
    struct need *need = needs_add(waits, posting->call, NEED_MESSAGE, NEED_SURE, senders);
    if (!posting->surely_open || (record->flags & STATE_TEAM_FOREIGN) || waits->ledger.overflowed)
        need->state[READING_PROVEN] = NEED_UNKNOWN;
}

static void add_receive(struct waits *waits, const struct rank *rank, const struct posting *posting)
{
    const struct state_call *call = posting->call;
    const struct rank *source = rank_peer(rank, call->team, posting->source);
    if (posting->match) {
        add_met(waits, rank, call, NEED_MESSAGE, posting->match->from);
    } else if (posting->source == PEER_ANY) {
        add_wildcard(waits, rank, posting);
    } else if (!source) {
        needs_add(waits, call, NEED_MESSAGE, NEED_UNKNOWN, NO_NODE);
    } else {
        bool foreign = source->world != rank->world;
        enum need_state state =
            foreign && is_sending_to(waits, source, rank) ? NEED_MET : NEED_SURE;
        struct need *need = needs_add(waits, call, NEED_MESSAGE, state, source->index);
        if (foreign || !call->team || !posting->surely_open || tally_is_lost(source, rank))
            need->state[READING_PROVEN] = NEED_UNKNOWN;
    }
}

/* Messages with one envelope are taken in the order sent, so the strays are the latest. */
static uint32_t count_later_twins(const struct rank *rank, const struct state_call *send)
{
    uint32_t later = 0;
    for (size_t i = rank->request_count; i-- > 0 && call_is_request(send);) {
        const struct state_call *other = &rank->requests[i].call;
        if (other == send)
            break;
        later += request_is_pending(&rank->requests[i]) && call_sends(other) &&
                 other->peer == send->peer && other->tag == send->tag && other->team == send->team;
    }
    return later;
}

static const struct message *find_message(const struct waits *waits, const struct rank *rank,
                                          const struct state_call *send, const struct rank *to)
{
    struct message_span span =
        messages_with_tag(ledger_messages(&waits->ledger, rank, to), send->tag);
    for (const struct message *message = span.first; message != span.end; message++)
        if (message->unclear || (message->team == send->team && message->tag == send->tag))
            return message;
    return NULL;
}

static bool is_likely_taken(const struct rank *rank, const struct state_call *send,
                            const struct message *message)
{
    /* Had the guess been right, the send would have returned by now. */
    if (message->guessed && !call_is_request(send) && has_had_time(rank, message->to, send->bytes))
        return false;
    return message->strays < message->count && message->strays <= count_later_twins(rank, send);
}

static bool is_surely_untaken(const struct rank *rank, const struct state_call *send,
                              const struct message *message)
{
    bool latest = !call_is_request(send) && rank->thread_count == 1;
    return message->takers == 0 || (latest && message->count > message->takers);
}

static bool may_await_network(const struct rank *rank, const struct state_call *send,
                              const struct rank *to)
{
    return rank->host != to->host && send->bytes <= EAGER_BYTES && !send_is_synchronous(send);
}

static void add_untallied_send(struct waits *waits, const struct rank *rank,
                               const struct state_call *send, const struct rank *to)
{
    enum need_state state = is_taking(waits, to, rank, send) ? NEED_MET : NEED_DOUBTFUL;
    const struct state_call *claim = rank_find_claim(to, rank, send);
    if (claim && call_kind(claim->call) == CALL_KIND_CLAIMED)
        state = NEED_MET;
    needs_add_unproven(waits, send, NEED_RECEIVER, state, to->index);
}

static void add_tallied_send(struct waits *waits, const struct rank *rank,
                             const struct state_call *send, const struct rank *to)
{
    const struct state_call *claim = rank_find_claim(to, rank, send);
    if (claim && call_kind(claim->call) == CALL_KIND_CLAIMED)
        add_met(waits, rank, send, NEED_RECEIVER, to);
    else
        needs_add(waits, send, NEED_RECEIVER, claim ? NEED_DOUBTFUL : NEED_MET, to->index);
}

static void add_send(struct waits *waits, const struct rank *rank, const struct state_call *send)
{
    const struct rank *to = rank_peer(rank, send->team, send->peer);
    if (!to || call_has(send->call, CALL_BUFFERED)) {
        needs_add(waits, send, NEED_RECEIVER, NEED_UNKNOWN, NO_NODE);
        return;
    }
    const struct message *message = find_message(waits, rank, send, to);
    uint32_t node = to->index;
    if (to->world != rank->world || !send->team || tally_is_lost(rank, to) ||
        (message && message->unclear)) {
        add_untallied_send(waits, rank, send, to);
    } else if (!message) {
        add_tallied_send(waits, rank, send, to);
    } else if (is_likely_taken(rank, send, message)) {
        add_met(waits, rank, send, NEED_RECEIVER, to);
    } else {
        struct need *need = needs_add(waits, send, NEED_RECEIVER, NEED_DOUBTFUL, node);

        need->weak = may_await_network(rank, send, to);
        if (need->weak || !is_surely_untaken(rank, send, message))
            need->state[READING_PROVEN] =
                has_had_time(rank, to, send->bytes) ? NEED_MET : NEED_UNKNOWN;
    }
}

void needs_add_message(struct waits *waits, const struct rank *rank, const struct state_call *call)
{
    const struct posting *posting =
        mailbox_find_posting(ledger_mailbox(&waits->ledger, rank), call);
    size_t first = waits->needs.count;
    if (posting)
        add_receive(waits, rank, posting);
    if (call_sends(call))
        add_send(waits, rank, call);

    for (size_t i = first; i < waits->needs.count; i++) {
        struct need *need = &waits->needs.items[i];
        const struct rank *peer = waits_rank_at(waits, need->on);
        if (!rank_counts_all_messages(rank) || (peer && !rank_counts_all_messages(peer)))
            need->state[READING_PROVEN] = NEED_UNKNOWN;
    }
}

void needs_add_claimed(struct waits *waits, const struct rank *rank, const struct state_call *call)
{
    const struct rank *from = rank_peer(rank, call->team, call->peer);
    needs_add_unproven(waits, call, from ? NEED_CLAIMED : NEED_UNNAMED, NEED_MET,
                       from ? from->index : NO_NODE);
}

void needs_add_buffered(struct waits *waits, const struct rank *rank)
{
    const struct message *stray = ledger_mailbox(&waits->ledger, rank)->strays_sent;
    for (; stray; stray = stray->next_stray) {
        if (stray->unclear)
            continue;
        struct state_call *send = ARENA_NEW(&waits->arena, struct state_call);
        *send = (struct state_call){
            .call = CALL_Bsend, .team = stray->team, .peer = stray->to->number, .tag = stray->tag
        };
        needs_add_unproven(waits, send, NEED_RECEIVER, NEED_DOUBTFUL, stray->to->index);
    }
}
