#include "base/human.h"
#include "diagnose/hangs/parting.h"

enum { FRAMES_BETWEEN = 2 };

static const char SAME_ROUNDS[] =
    "every rank must go round this loop equally often. Decide whether to go on from a value that "
    "all ranks share, such as the result of an MPI_Allreduce.";

static const char NO_SKIPPING[] =
    "every rank must make this call, even one with no data. Look for a condition or an early "
    "return that takes some ranks past it.";

const char *say_party(const struct vote *vote, const struct party *party)
{
    const struct job *job = vote->hang->job;
    if (party != vote->largest || vote->tie || party->size == 1)
        return describe_ranks(job->words, party->rank->world->index, &party->ranks);
    bool is_rest =
        vote->rival && party->size + vote->rival->size == (size_t)team_size(vote->dispute->team);
    return job_words(job, is_rest ? "the other %s ranks" : "%s other ranks",
                     human_count(party->size).text);
}

const char *say_path(const struct job *job, const struct stack *stack, const struct stack *other,
                     const char *call)
{
    const char *way = stack_way(job->words, stack, call);
    if (!stack_user_place(stack))
        return job_words(job, "%s\t" STACK_STEP " %s", place_text(NULL), way);
    struct strbuf text = { 0 };
    size_t first = stack_parts_at(stack, other), between = 0;
    strbuf_printf(&text, "%s\t", place_text(stack->frames[first]));
    for (size_t i = first; i-- > stack->site;) {
        if (stack->own[i] && (i == stack->site || ++between <= FRAMES_BETWEEN))
            strbuf_printf(&text, STACK_STEP " %s ", place_text_short(stack->frames[i]));
        else if (stack->own[i] && between == FRAMES_BETWEEN + 1)
            strbuf_add(&text, STACK_STEP " ... ");
    }
    strbuf_printf(&text, STACK_STEP " %s", way);
    return strbuf_finish(&text, job->words);
}

void parting_show(const struct parting *parting, const struct vote *vote, struct finding *finding)
{
    const struct job *job = vote->hang->job;
    const char *team = describe_team(parting->groups[0]->rank, vote->dispute->team->id);
    finding_evidence(finding,
                     parting->is_old ? "the latest such call was collective #%llu on %s:"
                                     : "their paths part at collective #%llu on %s:",
                     (unsigned long long)parting->number, team);
    for (int side = 0; side < 2; side++) {
        const struct party *group = parting->groups[side];
        const struct step *step = &parting->steps[side];
        const char *call = call_name(step->call->call);
        int world = group->rank->world->index;
        if (parting->is_old && side != parting->side)
            continue;
        if (side == parting->side)
            finding_add_site(finding, &(struct finding_site){
                                          world, group->ranks, call,
                                          parting_place(step, &parting->steps[!side]), NULL });
        finding_add_site(finding,
                         &(struct finding_site){ world, group->ranks, call,
                                                 stack_user_place(step->stack), step->stack });
        finding_evidence(finding, "%s\t%s", describe_ranks(job->words, world, &group->ranks),
                         say_path(job, step->stack, parting->steps[!side].stack, call));
    }
}

/* "MPI_Allreduce from main.c:28", with the line at which the paths part. */
static const char *say_step(const struct job *job, const struct parting *parting, int side)
{
    const struct stack *stack = parting->steps[side].stack;
    const char *call = call_name(parting->steps[side].call->call);
    if (!stack_user_place(stack))
        return call;
    size_t at = stack_parts_at(stack, parting->steps[!side].stack);
    return job_words(job, "%s from %s", call, place_text_short(stack->frames[at]));
}

static const char *say_many(const struct job *job, uint64_t count, const char *one,
                            const char *several)
{
    return count == 1 ? one : job_words(job, "%s %s", human_count(count).text, several);
}

