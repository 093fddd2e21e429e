/* Pairs the samples of datatypes that the ranks kept, and compares the two ends. */
#include "diagnose/misuse/misuse.h"
#include "format/names.h"
#include "model/describe.h"
#include "model/events.h"

#include <string.h>

enum { REPORTS_MAX = 3, REORDERED_MAX = 8, RANKS_MAX = 256 };

/* From least to worst. */
enum difference { SAME, IN_NAME, IN_BYTES_AS_CHARACTERS, IN_VALUES };

struct end {
    const struct rank *rank;
    const struct state_signature *sample;
};

struct clash {
    enum difference difference;
    uint8_t sent, received;
    int index;
};

struct comparison {
    struct findings *findings;
    struct arena arena;
    struct map reported; /* by the two lines */
    size_t report_count;
};

struct numbers {
    int count;
    struct number {
        struct type_form form;
        uint8_t code;
        int index;
    } items[2 * STATE_SIGNATURE_ELEMENTS];
};

static struct numbers numbers_of(const struct state_signature *sample)
{
    struct numbers numbers = { 0 };
    for (int i = 0; i < STATE_SIGNATURE_ELEMENTS; i++) {
        uint8_t code = sample->elements[i];
        struct type_form form = type_form(code);
        if (form.number == NUMBER_ANY)
            break;
        for (int n = 0; n < form.count; n++)
            numbers.items[numbers.count++] = (struct number){ form, code, i };
        if (form.has_int)
            numbers.items[numbers.count++] =
                (struct number){ type_form(type_code("MPI_INT")), code, i };
    }
    return numbers;
}

/* MPI_2INT and its kin are, by definition, two of another type. */
static bool is_pair(uint8_t code)
{
    return type_form(code).has_int || strncmp(type_name(code), "MPI_2", strlen("MPI_2")) == 0;
}

static enum difference difference_of(const struct number *a, const struct number *b)
{
    if (a->form.number == b->form.number && a->form.bytes == b->form.bytes)
        return a->code == b->code || is_pair(a->code) || is_pair(b->code) ? SAME : IN_NAME;
    return a->form.bytes == 1 || b->form.bytes == 1 ? IN_BYTES_AS_CHARACTERS : IN_VALUES;
}

static struct clash compare(const struct state_signature *send,
                            const struct state_signature *receive)
{
    struct numbers sent = numbers_of(send), received = numbers_of(receive);
    struct clash clash = { SAME };
    for (int i = 0; i < sent.count && i < received.count && clash.difference <= IN_NAME; i++) {
        enum difference difference = difference_of(&sent.items[i], &received.items[i]);
        if (difference > clash.difference)
            clash = (struct clash){ difference, sent.items[i].code, received.items[i].code,
                                    sent.items[i].index };
    }
    return clash;
}

static const char *add_end(struct finding *finding, struct end end)
{
    finding_blame(finding, end.rank);
    return misuse_site(finding, end.rank, call_name(end.sample->call), end.sample->site,
                       rank_path(end.rank, end.sample->path));
}

static void describe(struct finding *finding, struct end from, struct end to, struct clash clash)
{
    const char *sent = type_name(clash.sent), *received = type_name(clash.received);
    const char *send = add_end(finding, from), *receive = add_end(finding, to);
    if (from.rank == to.rank && from.sample->site == to.sample->site && !strcmp(send, receive))
        finding_summary(finding, "%s sends %s and receives it as %s, in %s",
                        describe_rank(from.rank), sent, received, send);
    else if (from.sample->role == (STATE_SENDS | STATE_RECEIVES))
        finding_summary(finding, "%s reduces %s in %s, where %s reduces %s in %s",
                        describe_rank(from.rank), sent, send, describe_rank(to.rank), received,
                        receive);
    else
        finding_summary(finding, "%s sends %s in %s, which %s receives as %s in %s",
                        describe_rank(from.rank), sent, send, describe_rank(to.rank), received,
                        receive);
    if (clash.index > 0)
        finding_evidence(finding, "the two datatypes first differ at element %d", clash.index + 1);
    if (from.sample->peer >= 0)
        finding_evidence(finding, "the message has %s%s", describe_tag(from.sample->tag).text,
                         describe_on(from.rank, from.sample->team));
    finding_evidence(finding, "%s",
                     clash.difference == IN_VALUES
                         ? "MPI copies the bytes as they are, so the numbers that arrive are wrong"
                         : "the bytes arrive as they are, which works only if the two ends mean "
                           "the same by them");
}

