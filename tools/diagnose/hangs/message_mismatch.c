#include "base/human.h"
#include "diagnose/hangs/kinds.h"
#include "diagnose/waits/matching.h"

/* A rank with more strays than this is dealing out or collecting, not missing its one partner. */
enum { STRAYS_SEEN_MAX = 16, PAIRS_SHOWN = 2 };

enum flaw { FLAW_TAG, FLAW_TEAM, FLAW_SOURCE, FLAW_DESTINATION };

/* A receive and a message that would match but for one thing. */
struct pair {
    const struct rank *receiver;
    const struct posting *posting;
    const struct message *message;
    enum flaw flaw;
    const struct wait *receiving, *sending; /* each NULL if that end is not waiting for it */
    struct need *receive, *send;
};

struct search {
    struct hang *hang;
    struct map receives; /* the call of each open NEED_MESSAGE, to its wait */
    struct map sends;    /* each envelope that a root of the hang sends, to its wait */
    struct map rivals;   /* each sender, team and tag, to the count of open receives of it */
    struct map fetched;  /* see rank_history_if_few */
    ARRAY(struct pair) pairs;
};

static uint64_t envelope_key(const struct rank *from, int32_t to, uint64_t team, int32_t tag)
{
    return hash_mix(hash_mix(hash_mix((uintptr_t)from, (uint32_t)to), team), (uint32_t)tag);
}

static uint64_t rivals_key(const struct rank *source, const struct posting *posting)
{
    return envelope_key(source, PEER_ANY, posting->call->team, posting->tag);
}

static const struct rank *source_of(const struct rank *receiver, const struct posting *posting)
{
    return rank_peer(receiver, posting->call->team, posting->source);
}

static void index_needs(struct search *search)
{
    struct hang *hang = search->hang;
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
            const struct state_call *call = need->call;
            if (need->kind == NEED_RECEIVER && hang_root(hang, wait, need))
                map_put(&search->sends, envelope_key(wait->rank, call->peer, call->team, call->tag),
                        (void *)wait);
            if (need->kind != NEED_MESSAGE || !need->open)
                continue;
            map_put(&search->receives, (uintptr_t)call, (void *)wait);
            const struct posting *posting = need_posting(hang, wait, need);
            uint64_t key = rivals_key(source_of(wait->rank, posting), posting);
            size_t count = 0;
            map_get_index(&search->rivals, key, &count);
            map_put_index(&search->rivals, key, count + 1);
        }
}

static bool tag_fits(const struct posting *posting, const struct message *message)
{
    return !message->unclear && (posting->tag == TAG_ANY || posting->tag == message->tag);
}

static bool fits_but_for_peer(const struct posting *posting, const struct message *message)
{
    return message->strays > 0 && message->team == posting->call->team &&
           tag_fits(posting, message);
}

static bool has_received(const struct rank *receiver, const struct rank *sender)
{
    const struct state_peer *tally = rank_find_peer(receiver, sender->number);
    return tally && tally->received.count > 0;
}

/* A call that has served a third rank is in a loop over ranks, and has yet to reach the stray. */
static bool is_loop_over_ranks(struct search *search, const struct rank *rank, uint64_t site,
                               const struct rank *a, const struct rank *b)
{
    const struct rank_history *history = rank_history_if_few(rank, &search->fetched);
    for (size_t slot = 0; history && slot < STATE_THREADS; slot++)
        for (size_t i = 0; i < history->threads[slot].count; i++) {
            const struct state_call *call = &history->threads[slot].calls[i];
            if (call->site == site && call_kind(call->call) != CALL_KIND_SENDRECV &&
                call->peer >= 0 && call->peer != a->number && call->peer != b->number)
                return true;
        }
    return false;
}

/* From the awaited sender, with another tag or on another communicator. */
static bool find_wrong_envelope(struct search *search, struct pair *pair)
{
    const struct posting *posting = pair->posting;
    struct message_span span = ledger_messages(&search->hang->waits->ledger,
                                               source_of(pair->receiver, posting), pair->receiver);
    int64_t nearest = INT64_MAX;
    for (const struct message *message = span.first; message != span.end; message++) {
        bool same_team = message->unclear || message->team == posting->call->team;
        if (message->strays == 0 || same_team == tag_fits(posting, message))
            continue;
        int64_t distance = same_team ? llabs((int64_t)message->tag - posting->tag) : 0;
        if (distance < nearest) {
            nearest = distance;
            pair->message = message;
            pair->flaw = same_team ? FLAW_TAG : FLAW_TEAM;
        }
    }
    return pair->message != NULL;
}

/* A message from another sender is often just early. It counts if it is the only one, and the
 * receiver is not in the habit of hearing from both. */
