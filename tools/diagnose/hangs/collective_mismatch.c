#include "base/human.h"
#include "diagnose/hangs/parting.h"
#include "format/names.h"
#include "model/rank_facts.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { FINDINGS_MAX = 4, TIES_MAX = 256 };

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

static bool differ_in_blocking(const struct vote *vote)
{
    const struct state_call *a = vote->rival ? vote->rival->call : NULL, *b = vote->largest->call;
    return a && b &&
           (is_nonblocking_form(a->call, b->call) || is_nonblocking_form(b->call, a->call));
}

/* For different calls; NULL if there is nothing special to say about them. */
static const char *special_hint(const struct vote *vote)
{
    const struct party *few = vote->rival, *many = vote->largest;
    const struct state_call *a = few ? few->call : NULL, *b = many->call;
    if (!a || !b || calls_meet(a, b))
        return NULL;
    if (differ_in_blocking(vote))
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
    return NULL;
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
        finding_hint(finding, "every member must make the same collective calls in the same order, "
                              "even a rank with no data.");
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

/* A row of another party, to show where their paths part. */
static const struct stack *other_stack(const struct vote *vote, const struct row *row)
{
    for (size_t i = 0; i < vote->rows.count; i++) {
        const struct row *other = vote->rows.entries[i].value;
        if (other->party != row->party)
            return other->stack;
    }
    return NULL;
}

static const char *say_row(const struct vote *vote, const struct row *row)
{
    const struct job *job = vote->hang->job;
    const char *call = row->call ? describe_call(row->rank, row->call) : "its latest collective";
    if (stack_user_place(row->stack))
        return say_path(job, row->stack, other_stack(vote, row), call);
    return job_words(job, "%s\t" STACK_STEP " %s", place_text(row->place), call);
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
                         &(struct finding_site){ world, row->ranks, name, row->place, row->stack });
        if (of_kind++ >= (vote->tie ? HANG_ROWS_MAX : HANG_ROWS_MAX / 2))
            continue;
        ++*shown;
        finding_evidence(finding, "%s\t%s", describe_ranks(hang->job->words, world, &row->ranks),
                         say_row(vote, row));
    }
}

/* One finding, for all the teams that one line of code has put out of step. */
struct cause {
    struct finding *finding;
    size_t more_groups;
    bool has_parting; /* which may have settled a tie */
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

static void show_calls(struct vote *vote, const struct parting *parting, struct finding *finding,
                       const char *team)
{
    const struct dispute *dispute = vote->dispute;
    unsigned long long number = dispute->number;
    if (parting->kind && parting->number != number) {
        parting_show(parting, vote, finding);
        if (dispute->kind == DISPUTE_MISSING)
            return;
        finding_evidence(
            finding,
            "from there on their calls met the wrong ones, up to collective #%llu:", number);
    } else {
        finding_evidence(
            finding, "%scollective #%llu on %s%s:", parting->kind ? "their paths part at " : "",
            number, team, dispute->agreed + 1 == number ? "" : " is the first known to differ");
    }
    size_t shown = 0;
    add_rows(vote, finding, true, &shown);
    add_rows(vote, finding, false, &shown);
    if (shown < vote->rows.count)
        finding_evidence(finding, "and %s more variants",
                         human_count(vote->rows.count - shown).text);
}

static void describe(struct vote *vote, const struct parting *parting, bool holds_up,
                     struct cause *cause)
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
    cause->has_parting = parting->kind > PARTING_PLAIN;
    gather_blamed(vote, cause);
    blame_gathered(cause);

    const char *team = describe_team(first->rank, dispute->team->id);
    if (!parting_sum_up(parting, vote, finding))
        sum_up(vote, finding, team);
    if (special_hint(vote) && !(parting->kind && parting->number != dispute->number))
        finding_hint(finding, "%s", special_hint(vote));
    show_calls(vote, parting, finding, team);
    finalizer_note(hang, finding);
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
    struct parting parting = { 0 };
    if (causes->count < FINDINGS_MAX && vote.largest && !differ_in_blocking(&vote) &&
        (!cause || (vote.tie && cause->has_parting && cause->more_groups < TIES_MAX)))
        parting = parting_find(&vote);
    if (!cause && causes->count >= FINDINGS_MAX)
        cause = causes->entries[FINDINGS_MAX - 1].value;
    if (cause) {
        cause->more_groups++;
        gather_blamed(&vote, cause);
    } else if (vote.rival || (vote.largest && vote_blames(&vote, vote.largest))) {
        cause = ARENA_NEW(&hang->findings->arena, struct cause);
        describe(&vote, &parting, holds_up, cause);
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

/* The few wait in a call that the many have gone past, on their way to the program's MPI_Finalize.
 * Ranks that give up on an error mostly get there by an earlier line, or by none. */
static bool is_passed_by(const struct vote *vote, const struct parting *parting)
{
    const struct step *few = &parting->steps[0], *many = &parting->steps[1];
    if (!parting->kind || vote->tie || many->call->call != CALL_Finalize ||
        !stack_user_place(many->stack))
        return false;
    const struct place *call = parting_place(few, many);
    const struct place *end = parting_place(many, few);
    return call->function == end->function && call->line && call->line < end->line;
}

/* Calls of the same shape meet whatever lines they come from. A call too many then shows only as a
 * wait for members that have gone on to something else. */
static void report_unmatched(struct hang *hang, const struct wait *wait, const struct need *need)
{
    uint64_t number = need->call->collective.number;
    struct dispute dispute = dispute_of_absence(hang->job, need->call);
    struct vote vote = { .hang = hang, .dispute = &dispute };
    vote_take(&vote);
    struct parting parting = parting_find(&vote);
    if (parting.kind == PARTING_PLAIN && is_passed_by(&vote, &parting))
        parting = (struct parting){ .kind = PARTING_EXTRA,
                                    .groups = { parting.groups[0], parting.groups[1] },
                                    .count = 1,
                                    .number = number,
                                    .steps = { parting.steps[0], parting.steps[1] } };
    if (parting_is_shift(&parting) ||
        (parting.kind == PARTING_AGAIN && is_passed_by(&vote, &parting))) {
        struct cause cause = { 0 };
        describe(&vote, &parting, true, &cause);
        if (parting.number != number && finding_blames(cause.finding, wait->rank)) {
            finding_evidence(cause.finding, "%s", say_wait(hang, wait, need));
            hang_add_wait_site(cause.finding, wait);
        }
        HANG_FOR_EACH_WAIT (other, hang)
            WAIT_FOR_EACH_NEED (same, hang->waits, other)
                if (same->kind == NEED_MEMBERS && same->call->team == need->call->team)
                    hang_explain(hang, other, same);
    }
    vote_free(&vote);
}

static void report_undisputed(struct hang *hang)
{
    struct map tried = { 0 };
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
            uint64_t team = need->call->team;
            if (need->kind != NEED_MEMBERS || !need->call->path || tried.count == FINDINGS_MAX ||
                map_get(&tried, team) || map_get(&hang->waits->disputes.by_team, team) ||
                !job_find_team(hang->job, team) || !hang_root(hang, wait, need))
                continue;
            map_put(&tried, team, hang);
            report_unmatched(hang, wait, need);
        }
    map_free(&tried);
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
    report_undisputed(hang);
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
