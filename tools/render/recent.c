#include "render/sections.h"

#include "base/human.h"
#include "model/describe.h"

#include <inttypes.h>

static bool is_repeat(const struct state_call *a, const struct state_call *b)
{
    return a->call == b->call && a->site == b->site && a->team == b->team && a->bytes == b->bytes &&
           a->peer == b->peer && a->tag == b->tag && a->flags == b->flags;
}

static bool is_current(const struct rank *rank, uint32_t slot, const struct state_call *call)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct rank_thread *thread = &rank->threads[i];
        if (thread->slot == slot)
            return thread->phase == STATE_INSIDE && !(call->flags & STATE_CALL_FRUITLESS) &&
                   is_repeat(&thread->call, call) && thread->call.tick == call->tick;
    }
    return false;
}

size_t recent_calls(const struct rank *rank, struct arena *arena, struct recent_call **calls)
{
    const struct rank_history *history = rank_history(rank);
    size_t capacity = 0, count = 0;
    for (uint32_t slot = 0; slot < STATE_THREADS; slot++)
        capacity += history->threads[slot].count;
    *calls = ARENA_ARRAY(arena, struct recent_call, capacity);

    for (uint32_t slot = 0; slot < STATE_THREADS; slot++) {
        const struct call_list *list = &history->threads[slot];
        for (size_t i = 0; i < list->count; i++) {
            const struct state_call *call = &list->calls[i];
            bool current = i + 1 == list->count && is_current(rank, slot, call);
            bool polled = call->flags & STATE_CALL_FRUITLESS && call->wait.repeats > 0;
            uint64_t times = polled ? call->wait.repeats : 1;
            if (i > 0 && !current && is_repeat(call - 1, call))
                times += (*calls)[--count].times;
            (*calls)[count++] = (struct recent_call){
                call,    rank_user_place(rank, call->site), slot, ticks_seconds(call->tick), times,
                current,
            };
        }
    }
    return count;
}

const char *recent_call_words(const struct rank *rank, const struct recent_call *recent)
{
    const struct state_call *call = recent->call;
    const struct state_team *team = rank_find_team(rank, call->team);
    struct strbuf words = { 0 };
    strbuf_add(&words, describe_call(rank, call));
    if (call_has(call->call, CALL_COLLECTIVE) && call->collective.number)
        strbuf_printf(&words, " #%" PRIu64, call->collective.number);
    if (team)
        strbuf_add(&words, describe_on(rank, call->team));
    if (recent->times > 1)
        strbuf_printf(&words, ", %s times", human_count(recent->times).text);
    if (call->flags & STATE_CALL_FRUITLESS)
        strbuf_add(&words, ", found nothing");
    if (call->flags & STATE_CALL_FAILED)
        strbuf_add(&words, ", failed");
    if (recent->current)
        strbuf_add(&words, ", has not returned");
    return strbuf_finish(&words, rank->world->job->words);
}