static void sum_up_extra(const struct parting *parting, struct finding *finding,
                         const struct job *job, const char *const names[2])
{
    const char *extra = say_step(job, parting, parting->side);
    const char *among = parting->count == 1 ? ":" : ", such as";
    if (parting->side == 0) {
        finding_rule(finding, "extra-call");
        finding_summary(finding, "%s made %s more than %s%s %s", names[0],
                        say_many(job, parting->count, "one collective", "collectives"), names[1],
                        among, extra);
        finding_hint(finding, "every rank must make this call, also one that does not need the "
                              "result. Move it out of the branch that only some ranks take.");
    } else {
        finding_rule(finding, "skipped-call");
        finding_summary(finding, "%s skipped %s that %s made%s %s", names[0],
                        say_many(job, parting->count, "a collective", "collectives"), names[1],
                        among, extra);
        finding_hint(finding, "%s", NO_SKIPPING);
    }
}

static bool sum_up_loop(const struct parting *parting, struct finding *finding,
                        const struct job *job, const char *const names[2])
{
    const char *mine = say_step(job, parting, 0), *theirs = say_step(job, parting, 1);
    const char *rounds = say_many(job, parting->count, "a round", "rounds");
    if (parting->kind == PARTING_ROUNDS && parting->side == 0)
        finding_summary(finding, "%s went round a loop %s more than %s, with %s", names[0],
                        say_many(job, parting->count, "once", "times"), names[1], mine);
    else if (parting->kind == PARTING_ROUNDS)
        finding_summary(finding, "%s left the loop %s early%s: %s went round again, to %s",
                        names[0], rounds, parting->is_whole_loop ? "" : ", or skipped its call",
                        names[1], theirs);
    else if (parting->side == 0)
        finding_summary(finding, "%s went round a loop once more, to %s, where %s went on to %s",
                        names[0], mine, names[1], theirs);
    else if (!calls_meet(parting->steps[0].call, parting->steps[1].call))
        finding_summary(finding, "%s went on to %s, where %s went round a loop once more, to %s",
                        names[0], mine, names[1], theirs);
    else
        return false;
    finding_rule(finding, "uneven-loop");
    if (parting->kind == PARTING_AGAIN && parting->side == 1)
        finding_hint(finding,
                     "either %s left the loop at least a round early, or made a call in it that "
                     "the others do not make. For the first: %s",
                     names[0], SAME_ROUNDS);
    else
        finding_hint(finding, "%s", SAME_ROUNDS);
    return true;
}

bool parting_sum_up(const struct parting *parting, const struct vote *vote, struct finding *finding)
{
    if (parting->kind <= PARTING_PLAIN)
        return false;
    const struct job *job = vote->hang->job;
    const char *const names[2] = { say_party(vote, parting->groups[0]),
                                   say_party(vote, parting->groups[1]) };
    if (parting->kind == PARTING_ROUNDS || parting->kind == PARTING_AGAIN)
        return sum_up_loop(parting, finding, job, names);
    if (parting->kind == PARTING_EXTRA) {
        sum_up_extra(parting, finding, job, names);
        return true;
    }
    if (parting->kind != PARTING_USUAL || parting->side == 0)
        return false;
    finding_rule(finding, "skipped-call");
    finding_summary(finding, "%s skipped %s, which %s called, and %s %s", names[0],
                    say_step(job, parting, 1), names[1],
                    parting->repeats ? "repeated" : "went on to", say_step(job, parting, 0));
    finding_hint(finding, "%s", NO_SKIPPING);
    return true;
}

void parting_note_finished(struct hang *hang, const struct need *need, struct finding *finding)
{
    struct dispute dispute = dispute_of_absence(hang->job, need->call);
    if (need->kind != NEED_MEMBERS || !need->call->path || !dispute.team)
        return;
    struct vote vote = { .hang = hang, .dispute = &dispute };
    vote_take(&vote);
    struct parting parting = parting_find(&vote);
    int side = parting.side;
    const struct step *end = &parting.steps[!side];
    if (parting.kind == PARTING_AGAIN && end->call->call == CALL_Finalize &&
        stack_user_place(end->stack) &&
        parting.groups[!side]->size == (size_t)finding->ranks.count) {
        finding_rule(finding, "uneven-loop");
        finding_summary(finding,
                        "%s left the loop at least a round early, or skipped a call in it, and "
                        "reached MPI_Finalize while %s went round again, to %s",
                        finding_who(finding), say_party(&vote, parting.groups[side]),
                        say_step(hang->job, &parting, side));
    }
    vote_free(&vote);
}
