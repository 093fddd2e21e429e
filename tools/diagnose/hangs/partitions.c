/* Hangs in partitioned communication: a partition that was not marked ready, a request that was not
 * started, and a request whose other end is not what it should be. */
#include "base/human.h"
#include "diagnose/hangs/kinds.h"

enum { WAITS_SHOWN = 2 };

enum flaw { FLAW_NONE, FLAW_UNREADY, FLAW_UNSTARTED, FLAW_ENVELOPE, FLAW_ORDINARY, FLAWS };

struct fault {
    enum flaw flaw;
    const struct rank *rank;        /* that has left something undone, or is the other end */
    const struct state_call *other; /* its request; NULL for an ordinary send that has returned */
    const struct message *message;  /* that send */
};

static bool sends(const struct state_call *call)
{
    return call->call == CALL_Psend_init || call_sends(call);
}

static const char *say_unready(const struct job *job, const struct state_call *send)
{
    uint32_t unready = send->count - send->partitions.ready;
    if (send->partitions.ready == 0 && send->count > 1)
        return job_words(job, "any of the %s partitions", human_count(send->count).text);
    if (unready == 1)
        return job_words(job, "partition %u", send->partitions.first_unready);
    return job_words(job, "partition %u and %s more", send->partitions.first_unready,
                     human_count(unready - 1).text);
}

static const char *say_envelope(const struct rank *rank, const struct state_call *call)
{
    return job_words(rank->world->job, "%s %s with %s%s", sends(call) ? "to" : "from",
                     describe_peer(rank, call->team, call->peer), describe_tag(call->tag).text,
                     describe_on(rank, call->team));
}

const char *say_partitions(struct hang *hang, const struct rank *rank,
                           const struct state_call *call)
{
    struct partitions_lack lack = partitions_find_lack(hang->waits, rank, call);
    const char *envelope = say_envelope(rank, call);
    if (lack.what != LACKS_READY)
        return job_words(hang->job, "%s partitioned message %s", sends(call) ? "its" : "a",
                         envelope);
    return job_words(hang->job, "%s message %s, in which %s of %s partitions are ready",
                     sends(call) ? "its" : "a", envelope,
                     human_count(lack.other->partitions.ready).text,
                     human_count(lack.other->count).text);
}

/* A partitioned request of the peer's that is aimed at `rank`, has no partner, and differs from
 * `call` in one thing: its tag, its communicator, or being partitioned. */
static const struct state_call *find_unpaired(const struct hang *hang, const struct rank *rank,
                                              const struct state_call *call,
                                              const struct rank *peer)
{
    for (size_t i = 0; i < peer->request_count; i++) {
        const struct state_call *other = &peer->requests[i].call;
        int differences = (other->tag != call->tag && call->tag != TAG_ANY) +
                          (other->team != call->team) +
                          (call_kind(call->call) != CALL_KIND_PARTITIONED);
        if (call_kind(other->call) == CALL_KIND_PARTITIONED && differences == 1 &&
            sends(other) != sends(call) && rank_peer(peer, other->team, other->peer) == rank &&
            request_is_pending(&peer->requests[i]) &&
            !partitions_find_partner(hang->waits, peer, other))
            return other;
    }
    return NULL;
}

/* An ordinary send or receive of the peer's with the envelope of this partitioned request. */
static struct fault find_ordinary(const struct hang *hang, const struct rank *rank,
                                  const struct state_call *call, const struct rank *peer)
{
    const struct mailbox *mailbox = ledger_mailbox(&hang->waits->ledger, peer);
    for (uint32_t i = 0; sends(call) && i < mailbox->posting_count; i++) {
        const struct posting *posting = &mailbox->postings[i];
        if (!posting->match && posting->source == rank->number && posting->tag == call->tag &&
            posting->call->team == call->team)
            return (struct fault){ FLAW_ORDINARY, peer, posting->call, NULL };
    }
    struct message_span span = ledger_messages(&hang->waits->ledger, peer, rank);
    for (const struct message *message = span.first; !sends(call) && message != span.end; message++)
        if (message->strays > 0 && !message->unclear && message->tag == call->tag &&
            message->team == call->team)
            return (struct fault){ FLAW_ORDINARY, peer, NULL, message };
    return (struct fault){ FLAW_NONE };
}

static struct fault find_fault(const struct hang *hang, const struct wait *wait,
                               const struct need *need)
{
    const struct state_call *call = need->call, *other;
    const struct rank *peer = waits_rank_at(hang->waits, need->on);
    enum call_kind kind = call_kind(call->call);
    if (!peer || !hang->waits->partitioned.count)
        return (struct fault){ FLAW_NONE };
    if (kind == CALL_KIND_SEND || kind == CALL_KIND_RECEIVE) {
        other = find_unpaired(hang, wait->rank, call, peer);
        return (struct fault){ other ? FLAW_ORDINARY : FLAW_NONE, peer, other, NULL };
    }
    if (kind != CALL_KIND_PARTITIONED)
        return (struct fault){ FLAW_NONE };

    struct partitions_lack lack = partitions_find_lack(hang->waits, wait->rank, call);
    if (lack.what == LACKS_READY || lack.what == LACKS_START)
        return (struct fault){ lack.what == LACKS_READY ? FLAW_UNREADY : FLAW_UNSTARTED, lack.rank,
                               lack.other, NULL };
    if (lack.what == LACKS_NOTHING)
        return (struct fault){ FLAW_NONE };
    other = find_unpaired(hang, wait->rank, call, peer);
    return other ? (struct fault){ FLAW_ENVELOPE, peer, other, NULL }
                 : find_ordinary(hang, wait->rank, call, peer);
}

