#include "diagnose/hangs/say.h"

#include "base/human.h"
#include "model/describe.h"

const char *words(struct hang *hang, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&hang->words, format, arguments);
    va_end(arguments);
    return text;
}

const char *say_rank(struct hang *hang, const struct rank *rank)
{
    struct rankset one = { 0 };
    rankset_add(&one, rank->number);
    const char *text = say_ranks(hang, rank->world->index, &one);
    rankset_free(&one);
    return text;
}

const char *say_ranks(struct hang *hang, int world, const struct rankset *ranks)
{
    return describe_ranks(&hang->words, world, ranks);
}

const char *say_place(struct hang *hang, const struct place *place)
{
    return place_text(&hang->words, place);
}

const char *say_at(struct hang *hang, const struct place *place)
{
    return place ? words(hang, " at %s", place_text_short(&hang->words, place)) : "";
}

const char *say_call(struct hang *hang, const struct rank *rank, const struct state_call *call)
{
    struct strbuf text = { 0 };
    describe_call(rank, call, &text);
    return strbuf_finish(&text, &hang->words);
}

const char *say_team(struct hang *hang, const struct rank *rank, uint64_t team)
{
    struct strbuf text = { 0 };
    describe_team(rank, team, &text);
    return strbuf_finish(&text, &hang->words);
}

const char *say_peer(struct hang *hang, const struct rank *rank, uint64_t team, int32_t peer)
{
    struct strbuf text = { 0 };
    describe_peer(rank, team, peer, &text);
    return strbuf_finish(&text, &hang->words);
}

const char *say_tag(struct hang *hang, int32_t tag)
{
    struct strbuf text = { 0 };
    describe_tag(tag, &text);
    return strbuf_finish(&text, &hang->words);
}

const char *say_on(struct hang *hang, const struct rank *rank, uint64_t team)
{
    if (rank_team_is_world(rank, team))
        return "";
    return words(hang, " on %s", say_team(hang, rank, team));
}

/* The ranks that a node stands for; where they are of several worlds, those of the first. */
static const char *say_node(struct hang *hang, uint32_t node)
{
    const struct waits *waits = hang->waits;
    bool *marks = xcalloc(waits->graph.nodes.count, sizeof *marks);
    waits_mark_set(waits, node, marks);
    struct rankset ranks = { 0 };
    const struct world *world = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (marks[rank->index] && (!world || world == rank->world)) {
            world = rank->world;
            rankset_add(&ranks, rank->number);
        }
    }
    const char *text =
        world ? say_ranks(hang, world->index, &ranks) : "ranks that are not on record";
    rankset_free(&ranks);
    free(marks);
    return text;
}

static const char *say_members(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct state_call *call = need->call;
    const char *which =
        words(hang, "collective #%llu on %s", (unsigned long long)call->collective.number,
              say_team(hang, wait->rank, call->team));
    if (need->on == NO_NODE || need->state[READING_LIKELY] >= NEED_MET)
        return words(hang, "%s to complete", which);
    if (map_get(&hang->waits->dispute_nodes, need->on))
        return words(hang, "%s, which the members do not agree on", which);
    if (call->call == CALL_Comm_create_group || call->call == CALL_Intercomm_create)
        return words(hang, "the same call from some of %s", say_node(hang, need->on));
    return words(hang, "%s to join %s", say_node(hang, need->on), which);
}

static const char *say_message(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct posting *posting = need_posting(hang, wait, need);
    return words(hang, "a message from %s with %s%s",
                 say_peer(hang, wait->rank, need->call->team, posting->source),
                 say_tag(hang, posting->tag), say_on(hang, wait->rank, need->call->team));
}

const char *say_need(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct rank *rank = wait->rank;
    const struct state_call *call = need->call;
    switch (need->kind) {
    case NEED_MESSAGE:
        return say_message(hang, wait, need);
    case NEED_RECEIVER:
        return words(hang, "%s to receive %s with %s%s",
                     say_peer(hang, rank, call->team, call->peer),
                     call->bytes ? human_bytes(call->bytes).text : "a message",
                     say_tag(hang, call->tag), say_on(hang, rank, call->team));
    case NEED_CLAIMED:
        return words(hang, "the data of a message from %s with %s%s", say_node(hang, need->on),
                     say_tag(hang, call->tag), say_on(hang, rank, call->team));
    case NEED_MEMBERS:
        return say_members(hang, wait, need);
    case NEED_LOCK:
        return words(hang, "the lock on %s in %s, held by %s",
                     call->peer >= 0 ? say_peer(hang, rank, call->team, call->peer) : "a target",
                     say_team(hang, rank, call->team), say_node(hang, need->on));
    case NEED_POST:
    case NEED_COMPLETE:
        return words(hang, "%s of %s%s",
                     need->kind == NEED_POST ? "MPI_Win_post" : "MPI_Win_complete",
                     say_node(hang, need->on), say_on(hang, rank, call->team));
    case NEED_TARGET:
        return words(hang, "access to %s%s", say_node(hang, need->on),
                     say_on(hang, rank, call->team));
    case NEED_STORAGE:
        return say_team(hang, rank, call->team);
    default:
        return "something that is not on record";
    }
}

const char *say_wait(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const char *posted = "";
    if (need->call != wait->call)
        posted = words(hang, " (%s%s)", call_name(need->call->call),
                       say_at(hang, rank_user_place(wait->rank, need->call->site)));
    return words(hang, "%s %s %s%s for %s%s", say_rank(hang, wait->rank),
                 thread_is_blocked(wait->thread) ? "waits in" : "polls with",
                 call_name(wait->call->call), say_at(hang, wait_place(wait)),
                 say_need(hang, wait, need), posted);
}
