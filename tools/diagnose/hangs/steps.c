#include "diagnose/hangs/steps.h"

#include "model/status.h"

static struct step make_step(const struct rank *rank, const struct state_call *call)
{
    struct step step = { call, rank_path(rank, call->path), 0 };
    for (size_t i = 0; step.stack && i < step.stack->depth; i++)
        if (step.stack->own[i])
            step.route = hash_mix(step.route + call_matches_as(call->call),
                                  (uintptr_t)step.stack->frames[i]->source);
    if (call->call == CALL_Finalize)
        step.route = CALL_Finalize;
    return step;
}

const struct state_call *finalize_call(const struct rank *rank, struct arena *arena)
{
    for (size_t i = 0; i < rank->thread_count; i++)
        if (rank->threads[i].call.call == CALL_Finalize)
            return &rank->threads[i].call;
    struct state_call call = { .call = CALL_Finalize, .site = rank->summary->finalize_site };
    return arena_copy(arena, &call, 1, sizeof call);
}

static void read_list(struct steps *steps, const struct rank *rank, const struct state_team *team)
{
    const struct call_list *ring = &rank_history(rank)->collectives;
    steps->first = steps->end = team->collectives + 1;
    for (size_t i = 0; i < ring->count; i++) {
        uint64_t number = ring->calls[i].collective.number;
        if (ring->calls[i].team != team->id || number == 0)
            continue;
        if (number != steps->end)
            steps->first = steps->end = number;
        steps->list[steps->end++ - steps->first] = make_step(rank, &ring->calls[i]);
    }
    if (rank_reached_finalize(rank) && steps->end == team->collectives + 1)
        steps->list[steps->end++ - steps->first] =
            make_step(rank, finalize_call(rank, rank->world->job->words));
}

static struct route_count *count_of(struct steps *steps, struct step step, uint32_t number)
{
    struct route_count *route =
        map_record(&steps->routes, step.route, &steps->arena, sizeof *route);
    route->step = step;
    route->latest = number > route->latest ? number : route->latest;
    return route;
}

/* A path that was taken on several teams has no count for one, and is left out. */
static bool count_paths(struct steps *steps, const struct rank *rank, uint64_t team)
{
    const struct rank_history *history = rank_history(rank);
    for (size_t i = 1; i < history->path_count; i++) {
        const struct state_path *path = &history->paths[i];
        if (!path->address)
            return false;
        if (!path->count || path->team != (uint32_t)team)
            continue;
        struct state_call call = { .call = path->call, .path = (uint16_t)i };
        struct step step =
            make_step(rank, arena_copy(rank->world->job->words, &call, 1, sizeof call));
        count_of(steps, step, path->latest)->count += path->count;
    }
    return history->path_count > 0;
}

void steps_read(struct steps *steps, const struct rank *rank, uint64_t team, uint64_t number)
{
    const struct state_team *record = rank_find_team(rank, team);
    *steps = (struct steps){ 0 };
    if (!record)
        return;
    read_list(steps, rank, record);
    bool is_whole = steps->first == 1;
    steps->counted = is_whole || (steps->first <= number && count_paths(steps, rank, team));
    for (uint64_t at = steps->first; at < steps->end; at++) {
        const struct step *step = steps_at(steps, at);
        struct route_count *route = count_of(steps, *step, (uint32_t)at);
        if (is_whole)
            route->count += at < number;
        else
            route->count -= at >= number && route->count > 0;
    }
}

void steps_free(struct steps *steps)
{
    map_free(&steps->routes);
    arena_free(&steps->arena);
}

size_t stack_parts_at(const struct stack *stack, const struct stack *other)
{
    size_t theirs = other ? other->depth : 0;
    for (size_t i = stack->depth; other && i-- > stack->site;) {
        if (!stack->own[i])
            continue;
        while (theirs > 0 && !other->own[theirs - 1])
            theirs--;
        if (theirs == 0 || other->frames[--theirs]->source != stack->frames[i]->source)
            return i;
    }
    return stack->site;
}
