#include "diagnose/hangs/parting.h"

#include <string.h>

enum { SKIPPED_MAX = 8, MEMBERS_COMPARED = 16 };

/* Both functions accept NULL. */
static bool same_route(const struct step *a, const struct step *b)
{
    return a && b && a->route && a->route == b->route;
}

static bool same_arguments(const struct step *a, const struct step *b)
{
    return a && b && calls_meet(a->call, b->call) && a->call->op == b->call->op &&
           (!call_is_rooted(a->call) || a->call->tag == b->call->tag) &&
           !calls_differ_in_bytes(a->call, b->call);
}

static struct route_count *route_of(const struct steps *steps, const struct step *step)
{
    return map_get(&steps->routes, step->route);
}

/* `a` is one of x's steps and `b` one of y's. */
static bool correspond(const struct steps *x, const struct step *a, const struct steps *y,
                       const struct step *b)
{
    return same_arguments(a, b) &&
           (same_route(a, b) || (route_of(x, a)->is_role && route_of(y, b)->is_role));
}

/* How many more calls x has made by that route. */
static int64_t surplus(const struct steps *x, const struct steps *y, const struct step *step)
{
    const struct route_count *mine = route_of(x, step), *theirs = route_of(y, step);
    if (!step->route || (mine && mine->is_role))
        return 0;
    return (int64_t)(mine ? mine->count : 0) - (theirs ? theirs->count : 0);
}

/* Pairs the routes that only one member takes, as in `if (root) MPI_Bcast(); else MPI_Bcast();`. */
static void pair_roles(const struct steps *x, const struct steps *y)
{
    for (size_t i = 0; i < y->routes.count; i++) {
        struct route_count *theirs = y->routes.entries[i].value, *best = NULL;
        for (size_t j = 0; theirs->count && !route_of(x, &theirs->step) && j < x->routes.count;
             j++) {
            struct route_count *mine = x->routes.entries[j].value;
            if (!mine->is_role && mine->count == theirs->count && !route_of(y, &mine->step) &&
                calls_meet(mine->step.call, theirs->step.call) &&
                (!best || llabs((long long)mine->latest - theirs->latest) <
                              llabs((long long)best->latest - theirs->latest)))
                best = mine;
        }
        if (best)
            best->is_role = theirs->is_role = true;
    }
}

/* By how many calls x lags: what y has made more of must be y's latest, which x is yet to make. */
static uint64_t count_lag(const struct steps *x, const struct steps *y, uint64_t number,
                          const struct route_count **most)
{
    int64_t lag = 0, lead = 0;
    for (size_t i = 0; i < x->routes.count; i++) {
        const struct route_count *route = x->routes.entries[i].value;
        int64_t more = surplus(x, y, &route->step);
        lag += more > 0 ? more : 0;
        if (more > 0 && (!*most || more > surplus(x, y, &(*most)->step)))
            *most = route;
    }
    for (size_t i = 0; i < y->routes.count; i++) {
        const struct route_count *route = y->routes.entries[i].value;
        int64_t more = surplus(y, x, &route->step);
        lead += more > 0 ? more : 0;
        if (more > 0 && (int32_t)((uint32_t)number - route->latest) > lag)
            return 0;
    }
    return lead == lag && (uint64_t)lag < number ? (uint64_t)lag : 0;
}

/* Turns extra calls into rounds, if they repeat the calls before them. */
static void find_rounds(const struct steps *x, const struct steps *y, struct parting *found)
{
    uint64_t at = found->number, end = at + found->count;
    if (!same_route(steps_at(x, end), steps_at(y, at)))
        return;
    for (uint64_t period = 1; period <= found->count; period++) {
        uint64_t i = at;
        while (i < end && same_route(steps_at(x, i), steps_at(x, i - period)))
            i++;
        if (i == end && found->count % period == 0) {
            found->kind = PARTING_ROUNDS;
            found->count /= period;
            found->is_whole_loop = period > 1;
            return;
        }
    }
}

/* The other route of y's that shares most callers with `step`. */
static struct step nearest_step(const struct steps *y, const struct step *step)
{
    struct step nearest = { .call = step->call };
    for (size_t i = 0; i < y->routes.count; i++) {
        const struct step *other = &((const struct route_count *)y->routes.entries[i].value)->step;
        if (other->stack && !same_route(other, step) &&
            (!nearest.stack || stack_parts_at(step->stack, other->stack) <
                                   stack_parts_at(step->stack, nearest.stack)))
            nearest = *other;
    }
    return nearest;
}

/* Goes back from the fault, with x's calls set against y's earlier ones, until the two are in step.
 * The counts reach further back than the rings, and say which calls may be the extra ones. */
