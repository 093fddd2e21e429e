#include "render/sections.h"

#include "base/human.h"
#include "render/words.h"

static void add_activity(struct table *table, const struct activity *activity)
{
    const char *idle = activity_idle_words(activity);
    table_row(table, "%s\t%s\t%s%s\t%s",
              words_ranks(activity->first->world->index, &activity->ranks).text,
              activity_words(activity), *idle ? "for " : "", idle, activity_detail_words(activity));
}

void section_activities(struct table *table, const struct activities *activities,
                        const struct finding *cause, size_t limit)
{
    struct arena arena = { 0 };
    size_t count = activities->list.count, hidden_groups = 0, hidden_ranks = 0;
    bool *chosen = ARENA_ARRAY(&arena, bool, count);
    activities_choose(activities, cause, count <= limit || limit == 1 ? limit : limit - 1, chosen);
    for (size_t i = 0; i < count; i++) {
        if (chosen[i]) {
            add_activity(table, &activities->list.items[i]);
        } else {
            hidden_groups++;
            hidden_ranks += activities->list.items[i].ranks.count;
        }
    }
    if (hidden_groups > 0)
        table_row(table, "(%s more group%s, with %s rank%s)", human_count(hidden_groups).text,
                  human_plural(hidden_groups), human_count(hidden_ranks).text,
                  human_plural(hidden_ranks));
    arena_free(&arena);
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

void section_recent_calls(struct table *table, const struct rank *rank)
{
    struct arena arena = { 0 };
    struct recent_call *calls;
    size_t count = recent_calls(rank, &arena, &calls);
    table->numeric = 1;
    for (size_t i = 0; i < count; i++) {
        if (calls[i].thread != (i > 0 ? calls[i - 1].thread : 0))
            table_row(table, "in another thread:");
        table_row(table, "%.2f s\t%s\t%s", calls[i].seconds, place_text_short(calls[i].place),
                  recent_call_words(rank, &calls[i]));
    }
    if (count == 0)
        table_row(table, "none on record");
    arena_free(&arena);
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
