#include "base/human.h"
#include "diagnose/hangs/kinds.h"
#include "diagnose/hangs/say.h"
#include "format/names.h"
#include "model/rank_facts.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { FINDINGS_MAX = 4 };

/* MPI_Iallreduce and MPI_Allreduce, or MPI_File_iwrite_all and MPI_File_write_all. */
static bool is_nonblocking_form(uint16_t nonblocking, uint16_t blocking)
{
    const char *a = call_name(nonblocking), *b = call_name(blocking);
    size_t at = strncmp(a, "MPI_File_", 9) == 0 || strncmp(a, "MPI_Comm_", 9) == 0 ? 9 : 4;
    return strncmp(a, b, at) == 0 && tolower(a[at]) == 'i' && strcasecmp(a + at + 1, b + at) == 0;
}

static bool opens_file_alone(const struct party *party)
{
    return party->call->call == CALL_File_open && party->size == 1;
}

static bool has_v_form(uint16_t call)
{
    return strcasestr(call_name(call), "gather") || strcasestr(call_name(call), "alltoall") ||
           (call >= CALL_Scatter && call <= CALL_Scatter_init);
}

static const char *hint_for_calls(const struct party *few, const struct party *many)
{
    const struct state_call *a = few->call, *b = many->call;
    if (is_nonblocking_form(a->call, b->call) || is_nonblocking_form(b->call, a->call))
        return "the blocking and the nonblocking form of a collective never match: use the same "
               "form on every rank.";
    if (opens_file_alone(few) || opens_file_alone(many))
        return "MPI_File_open is collective over its communicator. For a file that one rank "
               "writes, open it on MPI_COMM_SELF.";
    if (call_has(a->call, CALL_READS | CALL_WRITES) || call_has(b->call, CALL_READS | CALL_WRITES))
        return "every rank that opened a file must make each collective call on it; a rank with "
               "nothing to read or write passes a count of 0.";
    if (a->call == CALL_Comm_split || b->call == CALL_Comm_split)
        return "every rank of a communicator must call MPI_Comm_split; one that is to stay out "
               "passes the colour MPI_UNDEFINED.";
    return "every member must make the same collective calls in the same order, even a rank with "
           "no data.";
}

static const char *say_party(struct vote *vote, const struct party *party)
{
    if (party == vote->largest && !vote->tie)
        return job_words(vote->hang->job, "%s other ranks", human_count(party->size).text);
    return describe_ranks(vote->hang->job->words, party->rank->world->index, &party->ranks);
}

static void sum_up_calls(struct vote *vote, struct finding *finding, const struct party *few,
                         const struct party *many)
{
    const struct state_call *a = few->call, *b = many->call;
    const char *these = say_party(vote, few), *those = say_party(vote, many);
    const char *name = call_name(a->call);
    if (!calls_meet(a, b)) {
        finding_summary(finding, "%s called %s where %s called %s", these, name, those,
                        call_name(b->call));
        finding_hint(finding, "%s", hint_for_calls(few, many));
    } else if (call_is_rooted(a) && a->tag != b->tag) {
        finding_summary(finding, "%s gave %s root %d where %s gave root %d", these, name, a->tag,
                        those, b->tag);
        finding_hint(finding, "every rank must name the same root, by its rank in that "
                              "communicator.");
    } else if (a->op != b->op) {
        finding_summary(finding, "%s gave %s the operator %s where %s gave %s", these, name,
                        op_name(a->op), those, op_name(b->op));
        finding_hint(finding, "every rank must give the same operator. MPI does not check, and the "
                              "result is wrong.");
    } else if (calls_differ_in_bytes(a, b)) {
        finding_summary(finding, "%s gave %s %s byte%s of data where %s gave %s", these, name,
                        human_count(a->bytes).text, human_plural(a->bytes), those,
                        human_count(b->bytes).text);
        finding_hint(finding, "count times datatype must come to the same size on every rank.%s",
                     has_v_form(a->call) ? " For amounts that differ, use the call's v form." : "");
    } else {
        finding_summary(finding, "%s and %s gave %s different arguments", these, those, name);
        finding_hint(finding, "every rank must give this call the same root, operator and size.");
    }
}