static struct parting find_extra_before(const struct steps *x, const struct steps *y,
                                        uint64_t number)
{
    const struct parting none = { 0 };
    const struct route_count *most = NULL;
    const struct step *now = steps_at(x, number);
    uint64_t lag = x->counted && y->counted && now ? count_lag(x, y, number, &most) : 0;
    if (!lag)
        return none;
    bool is_extra_too = !route_of(y, now) && surplus(x, y, now) > 0;
    const struct step *earlier = steps_at(y, number - lag);
    if (!is_extra_too && !(earlier ? correspond(x, now, y, earlier) : surplus(x, y, now) < 0))
        return none;
    /* Like calls from branches of their own may have been meant for each other. */
    if (is_extra_too && earlier && !route_of(x, earlier) &&
        same_arguments(steps_at(x, number - lag), earlier))
        return none;

    uint64_t mine = number - 1, theirs = mine - lag;
    for (; mine > theirs && steps_at(x, mine) && (!theirs || steps_at(y, theirs)); mine--) {
        if (correspond(x, steps_at(x, mine), y, steps_at(y, theirs)))
            theirs--;
        else if (surplus(x, y, steps_at(x, mine)) <= 0)
            return none;
    }
    struct parting found = { PARTING_EXTRA, .count = lag + is_extra_too, .is_old = mine > theirs };
    while (!found.is_old && correspond(x, steps_at(x, mine + 1), y, steps_at(y, mine + 1)))
        mine++;
    if (!found.is_old && (!steps_at(x, mine + 1) || !steps_at(y, mine + 1)))
        return none;
    found.number = found.is_old ? most->latest : mine + 1;
    found.steps[0] = found.is_old ? most->step : *steps_at(x, mine + 1);
    found.steps[1] = found.is_old ? nearest_step(y, &most->step) : *steps_at(y, mine + 1);
    return found;
}

/* Members can get past a mismatch. One later call that fits may be two calls in the wrong order. */
static struct parting find_extra_after(const struct steps *x, const struct steps *y,
                                       uint64_t number)
{
    for (uint64_t lag = 1; lag <= SKIPPED_MAX; lag++) {
        uint64_t at = number;
        while (correspond(x, steps_at(x, at + lag), y, steps_at(y, at)))
            at++;
        if (at > number && (!steps_at(x, at + lag) || !steps_at(y, at)) &&
            (at > number + 1 || steps_at(y, number)->call->call == CALL_Finalize))
            return (struct parting){ PARTING_EXTRA, .count = lag, .number = number,
                                     .steps = { *steps_at(x, number), *steps_at(y, number) } };
    }
    return (struct parting){ 0 };
}

/* The latest number before `number` at which the member took that route, after `before` if that is
 * given; or 0. */
static uint64_t last_taken(const struct steps *steps, uint64_t number, const struct step *step,
                           const struct step *before)
{
    while (steps_at(steps, --number))
        if (same_route(steps_at(steps, number), step) &&
            (!before || same_route(steps_at(steps, number - 1), before)))
            return number;
    return 0;
}

static bool makes_usual_call(const struct steps *x, const struct step *theirs, uint64_t number)
{
    const struct step *previous = steps_at(x, number - 1);
    uint64_t then = previous ? last_taken(x, number, steps_at(x, number), previous) : 0;
    return then && !last_taken(x, number, theirs, previous) &&
           same_route(steps_at(x, then + 1), theirs);
}

typedef struct parting extra_finder(const struct steps *x, const struct steps *y, uint64_t number);

/* In a loop, a call more on one side can look like the rest of a round more on the other. */
static struct parting find_on_one_side(extra_finder *find, const struct steps both[2],
                                       uint64_t number)
{
    struct parting first = find(&both[0], &both[1], number);
    struct parting second = find(&both[1], &both[0], number);
    if (!first.kind == !second.kind)
        return (struct parting){ 0 };
    struct parting found = first.kind ? first : second;
    found.side = !first.kind;
    found.is_alone = !route_of(&both[!found.side], &found.steps[0]);
    if (!found.is_old) {
        found.is_usual = makes_usual_call(&both[found.side], &found.steps[1], found.number);
        find_rounds(&both[found.side], &both[!found.side], &found);
    }
    if (found.side) {
        found.steps[0] = second.steps[1];
        found.steps[1] = second.steps[0];
    }
    return found;
}

static bool goes_round_again(const struct steps *x, const struct step *theirs, uint64_t number)
{
    const struct step *mine = steps_at(x, number), *previous = steps_at(x, number - 1);
    uint64_t then = last_taken(x, number, mine, NULL), left = last_taken(x, number, theirs, NULL);
    bool is_known_turn = same_route(mine, previous) ||
                         (previous && last_taken(x, number, mine, previous)) ||
                         theirs->call->call == CALL_Finalize;
    return then > left && is_known_turn;
}

const struct place *parting_place(const struct step *step, const struct step *other)
{
    return stack_user_place(step->stack)
               ? step->stack->frames[stack_parts_at(step->stack, other->stack)]->source
               : NULL;
}

/* The same two routes have met before, without harm: a manager and its workers. */
static bool have_met_before(const struct steps both[2], uint64_t number)
{
    for (uint64_t at = number - 1; steps_at(&both[0], at); at--)
        if (same_route(steps_at(&both[0], at), steps_at(&both[0], number)) &&
            same_route(steps_at(&both[1], at), steps_at(&both[1], number)))
            return true;
    return false;
}

