#include "render/html/html.h"

#include "render/sections.h"

enum { MOST_LANES = 12, MOST_CALLS = 24 };

static void write_lane(struct strbuf *out, const struct rank *rank, size_t others)
{
    struct recent_call *calls;
    size_t count = recent_calls(rank, &calls);
    markup(out, "<div class=label><b>%s</b>", words_rank(rank));
    if (others > 0)
        markup(out, "<br><span class=aside>one of %s</span>", human_count(others + 1).text);
    markup(out, "</div><div class=lane>");
    /* Newest first: the lane runs from the right, so that it opens scrolled to its end. */
    size_t end = 0;
    while (end < count && calls[end].thread == calls[0].thread)
        end++;
    for (size_t i = end; i-- > 0 && end - i <= MOST_CALLS;) {
        const struct recent_call *recent = &calls[i];
        markup(out, "<div class=%s title='%s'><b>%s", recent->current ? "current" : "past",
               recent_call_words(rank, recent), call_name(recent->call->call));
        if (recent->times > 1)
            markup(out, " ×%s", human_count(recent->times).text);
        markup(out, "</b><small>%s</small><small>%.2f s</small></div>",
               place_text_short(recent->place), recent->seconds);
    }
    markup(out, "</div>\n");
}

static const struct rank *example_of(const struct activity *activity, const struct finding *cause)
{
    if (activity_is_blamed(activity, cause))
        RANKSET_FOR_EACH (rank, &activity->ranks)
            if (rankset_has(&cause->ranks, rank))
                return &activity->first->world->ranks[rank];
    return activity->first;
}

static void write_examples(struct strbuf *out, struct activities *activities,
                           const struct finding *cause)
{
    activities_choose(activities, cause, MOST_LANES);
    for (size_t i = 0; i < activities->list.count; i++) {
        const struct activity *activity = &activities->list.items[i];
        if (activity->shown && activity->state != STATUS_UNKNOWN && !activity->other_thread)
            write_lane(out, example_of(activity, cause), activity->ranks.count - 1);
    }
}

void html_last_calls(struct strbuf *out, const struct job *job, struct activities *activities,
                     const struct finding *cause, const struct rankset *asked)
{
    struct strbuf lanes = { 0 };
    if (asked) {
        int count = 0;
        JOB_FOR_EACH_RANK_IN (rank, job, asked)
            if (count++ < MOST_LANES)
                write_lane(&lanes, rank, 0);
    } else {
        write_examples(&lanes, activities, cause);
    }
    if (*strbuf_text(&lanes)) {
        markup_section(
            out, "calls", "Last calls",
            "Time runs to the right, from the rank's start. A red call has not returned. "
            "Point at a call to see its arguments.");
        markup(out, "<div class=rows>\n");
        strbuf_add(out, strbuf_text(&lanes));
        markup(out, "</div></section>\n");
    }
    strbuf_free(&lanes);
}
