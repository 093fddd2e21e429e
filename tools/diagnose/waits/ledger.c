#include "diagnose/waits/ledger.h"

#include "diagnose/waits/tally.h"

struct channel {
    const struct rank *from;
    struct state_tally outstanding;
    bool countable;
    struct channel *next;
};

/* What is used again from one mailbox to the next. */
struct workbench {
    struct ledger *ledger;
    struct map fetched; /* see rank_history_if_few */
    struct envelopes guesses, found;
    ARRAY(struct posting) postings;
    ARRAY(struct message) messages;
};

bool call_sends(const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    return (kind == CALL_KIND_SEND || kind == CALL_KIND_SENDRECV) && call->peer != PEER_NONE;
}

bool call_is_request(const struct state_call *call)
{
    return call_has(call->call, CALL_NONBLOCKING | CALL_PERSISTENT);
}

bool send_is_synchronous(const struct state_call *send)
{
    return call_has(send->call, CALL_SYNCHRONOUS) || (send->flags & STATE_CALL_STRICT);
}

static bool is_for_send(const struct state_call *call, const struct rank *to,
                        const struct rank *from, const struct state_call *send)
{
    return call->team == send->team && call->tag == send->tag &&
           rank_peer(to, call->team, call->peer) == from;
}

const struct state_call *rank_find_claim(const struct rank *to, const struct rank *from,
                                         const struct state_call *send)
{
    const struct state_call *held = NULL;
    for (size_t i = 0; i < to->thread_count; i++) {
        const struct state_call *call = &to->threads[i].call;
        if (thread_is_blocked(&to->threads[i]) && call_kind(call->call) == CALL_KIND_CLAIMED &&
            is_for_send(call, to, from, send))
            return call;
    }
    for (size_t i = 0; i < to->request_count; i++) {
        const struct state_call *call = &to->requests[i].call;
        if (call_kind(call->call) == CALL_KIND_CLAIMED && is_for_send(call, to, from, send))
            return call;
        if (request_is_claim(&to->requests[i]) && is_for_send(call, to, from, send))
            held = call;
    }
    return held;
}

bool tally_is_lost(const struct rank *rank, const struct rank *peer)
{
    return (rank->summary->gaps & STATE_GAP_PEERS) && !rank_find_peer(rank, peer->number);
}

const struct mailbox *ledger_mailbox(const struct ledger *ledger, const struct rank *rank)
{
    return &ledger->mailboxes[rank->index];
}

const struct posting *mailbox_find_posting(const struct mailbox *mailbox,
                                           const struct state_call *call)
{
    uint32_t low = 0, high = mailbox->request_posting_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (mailbox->postings[middle].call == call)
            return &mailbox->postings[middle];
        if ((uintptr_t)mailbox->postings[middle].call < (uintptr_t)call)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint32_t i = mailbox->request_posting_count; i < mailbox->posting_count; i++)
        if (mailbox->postings[i].call == call)
            return &mailbox->postings[i];
    return NULL;
}

static struct message *first_from(const struct mailbox *mailbox, int sender)
{
    uint32_t low = 0, high = mailbox->message_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (mailbox->messages[middle].from->number < sender)
            low = middle + 1;
        else
            high = middle;
    }
    return mailbox->messages + low;
}

struct message_span ledger_messages(const struct ledger *ledger, const struct rank *from,
                                    const struct rank *to)
{
    const struct mailbox *mailbox = ledger_mailbox(ledger, to);
    if (mailbox->message_count == 0 || (from && from->world != to->world))
        return (struct message_span){ 0 };
    return (struct message_span){ first_from(mailbox, from ? from->number : 0),
                                  first_from(mailbox, from ? from->number + 1 : INT32_MAX) };
}

struct message_span messages_with_tag(struct message_span span, int32_t tag)
{
    if (tag == TAG_ANY || span.first == span.end || span.first->unclear ||
        span.first->from != span.end[-1].from)
        return span;
    for (struct message *high = span.end; span.first < high;) {
        struct message *middle = span.first + (high - span.first) / 2;
        if (middle->tag < tag)
            span.first = middle + 1;
        else
            high = middle;
    }
    struct message *end = span.first;
    while (end != span.end && end->tag == tag)
        end++;
    return (struct message_span){ span.first, end };
}