/* The first of the unbroken run in which one member or both stay in the branch that they are in at
 * the fault. The fault's own number if the members have been meeting like that all along. */
static uint64_t start_of_run(const struct steps both[2], uint64_t number)
{
    const struct step *a = steps_at(&both[0], number), *b = steps_at(&both[1], number);
    for (uint64_t at = number - 1;; at--) {
        const struct step *x = steps_at(&both[0], at), *y = steps_at(&both[1], at);
        if (!x || !y || !x->route || !y->route || parting_place(x, y) == parting_place(y, x) ||
            (parting_place(x, y) != parting_place(a, b) &&
             parting_place(y, x) != parting_place(b, a)))
            return at + 1;
        if (have_met_before(both, at))
            return number;
    }
}

static struct parting compare(const struct steps both[2], uint64_t number)
{
    struct parting found = find_on_one_side(find_extra_before, both, number);
    if (!found.kind) {
        pair_roles(&both[0], &both[1]);
        found = find_on_one_side(find_extra_before, both, number);
    }
    const struct step *a = steps_at(&both[0], number), *b = steps_at(&both[1], number);
    if (found.kind || !a || !b || !a->route || !b->route ||
        parting_place(a, b) == parting_place(b, a) || have_met_before(both, number))
        return found;
    found = find_on_one_side(find_extra_after, both, number);
    if (found.kind)
        return found;

    found = (struct parting){ PARTING_PLAIN, .number = start_of_run(both, number) };
    for (int side = 0; side < 2; side++) {
        const struct step *theirs = side ? a : b;
        found.steps[side] = *steps_at(&both[side], found.number);
        if (found.number == number && makes_usual_call(&both[side], theirs, number)) {
            found.kind = PARTING_USUAL;
            found.is_usual = true;
            found.repeats = same_route(theirs, steps_at(&both[side], number - 1));
            found.side = side;
        } else if (found.number == number && found.kind == PARTING_PLAIN &&
                   goes_round_again(&both[side], theirs, number)) {
            found.kind = PARTING_AGAIN;
            found.side = side;
        }
    }
    return found;
}

static struct parting compare_ranks(const struct rank *const ranks[2], uint64_t team,
                                    uint64_t number)
{
    struct steps both[2];
    for (int side = 0; side < 2; side++)
        steps_read(&both[side], ranks[side], team, number);
    struct parting found = compare(both, number);
    for (int side = 0; side < 2; side++)
        steps_free(&both[side]);
    return found;
}

static bool tell_the_same(const struct parting *a, const struct parting *b)
{
    return a->kind == b->kind && a->side == b->side && a->count == b->count &&
           a->steps[a->side].route == b->steps[a->side].route &&
           (a->is_old || a->steps[!a->side].route == b->steps[!a->side].route);
}

/* What is said of a group must hold for each member. In a large one, some are tried from end to
 * end.
 */
static struct parting compare_groups(const struct party *const groups[2], uint64_t team,
                                     uint64_t number)
{
    const struct rank *ranks[2] = { groups[0]->rank, groups[1]->rank };
    struct parting found = compare_ranks(ranks, team, number);
    for (int side = 0; side < 2 && found.kind; side++) {
        const struct party *group = groups[side];
        size_t seen = 0, stride = (group->size + MEMBERS_COMPARED - 1) / MEMBERS_COMPARED;
        RANKSET_FOR_EACH (member, &group->ranks) {
            ranks[side] = &group->rank->world->ranks[member];
            if (++seen == 1 || (seen % stride && seen != group->size))
                continue;
            struct parting other = compare_ranks(ranks, team, number);
            if (!tell_the_same(&found, &other))
                return (struct parting){ 0 };
        }
        ranks[side] = group->rank;
    }
    return found;
}

static void swap_groups(struct parting *parting)
{
    const struct parting before = *parting;
    for (int side = 0; side < 2; side++) {
        parting->groups[side] = before.groups[!side];
        parting->steps[side] = before.steps[!side];
    }
    parting->side = !before.side;
}

struct parting parting_find(struct vote *vote)
{
    const struct dispute *dispute = vote->dispute;
    if (vote->parties.count != 2 ||
        (dispute->kind != DISPUTE_SEQUENCE && dispute->kind != DISPUTE_MISSING))
        return (struct parting){ 0 };
    const struct party *groups[2] = { vote->tie ? vote->largest : vote->rival,
                                      vote->tie ? vote->rival : vote->largest };
    struct parting found = compare_groups(groups, dispute->team->id, dispute->number);
    memcpy(found.groups, groups, sizeof groups);
    if (!vote->tie || found.kind <= PARTING_PLAIN)
        return found;
    if (found.side != found.is_usual)
        swap_groups(&found);
    if (found.is_usual || found.is_alone) {
        vote->tie = false;
        vote->rival = found.groups[0];
        vote->largest = found.groups[1];
    }
    return found;
}
