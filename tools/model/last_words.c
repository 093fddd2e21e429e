#include "model/last_words.h"

#include "base/text.h"
#include "model/events.h"

#include <string.h>

/* 0 for a name that is not known. */
static int index_of(const char *name, const char *const *names, int count)
{
    while (--count > 0 && strcmp(name, names[count]) != 0)
        continue;
    return count;
}

static bool announces_end(const char *line)
{
    return text_ends_with(line, " stopping") || text_ends_with(line, " exiting") ||
           text_ends_with(line, " quitting");
}

bool rank_last_words(const struct rank *rank, struct last_words *words)
{
    static const struct job_event nothing;
    const struct job_event *event = rank_last_event(rank, EVENT_last_words);
    event = event ? event : &nothing;
    *words = (struct last_words){
        .source = index_of(event_text(event, FIELD_source), WORDS_SOURCE_NAMES, WORDS_SOURCES),
        .stage = index_of(event_text(event, FIELD_stage), WORDS_STAGE_NAMES, WORDS_STAGES),
        .type = event_text(event, FIELD_type),
        .text = event_text(event, FIELD_text),
        .stack = event->stack,
        .refused_bytes = (uint64_t)job_event_int(event, FIELD_refused_bytes, 0),
        .wrote = event_text(event, FIELD_wrote),
        .calls_since = job_event_int(event, FIELD_calls_since, 0),
        .detail = event_text(event, FIELD_detail),
        .descriptor = (int)job_event_int(event, FIELD_descriptor, 0),
        .file = event_text(event, FIELD_file),
        .lacks_input = *event_text(event, FIELD_input),
        .input_ended = strcmp(event_text(event, FIELD_input), "ended") == 0,
    };
    /* A line that announces the end is the reason, even if a table of timings came after it. */
    if (!words->source && announces_end(words->wrote)) {
        words->source = WORDS_OUTPUT;
        words->text = words->wrote;
        words->wrote = "";
    }
    return words->source || *words->wrote || words->input_ended;
}