static void add_posting(struct workbench *bench, const struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    struct posting posting = { .call = call, .source = call->peer, .tag = call->tag };
    if (kind == CALL_KIND_SENDRECV) {
        posting.source = call->receive.peer;
        posting.tag = call->receive.tag;
    } else if (kind != CALL_KIND_RECEIVE && kind != CALL_KIND_PROBE) {
        return;
    }
    if (posting.source != PEER_NONE)
        ARRAY_PUSH(&bench->postings, posting);
}

/* Returns how many of them are requests. */
static uint32_t list_postings(struct workbench *bench, const struct rank *rank)
{
    bench->postings.count = 0;
    for (size_t i = 0; i < rank->request_count; i++)
        if (request_is_pending(&rank->requests[i]))
            add_posting(bench, &rank->requests[i].call);
    uint32_t requests = (uint32_t)bench->postings.count;
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct state_call *calls;
        size_t count = thread_waits(&rank->threads[i], &calls);
        for (size_t n = 0; n < count; n++)
            add_posting(bench, &calls[n]);
    }
    return requests;
}

static void guess(struct workbench *bench, uint64_t team, int32_t tag)
{
    if (team && tag >= 0)
        ARRAY_PUSH(&bench->guesses.list, (struct envelope){ team, tag, 1 });
}

static void guess_send(struct workbench *bench, const struct state_call *call,
                       const struct rank *to)
{
    if (call_sends(call) && call->peer == to->number)
        guess(bench, call->team, call->tag);
}

static void guess_from_postings(struct workbench *bench, const struct rank *from)
{
    for (size_t i = 0; i < bench->postings.count; i++) {
        const struct posting *posting = &bench->postings.items[i];
        if (posting->source == from->number || posting->source == PEER_ANY)
            guess(bench, posting->call->team, posting->tag);
    }
}

static void guess_from_current(struct workbench *bench, const struct rank *from,
                               const struct rank *to)
{
    for (size_t i = 0; i < from->thread_count; i++)
        guess_send(bench, &from->threads[i].call, to);
    for (size_t i = from->request_count; i-- > 0;)
        guess_send(bench, &from->requests[i].call, to);
}

static void guess_from_history(struct workbench *bench, const struct rank *from,
                               const struct rank *to)
{
    const struct rank_history *history = rank_history_if_few(from, &bench->fetched);
    for (size_t slot = 0; history && slot < STATE_THREADS; slot++)
        for (size_t i = history->threads[slot].count; i-- > 0;)
            guess_send(bench, &history->threads[slot].calls[i], to);
    guess_from_current(bench, from, to);
    RANK_FOR_EACH_SITE (site, from)
        if (site->low_tag == site->high_tag)
            guess(bench, site->team, site->low_tag);
}

static bool try_guesses(struct workbench *bench, const struct channel *channel,
                        const struct rank *to)
{
    bool found = tally_identify(channel->outstanding, &bench->guesses, to, &bench->found);
    bench->guesses.list.count = 0;
    return found;
}

/* The cheapest guesses come first: only the last needs the sender's history. */
static bool identify(struct workbench *bench, const struct channel *channel, const struct rank *to)
{
    if (!channel->countable)
        return false;
    if (try_guesses(bench, channel, to))
        return true;
    guess_from_postings(bench, channel->from);
    if (try_guesses(bench, channel, to))
        return true;
    guess_from_current(bench, channel->from, to);
    if (try_guesses(bench, channel, to))
        return true;
    guess_from_history(bench, channel->from, to);
    return try_guesses(bench, channel, to);
}

bool call_has_envelope(const struct state_call *call, const struct message *message)
{
    return call_sends(call) && call->peer == message->to->number && call->team == message->team &&
           call->tag == message->tag;
}