static void sum_up(struct vote *vote, struct finding *finding, const char *team)
{
    const struct dispute *dispute = vote->dispute;
    const struct party *few = vote->rival, *many = vote->largest;
    if (few && vote->tie) {
        few = vote->largest;
        many = vote->rival;
    }
    const char *blamed = finding_who(finding);
    unsigned long long number = dispute->number;
    if (dispute->kind == DISPUTE_ROOTS) {
        finding_summary(finding,
                        "the roots or sizes given to %s on an intercommunicator do not fit",
                        call_name(many->call->call));
        finding_hint(finding, "exactly one rank passes MPI_ROOT, the rest of its group "
                              "MPI_PROC_NULL, and the other group that rank's number and size.");
    } else if (dispute->kind == DISPUTE_SIDES) {
        finding_summary(finding, "%s gave %s send and receive sizes that differ", blamed,
                        call_name(many->call->call));
        finding_hint(finding,
                     "both counts are for one rank's share, and must come to the same size.");
    } else if (dispute->agreed + 1 == number && few && few->call && many->call) {
        sum_up_calls(vote, finding, few, many);
    } else {
        unsigned long long from = dispute->agreed + 1;
        const char *when =
            from == number
                ? job_words(vote->hang->job, "at collective #%llu", number)
                : job_words(vote->hang->job, "between collectives #%llu and #%llu", from, number);
        finding_summary(finding, "%s made a different collective call on %s, %s", blamed, team,
                        when);
        finding_evidence(finding, "the call itself is no longer on record");
        if (!many->rank->summary->strict)
            finding_hint(finding, "run again with `mpiwhy run --strict`, under which a skipped "
                                  "collective hangs at once.");
    }
}

static void add_rows(struct vote *vote, struct finding *finding, bool blamed, size_t *shown)
{
    struct hang *hang = vote->hang;
    for (size_t i = 0, of_kind = 0; i < vote->rows.count; i++) {
        const struct row *row = vote->rows.entries[i].value;
        if (vote_blames(vote, row->party) != blamed)
            continue;
        int world = row->rank->world->index;
        const char *name = row->call ? call_name(row->call->call) : NULL;
        finding_add_site(finding,
                         &(struct finding_site){ world, row->ranks, name, row->place, NULL });
        if (of_kind++ >= (vote->tie ? HANG_ROWS_MAX : HANG_ROWS_MAX / 2))
            continue;
        ++*shown;
        finding_evidence(finding, "%s\t%s\t%s",
                         describe_ranks(hang->job->words, world, &row->ranks),
                         row->call ? describe_call(row->rank, row->call) : "its latest collective",
                         place_text(row->place));
    }
}

/* One finding, for all the teams that one line of code has put out of step. */
struct cause {
    struct finding *finding;
    size_t more_groups;
    ARRAY(int) ranks; /* that are to be added to the finding's */
};

static void gather_blamed(const struct vote *vote, struct cause *cause)
{
    for (size_t i = 0; i < vote->parties.count; i++) {
        const struct party *party = vote->parties.entries[i].value;
        if (vote_blames(vote, party) && party->rank->world->index == cause->finding->world)
            RANKSET_FOR_EACH (rank, &party->ranks)
                ARRAY_PUSH(&cause->ranks, rank);
    }
}

static void blame_gathered(struct cause *cause)
{
    rankset_add_many(&cause->finding->ranks, cause->ranks.items, cause->ranks.count);
    ARRAY_FREE(&cause->ranks);
}

/* It has finished or died, and was not ended in a hang. */
static bool is_over(const struct hang *hang)
{
    bool ended = job_has_ended(hang->job) || (hang->job->finished && !hang->job->running);
    return ended && !(hang->job->quiet && hang->waits->list.count > 0);
}