static bool find_wrong_source(struct search *search, struct pair *pair, const struct rank *source)
{
    struct message_span span = ledger_messages(&search->hang->waits->ledger, NULL, pair->receiver);
    const struct message *only = NULL;
    for (const struct message *message = span.first; message != span.end; message++) {
        if (message->from == source || !fits_but_for_peer(pair->posting, message))
            continue;
        if (only && only->from != message->from)
            return false;
        only = message;
    }
    if (!only ||
        (has_received(pair->receiver, source) && has_received(pair->receiver, only->from)) ||
        is_loop_over_ranks(search, pair->receiver, pair->posting->call->site, source, only->from))
        return false;
    pair->message = only;
    pair->flaw = FLAW_SOURCE;
    return true;
}

/* Likewise for a message that the awaited sender has sent elsewhere. */
static bool find_wrong_destination(struct search *search, struct pair *pair,
                                   const struct rank *source)
{
    size_t rivals = 0, seen = 0;
    map_get_index(&search->rivals, rivals_key(source, pair->posting), &rivals);
    const struct message *only = NULL;
    const struct message *message =
        ledger_mailbox(&search->hang->waits->ledger, source)->strays_sent;
    for (; message && rivals <= 1; message = message->next_stray) {
        bool fits = message->to != pair->receiver && fits_but_for_peer(pair->posting, message);
        if (++seen > STRAYS_SEEN_MAX || (fits && only && only->to != message->to))
            return false;
        only = fits ? message : only;
    }
    if (!only || (has_received(pair->receiver, source) && has_received(only->to, source)))
        return false;
    for (size_t i = 0; i < source->thread_count; i++) {
        const struct state_call *call = &source->threads[i].call;
        if (call_sends(call) &&
            is_loop_over_ranks(search, source, call->site, only->to, pair->receiver))
            return false;
    }
    pair->message = only;
    pair->flaw = FLAW_DESTINATION;
    return true;
}

static struct need *find_need(const struct hang *hang, const struct wait *wait,
                              const struct pair *pair, enum need_kind kind)
{
    if (!wait)
        return NULL;
    WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
        const struct state_call *call = need->call;
        bool same = kind == NEED_MESSAGE ? call == pair->posting->call
                                         : call_has_envelope(call, pair->message);
        if (need->kind == kind && same)
            return need;
    }
    return NULL;
}

static void examine(struct search *search, const struct rank *rank, const struct posting *posting)
{
    struct hang *hang = search->hang;
    struct pair pair = { .receiver = rank, .posting = posting };
    pair.receiving = map_get(&search->receives, (uintptr_t)posting->call);
    pair.receive = find_need(hang, pair.receiving, &pair, NEED_MESSAGE);
    const struct rank *source = source_of(rank, posting);
    bool is_root = pair.receive && hang_root(hang, pair.receiving, pair.receive);
    /* A wildcard that nobody waits for is always posted, and no sign of a mistake. */
    if (posting->match || (!is_root && search->sends.count == 0) ||
        (!source && (!pair.receive || posting->source != PEER_ANY)) ||
        matching_find_thief(ledger_mailbox(&hang->waits->ledger, rank), posting))
        return;
    if (!find_wrong_envelope(search, &pair) && !(source && pair.receive &&
                                                 (find_wrong_source(search, &pair, source) ||
                                                  find_wrong_destination(search, &pair, source))))
        return;

    const struct message *message = pair.message;
    pair.sending = map_get(&search->sends, envelope_key(message->from, message->to->number,
                                                        message->team, message->tag));
    pair.send = find_need(hang, pair.sending, &pair, NEED_RECEIVER);
    if (is_root || (pair.send && (pair.receive || !call_sends(&rank->threads[0].call))))
        ARRAY_PUSH(&search->pairs, pair);
}

static const char *say_pair(struct hang *hang, const struct pair *pair, const struct place *place)
{
    const struct message *message = pair->message;
    const struct posting *posting = pair->posting;
    uint64_t team = posting->call->team;
    const char *wanted = job_words(hang->job, "%s waits for %s from %s",
                                   describe_rank(pair->receiver), describe_tag(posting->tag).text,
                                   describe_peer(pair->receiver, team, posting->source));
    const char *sender = describe_rank(message->from), *at = place_at(place);
    const char *who =
        posting->source == PEER_ANY ? job_words(hang->job, "but %s", sender) : "which";
    switch (pair->flaw) {
    case FLAW_TAG:
        return job_words(hang->job, "%s, %s sent %s%s", wanted, who,
                         message->unclear ? "other tags" : describe_tag(message->tag).text, at);
    case FLAW_TEAM:
        return job_words(hang->job, "%s, %s sent %s on another communicator%s", wanted, who,
                         describe_tag(message->tag).text, at);
    case FLAW_SOURCE:
        return job_words(hang->job, "%s, but has %s from %s%s", wanted,
                         describe_tag(message->tag).text, sender, at);
    default:
        return job_words(hang->job, "%s, which sent %s to %s%s", wanted,
                         describe_tag(message->tag).text, describe_rank(message->to), at);
    }
}

