#include "diagnose/waits/matching.h"

static bool may_have_sent_tag(const struct rank *rank, int32_t tag)
{
    RANK_FOR_EACH_SITE (site, rank)
        if (site->low_tag <= tag && tag <= site->high_tag)
            return true;
    return tag == TAG_ANY || rank_sites(rank).count == 0 || (rank->summary->gaps & STATE_GAP_SITES);
}

static bool could_take(const struct posting *posting, const struct message *message)
{
    if (message->unclear)
        return may_have_sent_tag(message->from, posting->tag);
    return (posting->tag == TAG_ANY || posting->tag == message->tag) &&
           (posting->call->team == message->team || posting->call->team == 0);
}

static bool takes_message(const struct posting *posting)
{
    return call_kind(posting->call->call) != CALL_KIND_PROBE;
}

static uint64_t count_earlier_twins(const struct mailbox *mailbox, const struct posting *posting)
{
    uint64_t twins = 0;
    for (const struct posting *other = mailbox->postings; other < posting; other++)
        twins += other->source == posting->source && other->tag == posting->tag &&
                 other->call->team == posting->call->team && takes_message(other);
    return twins;
}

/* 1 if its sends have returned; otherwise higher for a later one. */
static uint64_t recency_of(const struct message *message)
{
    const struct rank *from = message->from;
    for (size_t i = 0; i < from->thread_count; i++)
        if (thread_is_blocked(&from->threads[i]) &&
            call_has_envelope(&from->threads[i].call, message))
            return UINT64_MAX;
    for (size_t i = from->request_count; i-- > 0;)
        if (request_is_pending(&from->requests[i]) &&
            call_has_envelope(&from->requests[i].call, message))
            return from->requests[i].order + 2;
    return 1;
}

static bool posting_fits(const struct posting *posting, const struct message *message)
{
    return (posting->source == PEER_ANY || posting->source == message->from->number) &&
           could_take(posting, message);
}

const struct posting *matching_find_thief(const struct mailbox *mailbox,
                                          const struct posting *posting)
{
    for (const struct posting *earlier = mailbox->postings; earlier < posting; earlier++) {
        bool wider = (earlier->source == PEER_ANY && posting->source != PEER_ANY) ||
                     (earlier->tag == TAG_ANY && posting->tag != TAG_ANY);
        if (wider && earlier->match && !earlier->match->unclear &&
            posting_fits(posting, earlier->match))
            return earlier;
    }
    return NULL;
}

/* A wildcard is likely to have taken a message that a later, blocking receive still lacks, and
 * otherwise one whose sender no longer waits. Lower is likelier. */
static uint64_t unlikelihood(const struct mailbox *mailbox, const struct posting *wildcard,
                             const struct message *message)
{
    const struct posting *last = &mailbox->postings[mailbox->posting_count - 1];
    if (last != wildcard && !call_is_request(last->call) && posting_fits(last, message) &&
        message->from->host == message->to->host)
        return 0;
    return message->strays > 1 ? 1 : recency_of(message);
}

/* Which message a wildcard took cannot be known. But a receive gets nothing before an equal one
 * that was posted earlier, nor a message that an earlier receive names exactly. */
static void assign(const struct ledger *ledger, const struct rank *rank, struct posting *posting)
{
    const struct rank *source = rank_peer(rank, posting->call->team, posting->source);
    struct message_span span =
        messages_with_tag(ledger_messages(ledger, source, rank), posting->tag);
    bool exact = source && posting->tag != TAG_ANY && posting->call->team;
    bool takes = takes_message(posting), unclear = false;
    uint64_t fitting = 0, unclaimed = 0;
    const struct mailbox *mailbox = ledger_mailbox(ledger, rank);
    struct message *match = NULL;

    for (struct message *message = span.first; message != span.end; message++) {
        if (!could_take(posting, message))
            continue;
        unclear |= message->unclear;
        fitting += message->count;
        unclaimed += message->count > message->claims;
        message->takers += takes;
        message->claims += takes && exact;
        /* On one host, a message that fitted would have arrived. */
        bool likely = !message->unclear || message->from->host != rank->host;
        if (likely && message->strays > 0 &&
            (!match ||
             unlikelihood(mailbox, posting, message) < unlikelihood(mailbox, posting, match)))
            match = message;
    }
    if (match) {
        match->strays -= takes;
        match->guessed |= takes && fitting > match->count;
    }
    posting->match = match;
    posting->surely_open = !unclear && !posting->match &&
                           (unclaimed == 0 || fitting <= count_earlier_twins(mailbox, posting));
}

void matching_assign(struct ledger *ledger, const struct rank *rank)
{
    struct mailbox *mailbox = &ledger->mailboxes[rank->index];
    for (uint32_t i = 0; i < mailbox->posting_count; i++)
        if (mailbox->postings[i].source >= PEER_ANY)
            assign(ledger, rank, &mailbox->postings[i]);

    for (uint32_t i = 0; i < mailbox->message_count; i++) {
        struct message *message = &mailbox->messages[i];
        struct mailbox *sender = &ledger->mailboxes[message->from->index];
        if (message->strays > 0) {
            message->next_stray = sender->strays_sent;
            sender->strays_sent = message;
        }
    }
}