static void describe(struct vote *vote, bool holds_up, struct cause *cause)
{
    struct hang *hang = vote->hang;
    const struct dispute *dispute = vote->dispute;
    const struct party *first = vote_blames(vote, vote->largest) ? vote->largest : vote->rival;
    struct finding *finding =
        hang_finding(hang, KIND_COLLECTIVE_MISMATCH, LAYER_APPLICATION, first->rank);
    /* The mismatch itself is on record, whatever has come of it. But of a job that runs or hangs,
     * `certain` says that it can never finish, and --kill=certain acts on that. */
    finding->severity = SEVERITY_ERROR;
    finding->hang = holds_up;
    finding->certain = holds_up ? finding->certain : is_over(hang);
    cause->finding = finding;
    gather_blamed(vote, cause);
    blame_gathered(cause);

    const char *team = describe_team(first->rank, dispute->team->id);
    sum_up(vote, finding, team);
    finding_evidence(finding, "collective #%llu on %s%s:", (unsigned long long)dispute->number,
                     team,
                     dispute->agreed + 1 == dispute->number ? "" : " is the first known to differ");
    size_t shown = 0;
    add_rows(vote, finding, true, &shown);
    add_rows(vote, finding, false, &shown);
    if (shown < vote->rows.count)
        finding_evidence(finding, "and %s more variants",
                         human_count(vote->rows.count - shown).text);
    if (vote->absent.count)
        finding_evidence(finding, "%s had not got that far",
                         describe_ranks(hang->job->words, vote->world, &vote->absent));
    if (!holds_up && hang->job->finished)
        finding_evidence(finding, "the job ran on to its end, so its results may be wrong");
    if (holds_up) {
        hang_add_bystanders(hang, finding);
        hang_note_doubt(hang, finding);
    } else if (!finding->certain) {
        finding_evidence(finding, "the calls surely differ; whether that stops the job is not "
                                  "certain");
    }
}

static uint64_t cause_key(const struct vote *vote, bool holds_up)
{
    uint64_t key = hash_mix(holds_up, (uint64_t)vote->world);
    for (size_t i = 0; i < vote->rows.count; i++) {
        const struct row *row = vote->rows.entries[i].value;
        key += hash_mix(row->call ? row->call->call : 0, (uintptr_t)place_source(row->place));
    }
    return key;
}

static void report(struct hang *hang, const struct dispute *dispute, bool holds_up,
                   struct map *causes)
{
    struct vote vote = { .hang = hang, .dispute = dispute };
    vote_take(&vote);
    uint64_t key = cause_key(&vote, holds_up);
    struct cause *cause = map_get(causes, key);
    if (!cause && causes->count >= FINDINGS_MAX)
        cause = causes->entries[FINDINGS_MAX - 1].value;
    if (cause) {
        cause->more_groups++;
        gather_blamed(&vote, cause);
    } else if (vote.rival || (vote.largest && vote_blames(&vote, vote.largest))) {
        cause = ARENA_NEW(&hang->findings->arena, struct cause);
        describe(&vote, holds_up, cause);
        map_put(causes, key, cause);
    }
    vote_free(&vote);
}

/* MPI may have paired up two different calls, and left one side a collective short. */
static struct dispute *dispute_behind(const struct hang *hang, const struct wait *wait,
                                      const struct need *need)
{
    enum root root = need->kind == NEED_MEMBERS ? hang_root(hang, wait, need) : ROOT_NONE;
    struct dispute *dispute =
        root ? map_get(&hang->waits->disputes.by_team, need->call->team) : NULL;
    if (!dispute || need->call->collective.number < dispute->number)
        return NULL;
    return root == ROOT_DISPUTE || dispute->out_of_step ? dispute : NULL;
}

void collective_mismatch_report(struct hang *hang)
{
    struct map holding_up = { 0 }, causes = { 0 };
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
            struct dispute *dispute = dispute_behind(hang, wait, need);
            if (dispute) {
                map_put(&holding_up, dispute->team->id, dispute);
                hang_explain(hang, wait, need);
            }
        }

    for (size_t i = 0; i < holding_up.count; i++)
        report(hang, holding_up.entries[i].value, true, &causes);
    const struct map *all = &hang->waits->disputes.by_team;
    for (size_t i = 0; i < all->count; i++)
        if (!map_get(&holding_up, all->entries[i].key))
            report(hang, all->entries[i].value, false, &causes);

    for (size_t i = 0; i < causes.count; i++) {
        struct cause *cause = causes.entries[i].value;
        blame_gathered(cause);
        if (cause->more_groups)
            finding_evidence(cause->finding, "collectives also differ in %s more group%s of ranks",
                             human_count(cause->more_groups).text,
                             human_plural(cause->more_groups));
    }
    map_free(&holding_up);
    map_free(&causes);
}
