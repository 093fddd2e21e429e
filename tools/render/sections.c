#include "render/sections.h"

#include "base/human.h"
#include "model/describe.h"
#include "render/words.h"

#include <inttypes.h>

void section_activities(struct table *table, struct activities *activities,
                        const struct finding *cause, size_t limit)
{
    size_t count = activities->list.count, hidden_groups = 0, hidden_ranks = 0;
    activities_choose(activities, cause, count <= limit || limit == 1 ? limit : limit - 1);
    for (size_t i = 0; i < count; i++) {
        const struct activity *activity = &activities->list.items[i];
        if (!activity->shown) {
            hidden_groups++;
            hidden_ranks += activity->ranks.count;
            continue;
        }
        const char *idle = activity_idle_words(activity);
        table_row(table, "%s\t%s\t%s%s\t%s",
                  words_ranks(activity->first->world->index, &activity->ranks).text,
                  activity_words(activity), *idle ? "for " : "", idle,
                  activity_detail_words(activity));
    }
    if (hidden_groups > 0)
        table_row(table, "(%s more group%s, with %s rank%s)", human_count(hidden_groups).text,
                  human_plural(hidden_groups), human_count(hidden_ranks).text,
                  human_plural(hidden_ranks));
}

/* What went wrong first and what happened last both matter, so it is the middle that goes. */
void section_events(struct table *table, const struct timeline *timeline, size_t limit)
{
    size_t count = timeline->moments.count;
    size_t skipped = count > limit ? count - limit + 1 : 0;
    table->numeric = 1;
    for (size_t i = 0; i < count; i++) {
        if (skipped && i == limit / 2) {
            table_row(table, "(%s more events)", human_count(skipped).text);
            i += skipped - 1;
            continue;
        }
        const struct moment *moment = &timeline->moments.items[i];
        table_row(table, "%.2f s\t%s\t%s", moment->seconds,
                  words_ranks_noun(moment->rank->world->index, &moment->ranks).text,
                  moment_words(moment));
    }
}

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

size_t recent_calls(const struct rank *rank, struct recent_call **calls)
{
    const struct rank_history *history = rank_history(rank);
    size_t capacity = 0, count = 0;
    for (uint32_t slot = 0; slot < STATE_THREADS; slot++)
        capacity += history->threads[slot].count;
    *calls = ARENA_ARRAY(rank->world->job->words, struct recent_call, capacity);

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

void section_recent_calls(struct table *table, const struct rank *rank)
{
    struct recent_call *calls;
    size_t count = recent_calls(rank, &calls);
    table->numeric = 1;
    for (size_t i = 0; i < count; i++) {
        if (calls[i].thread != (i > 0 ? calls[i - 1].thread : 0))
            table_row(table, "in another thread:");
        table_row(table, "%.2f s\t%s\t%s", calls[i].seconds, place_text_short(calls[i].place),
                  recent_call_words(rank, &calls[i]));
    }
    if (count == 0)
        table_row(table, "none on record");
}

void section_problems(struct table *table, const struct job *job, size_t limit)
{
    size_t shown = job->problem_count <= limit ? limit : limit - 1;
    if (shown > job->problems.count)
        shown = job->problems.count;
    for (size_t i = 0; i < shown; i++)
        table_row(table, "%s %s", job->problems.items[i].path, job->problems.items[i].text);
    if (shown < job->problem_count)
        table_row(table, "(%s more)", human_count(job->problem_count - shown).text);
}