static void check_pair(struct comparison *comparison, struct end from, struct end to)
{
    struct clash clash = compare(from.sample, to.sample);
    if (clash.difference == SAME || (clash.difference == IN_NAME && !from.rank->summary->strict))
        return;
    uint64_t key = 0;
    for (int i = 0; i < 2; i++) {
        struct end end = i ? to : from;
        key += hash_mix((uintptr_t)place_source(rank_place(end.rank, end.sample->site)),
                        i ? clash.received : clash.sent);
    }
    struct finding *finding = map_get(&comparison->reported, key);
    if (finding) {
        add_end(finding, from);
        add_end(finding, to);
    } else if (comparison->report_count < REPORTS_MAX + (clash.difference == IN_VALUES)) {
        finding = misuse_add(comparison->findings, from.rank, "type-signature",
                             clash.difference == IN_VALUES ? SEVERITY_ERROR : SEVERITY_WARNING);
        describe(finding, from, to, clash);
        map_put(&comparison->reported, key, finding);
        comparison->report_count++;
    }
}

/* A message that is cancelled or refused takes no place in the order, though its sample has one. */
static bool keeps_order(const struct rank *rank)
{
    RANK_FOR_EACH_SITE (site, rank)
        if (site->call == CALL_Cancel)
            return false;
    return !rank_event(rank, EVENT_mpi_error, NULL);
}

/* Makes keys for the sample's place among the messages of its envelope. Messages with other
 * envelopes may come in another order at the other end, so further keys leave out the last few of
 * those. Two samples that share any key are of one message. */
static int message_keys(const struct rank *rank, const struct state_signature *first,
                        const struct state_signature *sample, uint64_t *keys)
{
    int own = (int)rank->index, peer = own - rank->number + sample->peer, count = 0;
    uint64_t channel = sample->role == STATE_SENDS ? hash_mix(own, peer) : hash_mix(peer, own);
    uint32_t before = sample->before, hash = sample->hash;
    channel = hash_mix(hash_mix(channel, sample->team), (uint32_t)sample->tag);
    keys[count++] = hash_mix(hash_mix(channel, before), hash);
    for (const struct state_signature *other = sample; other-- > first && count < REORDERED_MAX;) {
        if (other->peer != sample->peer || other->role != sample->role)
            continue;
        if (other->before + 1 != before ||
            (other->team == sample->team && other->tag == sample->tag))
            break;
        before--;
        hash -= state_message_hash(other->team, other->tag);
        keys[count++] = hash_mix(hash_mix(channel, before), hash);
    }
    return count;
}

static int keys_of(const struct rank *rank, const struct state_signature *first,
                   const struct state_signature *sample, uint64_t *keys)
{
    if (sample->peer >= 0)
        return message_keys(rank, first, sample, keys);
    uint64_t place = hash_mix(hash_mix(sample->before, sample->hash), sample->call);
    keys[0] =
        hash_mix(hash_mix(place, sample->team ? sample->team : rank->index), (uint32_t)sample->tag);
    return 1;
}

/* The samples under one key. */
struct meeting {
    struct end end;
    const struct meeting *next;
};

/* A receiver is held against every sender. In a reduction, each member is held against the first.
 */
static void meet(struct comparison *comparison, struct map *meetings, uint64_t key, struct end end)
{
    const struct meeting *senders = map_get(meetings, key);
    if (end.sample->role & STATE_RECEIVES)
        for (const struct meeting *sender = senders; sender; sender = sender->next)
            if (memcmp(sender->end.sample->elements, end.sample->elements,
                       sizeof end.sample->elements) != 0)
                check_pair(comparison, sender->end, end);
    if (end.sample->role == STATE_SENDS || ((end.sample->role & STATE_SENDS) && !senders))
        map_put(meetings, key,
                arena_copy(&comparison->arena, &(struct meeting){ end, senders }, 1,
                           sizeof(struct meeting)));
}

/* Senders go first, since the root of a collective may be any rank. */
static void add_rank(struct comparison *comparison, struct map *meetings, const struct rank *rank,
                     bool senders)
{
    const struct rank_history *history = rank_history(rank);
    bool has_messages = keeps_order(rank);
    bool has_collectives = !findings_find(comparison->findings, KIND_COLLECTIVE_MISMATCH);
    for (size_t i = 0; i < history->signature_count; i++) {
        const struct state_signature *sample = &history->signatures[i];
        uint64_t keys[REORDERED_MAX];
        if ((sample->role == STATE_SENDS) != senders ||
            !(sample->peer >= 0 ? has_messages : has_collectives))
            continue;
        for (int n = keys_of(rank, history->signatures, sample, keys); n-- > 0;)
            meet(comparison, meetings, keys[n], (struct end){ rank, sample });
    }
}

void signatures_report(const struct job *job, struct findings *findings)
{
    struct comparison comparison = { .findings = findings };
    struct map meetings = { 0 };
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < job->rank_count && i < RANKS_MAX; i++)
            if (!job->ranks[i].damaged)
                add_rank(&comparison, &meetings, &job->ranks[i], pass == 0);
    map_free(&meetings);
    map_free(&comparison.reported);
    arena_free(&comparison.arena);
}
