#include "base/human.h"
#include "diagnose/hangs/kinds.h"
#include "model/rank_facts.h"

#include <string.h>

enum { SHOWN_MAX = 3 };

static bool counts_are_whole(const struct rank *rank)
{
    return rank_is_proven(rank) && rank_counts_all_messages(rank);
}

static struct finding *add_warning(struct hang *hang, const struct rank *first, const char *heading)
{
    struct finding *finding =
        findings_add(hang->findings, KIND_MESSAGE_MISMATCH, SEVERITY_WARNING, LAYER_APPLICATION);
    finding->world = first->world->index;
    finding->certain = true;
    finding_evidence(finding, "%s", heading);
    return finding;
}

static void add_message(struct hang *hang, struct finding *finding, const struct message *message)
{
    struct origin origin = origin_find(message);
    const struct rank *from = message->from;
    finding_evidence(
        finding, "%s to %s\t%s message%s%s\t%s", describe_rank(from), describe_rank(message->to),
        human_count(message->strays).text, human_plural(message->strays),
        message->unclear ? ""
                         : job_words(hang->job, " with %s%s", describe_tag(message->tag).text,
                                     describe_on(from, message->team)),
        place_text(origin.place));
    if (origin.call)
        finding_site_in(finding, from, origin.call, origin.place);
}

static void report_messages(struct hang *hang)
{
    struct finding *finding = NULL;
    ARRAY(int) ends = { 0 };
    uint64_t total = 0;
    JOB_FOR_EACH_RANK (from, hang->job) {
        const struct message *message = ledger_mailbox(&hang->waits->ledger, from)->strays_sent;
        for (; message; message = message->next_stray) {
            if (!counts_are_whole(from) || !counts_are_whole(message->to))
                continue;
            finding = finding ? finding : add_warning(hang, from, "never received:");
            total += message->strays;
            if (from->world->index == finding->world) {
                ARRAY_PUSH(&ends, from->number);
                ARRAY_PUSH(&ends, message->to->number);
            }
            if (finding->evidence.count <= SHOWN_MAX)
                add_message(hang, finding, message);
        }
    }
    if (finding) {
        rankset_add_many(&finding->ranks, ends.items, ends.count);
        finding_summary(finding, "%s message%s sent and never received", human_count(total).text,
                        total == 1 ? " was" : "s were");
        finding_rule(finding, "never-received");
    }
    ARRAY_FREE(&ends);
}

static void add_request(struct finding *finding, const struct rank *rank,
                        const struct state_call *call)
{
    size_t sites = finding->sites.count;
    const struct place *place = rank_user_place(rank, call->site);
    finding_site_in(finding, rank, call->call ? call_name(call->call) : NULL, place);
    if (finding->sites.count > sites && finding->evidence.count <= SHOWN_MAX)
        finding_evidence(finding, "%s\t%s\t%s", describe_rank(rank),
                         call->call ? describe_call(rank, call) : "a small send, such as this one",
                         place_text(place));
}

static void report_claims(struct hang *hang)
{
    struct finding *finding = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        for (size_t n = 0; n < rank->request_count && counts_are_whole(rank); n++) {
            if (!request_is_claim(&rank->requests[n]))
                continue;
            finding = finding ? finding : add_warning(hang, rank, "claimed:");
            finding_blame(finding, rank);
            add_request(finding, rank, &rank->requests[n].call);
        }
    }
    if (finding) {
        finding_summary(finding, "a message that a matched probe claimed was never received");
        finding_rule(finding, "claim-left");
    }
}

static uint64_t count_pending(const struct rank *rank)
{
    uint64_t count = rank->summary->instant_requests > 0 ? rank->summary->instant_requests : 0;
    for (size_t i = 0; i < rank->request_count; i++)
        count += request_is_pending(&rank->requests[i]);
    return count;
}

/* Some libraries, BLACS for one, wait for a send only when they need its buffer again. */
static bool is_library_call(const struct rank *rank, const struct state_call *call)
{
    const struct place *place = rank_user_place(rank, call->site);
    return !place ||
           (!place->line && place->object && strcmp(place->object, rank->world->program) != 0);
}

static bool has_harmful_request(const struct hang *hang, const struct rank *rank)
{
    for (size_t i = 0; i < rank->request_count; i++) {
        const struct state_call *call = &rank->requests[i].call;
        if (request_is_pending(&rank->requests[i]) &&
            (call_kind(call->call) != CALL_KIND_SEND || !is_library_call(rank, call)))
            return true;
    }
    struct state_call instant = { .site = rank->summary->instant_site };
    return ledger_mailbox(&hang->waits->ledger, rank)->strays_sent ||
           (rank->summary->instant_requests > 0 && !is_library_call(rank, &instant));
}

static void report_requests(struct hang *hang)
{
    bool harmful = false;
    struct finding *finding = NULL;
    uint64_t total = 0;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (!counts_are_whole(rank) || count_pending(rank) == 0)
            continue;
        finding = finding ? finding : add_warning(hang, rank, "never completed:");
        harmful |= has_harmful_request(hang, rank);
        total += count_pending(rank);
        finding_blame(finding, rank);
        for (size_t n = 0; n < rank->request_count; n++)
            if (request_is_pending(&rank->requests[n]))
                add_request(finding, rank, &rank->requests[n].call);
        struct state_call instant = { .site = rank->summary->instant_site };
        if (rank->summary->instant_requests > 0)
            add_request(finding, rank, &instant);
    }
    if (!finding)
        return;
    finding_rule(finding, "request-left");
    finding_summary(finding, "%s request%s never completed before %s", human_count(total).text,
                    total == 1 ? " was" : "s were", rank_finalize_name(hang->job->ranks));
    if (!harmful) {
        finding->severity = SEVERITY_NOTE;
        finding_hint(finding,
                     "these are a library's sends, and they were received: no harm was done.");
        return;
    }
    finding_hint(finding, "complete every request with MPI_Wait or MPI_Test, after MPI_Cancel if "
                          "need be. Until then its buffer may be neither read nor changed.");
}

void leftovers_report(struct hang *hang)
{
    report_messages(hang);
    report_claims(hang);
    report_requests(hang);
}