static void add_evidence(struct hang *hang, struct finding *finding, const struct pair *pair,
                         struct origin origin)
{
    const struct message *message = pair->message;
    const struct state_call *call = pair->posting->call;
    if (pair->receive)
        finding_evidence(finding, "%s", say_wait(hang, pair->receiving, pair->receive));
    else
        finding_evidence(finding, "%s has posted %s%s", describe_rank(pair->receiver),
                         describe_call(pair->receiver, call),
                         place_at(rank_user_place(pair->receiver, call->site)));
    const char *envelope = "";
    if (!message->unclear)
        envelope = job_words(
            hang->job, " with %s%s", describe_tag(message->tag).text,
            pair->flaw == FLAW_TEAM
                ? job_words(hang->job, " on %s", describe_team(message->from, message->team))
                : describe_on(message->from, message->team));
    finding_evidence(
        finding, "%s sent %s %s%s%s, and no receive has taken %s", describe_rank(message->from),
        describe_rank(message->to),
        message->strays == 1
            ? "a message"
            : job_words(hang->job, "%s messages", human_count(message->strays).text),
        envelope,
        origin.call ? job_words(hang->job, " (%s%s)", origin.call, place_at(origin.place)) : "",
        message->strays == 1 ? "it" : "them");
}

static const char *const hints[] = {
    [FLAW_TAG] = "a receive takes only a message with its own tag. Check how each side works out "
                 "the tag, and that both go through their messages in the same order.",
    [FLAW_TEAM] = "a message can only be received on the communicator that it was sent on, even "
                  "if another has the same members.",
    [FLAW_SOURCE] = "check the source rank of this receive. If it is the intended one, that rank "
                    "is missing a send.",
    [FLAW_DESTINATION] = "check the destination rank of this send. If it is the intended one, a "
                         "send to the waiting rank is missing.",
};

static void report(struct search *search)
{
    struct hang *hang = search->hang;
    const struct pair *pairs = search->pairs.items;
    struct finding *finding =
        hang_finding(hang, KIND_MESSAGE_MISMATCH, LAYER_APPLICATION, pairs[0].receiver);
    ARRAY(int) ranks = { 0 };
    for (size_t i = 0; i < search->pairs.count; i++) {
        const struct pair *pair = &pairs[i];
        const struct rank *sender = pair->message->from;
        if (pair->receiver->world->index == finding->world) {
            ARRAY_PUSH(&ranks, pair->receiver->number);
            ARRAY_PUSH(&ranks, sender->number);
        }
        if (pair->receive)
            hang_add_wait_site(finding, pair->receiving);
        if (!pair->receive || pair->receive->call != pair->receiving->call)
            finding_site_of_call(finding, pair->receiver, pair->posting->call);
        if (i >= PAIRS_SHOWN)
            continue;
        struct origin origin = origin_find(pair->message);
        if (origin.call)
            finding_site_in(finding, sender, origin.call, origin.place);
        if (i == 0)
            finding_summary(finding, "%s", say_pair(hang, pair, origin.place));
        add_evidence(hang, finding, pair, origin);
    }
    rankset_add_many(&finding->ranks, ranks.items, ranks.count);
    ARRAY_FREE(&ranks);
    if (search->pairs.count > PAIRS_SHOWN)
        finding_evidence(finding, "and likewise for %s more",
                         human_count(search->pairs.count - PAIRS_SHOWN).text);
    const struct state_team *team = rank_find_team(pairs[0].receiver, pairs[0].message->team);
    bool renumbered = pairs[0].flaw >= FLAW_SOURCE && team &&
                      !(team->flags & (STATE_TEAM_WORLD | STATE_TEAM_LIKE_WORLD));
    finding_rule(finding, pairs[0].flaw == FLAW_TAG      ? "tag"
                          : pairs[0].flaw >= FLAW_SOURCE ? "peer"
                                                         : "communicator");
    finding_hint(finding, "%s%s", hints[pairs[0].flaw],
                 renumbered ? " Ranks count within this communicator, not MPI_COMM_WORLD." : "");
    hang_add_bystanders(hang, finding);
    hang_note_doubt(hang, finding);
}

void message_mismatch_report(struct hang *hang)
{
    struct search search = { .hang = hang };
    index_needs(&search);
    JOB_FOR_EACH_RANK (rank, hang->job) {
        const struct mailbox *mailbox = ledger_mailbox(&hang->waits->ledger, rank);
        if (waits_is_stuck(hang->waits, rank->index) && rank->thread_count > 0)
            for (uint32_t n = 0; n < mailbox->posting_count; n++)
                examine(&search, rank, &mailbox->postings[n]);
    }
    if (search.pairs.count > 0)
        report(&search);
    for (size_t i = 0; i < search.pairs.count; i++) {
        const struct pair *pair = &search.pairs.items[i];
        if (pair->receive)
            hang_explain(hang, pair->receiving, pair->receive);
        if (pair->send)
            hang_explain(hang, pair->sending, pair->send);
    }
    map_free(&search.receives);
    map_free(&search.sends);
    map_free(&search.rivals);
    map_free(&search.fetched);
    ARRAY_FREE(&search.pairs);
}