static void add_messages(struct workbench *bench, const struct channel *channel,
                         const struct rank *to)
{
    struct message message = { .from = channel->from, .to = to };
    if (!identify(bench, channel, to)) {
        message.unclear = true;
        message.count = message.strays = channel->countable ? channel->outstanding.count : 0;
        ARRAY_PUSH(&bench->messages, message);
        return;
    }
    for (size_t i = 0; i < bench->found.list.count; i++) {
        const struct envelope *envelope = &bench->found.list.items[i];
        message.team = envelope->team;
        message.tag = envelope->tag;
        message.count = message.strays = envelope->count;
        ARRAY_PUSH(&bench->messages, message);
    }
}

static void fill_mailbox(struct workbench *bench, const struct rank *rank,
                         const struct channel *channel)
{
    struct ledger *ledger = bench->ledger;
    struct mailbox *mailbox = &ledger->mailboxes[rank->index];
    ledger->overflowed |=
        (rank->summary->gaps & STATE_GAP_PEERS) || !rank_counts_all_messages(rank);
    mailbox->request_posting_count = list_postings(bench, rank);
    for (bench->messages.count = 0; channel; channel = channel->next)
        add_messages(bench, channel, rank);

    mailbox->posting_count = (uint32_t)bench->postings.count;
    mailbox->postings = arena_copy(&ledger->arena, bench->postings.items, bench->postings.count,
                                   sizeof(struct posting));
    mailbox->message_count = (uint32_t)bench->messages.count;
    mailbox->messages = arena_copy(&ledger->arena, bench->messages.items, bench->messages.count,
                                   sizeof(struct message));
}

static struct channel measure_channel(const struct rank *from, const struct state_peer *sent,
                                      const struct rank *to)
{
    static const struct state_peer none;
    const struct state_peer *got = rank_find_peer(to, from->number);
    if (!got)
        got = &none;
    struct channel channel = { .from = from };
    channel.outstanding.count = sent->sent.count - got->received.count;
    channel.outstanding.hashes = sent->sent.hashes - got->received.hashes;
    channel.outstanding.tags = sent->sent.tags - got->received.tags;
    channel.countable = to->life != RANK_NO_STATE && !tally_is_lost(to, from) &&
                        channel.outstanding.count <= INT32_MAX;
    return channel;
}

/* For each receiver, a list in the order of the senders. */
static struct channel **list_channels(const struct job *job, struct arena *arena)
{
    struct channel **lists = ARENA_ARRAY(arena, struct channel *, job->rank_count + 1);
    for (uint32_t i = job->rank_count; i-- > 0;) {
        const struct rank *from = &job->ranks[i];
        for (size_t p = 0; p < from->peer_count; p++) {
            const struct rank *to = rank_peer(from, 0, from->peers[p].peer);
            if (!to)
                continue;
            struct channel channel = measure_channel(from, &from->peers[p], to);
            if (channel.outstanding.count == 0 && channel.outstanding.hashes == 0)
                continue;
            channel.next = lists[to->index];
            lists[to->index] = arena_copy(arena, &channel, 1, sizeof channel);
        }
    }
    return lists;
}

void ledger_open(struct ledger *ledger, const struct job *job)
{
    *ledger = (struct ledger){ 0 };
    ledger->mailboxes = ARENA_ARRAY(&ledger->arena, struct mailbox, job->rank_count + 1);

    struct arena scratch = { 0 };
    struct channel **channels = list_channels(job, &scratch);
    struct workbench bench = { .ledger = ledger };
    JOB_FOR_EACH_RANK (rank, job)
        fill_mailbox(&bench, rank, channels[rank->index]);

    arena_free(&scratch);
    map_free(&bench.fetched);
    ARRAY_FREE(&bench.guesses.list);
    ARRAY_FREE(&bench.found.list);
    ARRAY_FREE(&bench.postings);
    ARRAY_FREE(&bench.messages);
}

void ledger_free(struct ledger *ledger)
{
    arena_free(&ledger->arena);
}