static const char *say_request(const struct rank *rank, const struct state_call *call)
{
    return job_words(rank->world->job, "%s%s", call_name(call->call),
                     place_at(rank_call_place(rank, call)));
}

static const char *summarise(struct hang *hang, const struct wait *wait, const struct need *need,
                             const struct fault *fault)
{
    const struct job *job = hang->job;
    const char *who = describe_rank(fault->rank), *waiter = describe_rank(wait->rank), *other;
    if (fault->message) {
        struct origin origin = origin_find(fault->message);
        other = job_words(job, "%s%s", origin.call ? origin.call : "an ordinary send",
                          place_at(origin.place));
    } else {
        other = say_request(fault->rank, fault->other);
    }
    switch (fault->flaw) {
    case FLAW_UNREADY:
        return job_words(job, "%s has not called MPI_Pready for %s of its %s", who,
                         say_unready(job, fault->other), other);
    case FLAW_UNSTARTED:
        return job_words(job, "%s has not started its %s%s, and %s waits for it", who, other,
                         fault->other->partitions.starts ? " again" : "", waiter);
    case FLAW_ENVELOPE:
        if (fault->other->team != need->call->team)
            return job_words(job, "%s of %s and %s of %s are on different communicators",
                             say_request(wait->rank, need->call), waiter, other, who);
        return job_words(job, "%s gave %s to %s, but %s gave %s to %s", waiter,
                         describe_tag(need->call->tag).text, say_request(wait->rank, need->call),
                         who, describe_tag(fault->other->tag).text, other);
    default:
        return job_words(job, "%s used %s and %s used %s, which never match", waiter,
                         say_request(wait->rank, need->call), who, other);
    }
}

static struct finding *add_finding(struct hang *hang, const struct wait *wait,
                                   const struct need *need, const struct fault *fault)
{
    static const char *const rules[FLAWS] = { [FLAW_UNREADY] = "partition-not-ready",
                                              [FLAW_UNSTARTED] = "partitions-not-started",
                                              [FLAW_ENVELOPE] = "partitions-envelope",
                                              [FLAW_ORDINARY] = "partitions-and-ordinary" };
    enum finding_kind kind = fault->flaw >= FLAW_ENVELOPE         ? KIND_MESSAGE_MISMATCH
                             : rank_reached_finalize(fault->rank) ? KIND_FINISHED_PEER
                                                                  : KIND_DEADLOCK;
    struct finding *finding = hang_finding(hang, kind, LAYER_APPLICATION, fault->rank);
    finding_rule(finding, rules[fault->flaw]);
    finding_summary(finding, "%s", summarise(hang, wait, need, fault));
    return finding;
}

/* Where the rank is that should act, unless that is the wait which has just been told of. */
static void add_other_end(struct hang *hang, struct finding *finding, const struct wait *wait,
                          const struct rank *rank)
{
    if (rank_reached_finalize(rank))
        finding_evidence(finding, "%s has gone on to finalize%s", describe_rank(rank),
                         place_at(rank_user_place(rank, rank->summary->finalize_site)));
    RANK_FOR_EACH_WAIT (theirs, hang->waits, rank->index) {
        if (theirs == wait)
            continue;
        finding_evidence(finding, "%s",
                         say_wait(hang, theirs, &hang->waits->needs.items[theirs->first_need]));
        hang_add_wait_site(finding, theirs);
        break;
    }
}

void partitions_report(struct hang *hang)
{
    struct finding *findings[FLAWS] = { 0 };
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
            struct fault fault = hang_root(hang, wait, need) ? find_fault(hang, wait, need)
                                                             : (struct fault){ FLAW_NONE };
            if (fault.flaw == FLAW_NONE)
                continue;
            if (!findings[fault.flaw])
                findings[fault.flaw] = add_finding(hang, wait, need, &fault);
            struct finding *finding = findings[fault.flaw];
            finding_blame(finding, fault.rank);
            if (fault.flaw >= FLAW_ENVELOPE)
                finding_blame(finding, wait->rank);
            if (fault.other)
                finding_site_of_call(finding, fault.rank, fault.other);
            if (finding_blames(finding, wait->rank)) {
                finding_site_of_call(finding, wait->rank, need->call);
                hang_add_wait_site(finding, wait);
            }
            if (finding->evidence.count < WAITS_SHOWN) {
                finding_evidence(finding, "%s", say_wait(hang, wait, need));
                add_other_end(hang, finding, wait, fault.rank);
            }
            hang_explain(hang, wait, need);
        }
    for (enum flaw flaw = FLAW_UNREADY; flaw < FLAWS; flaw++) {
        if (findings[flaw]) {
            hang_add_bystanders(hang, findings[flaw]);
            hang_note_doubt(hang, findings[flaw]);
        }
    }
}
