#include "diagnose/causes/causes.h"

#include "format/libraries.h"
#include "model/events.h"
#include "model/status.h"

#include <regex.h>
#include <signal.h>
#include <string.h>

#define KIND_BIT(kind) (UINT64_C(1) << (kind))
#define ANY_KIND UINT64_MAX

enum { SIGNALS_MAX = 4 };

/* causes.table explains the members. */
static const struct cause {
    const char *name;
    uint64_t kinds;
    const char *said, *frame;
    int signals[SIGNALS_MAX];
    struct {
        enum event_kind event;
        enum field field;
        const char *pattern;
    } fact;
    bool has_layer, untested;
    enum layer layer;
    const char *lead, *cure;
} CAUSES[] = {
#include "cause_rows.h"
};

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    if (!*text || regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static bool was_ended_by(const struct rank *rank, const int *signals)
{
    const struct state_end *end = rank->end;
    int signal = end->how == STATE_END_FAULT    ? end->fault.signal
                 : end->how == STATE_END_SIGNAL ? end->request.signal
                                                : 0;
    /* A signal that another process sent says nothing about this one, but for a batch limit's. */
    if (end->how == STATE_END_SIGNAL && signal != SIGXCPU &&
        end->request.sender != STATE_SENDER_SELF && end->request.sender != STATE_SENDER_KERNEL)
        return false;
    for (size_t i = 0; i < SIGNALS_MAX && signals[i]; i++)
        if (signals[i] == signal)
            return true;
    return false;
}

static bool has_frame(const struct stack *stack, const char *patterns)
{
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct place *frame = stack->frames[i];
        if ((frame->function && library_name_matches(patterns, frame->function)) ||
            (frame->object && library_name_matches(patterns, frame->object)))
            return true;
    }
    return false;
}

/* In a hang, all the ranks that are blamed must wait there. */
static bool is_within(const struct finding *finding, const struct rank *rank, const char *patterns)
{
    if (!finding->hang)
        return has_frame(rank_end_stack(rank), patterns);
    RANKSET_FOR_EACH (number, &finding->ranks) {
        const struct rank *each = &rank->world->ranks[number];
        if (!each->thread_count ||
            !has_frame(rank_call_stack(each, &each->threads[0].call), patterns))
            return false;
    }
    return true;
}

static bool has_fact(const struct rank *rank, const struct cause *cause)
{
    const struct job_event *event = rank_last_event(rank, cause->fact.event);
    return event && matches(cause->fact.pattern, event_text(event, cause->fact.field));
}

static bool fits(const struct cause *cause, const struct finding *finding, const struct rank *rank,
                 const char *said)
{
    return (cause->said || cause->signals[0] || cause->frame || cause->fact.pattern) &&
           (!cause->signals[0] || was_ended_by(rank, cause->signals)) &&
           (!cause->frame || is_within(finding, rank, cause->frame)) &&
           (!cause->fact.pattern || has_fact(rank, cause)) &&
           (!cause->said || matches(cause->said, said));
}

bool causes_recognise(struct finding *finding, const struct rank *rank, const char *said)
{
    for (const struct cause *cause = CAUSES; cause < CAUSES + COUNT_OF(CAUSES); cause++) {
        if (!(cause->kinds & KIND_BIT(finding->kind)) || !fits(cause, finding, rank, said))
            continue;
        bool is_new = finding->cause != cause->name;
        finding_rule(finding, cause->name);
        finding_hint(finding, "%s", cause->cure);
        if (cause->lead && is_new)
            finding_summary(finding, "%s: %s", cause->lead, finding->summary);
        finding->layer = cause->has_layer ? cause->layer : finding->layer;
        finding->certain &= !cause->untested;
        return true;
    }
    return false;
}

void causes_add_cures(struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        struct finding *finding = findings->list.items[i];
        for (const struct cause *cause = CAUSES; cause < CAUSES + COUNT_OF(CAUSES); cause++)
            if (finding->cause && !finding->hint && cause->cure &&
                (cause->kinds & KIND_BIT(finding->kind)) &&
                strcmp(cause->name, finding->cause) == 0)
                finding_hint(finding, "%s", cause->cure);
    }
}
