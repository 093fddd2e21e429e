#include "diagnose/causes/causes.h"

#include "base/text.h"
#include "diagnose/causes/table.h"
#include "diagnose/causes/values.h"
#include "format/libraries.h"
#include "model/events.h"
#include "model/status.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

static const char *const BUILT_IN[] = {
#include "cause_rows.h"
};

/* The site's rows come first. */
static struct cause_table table;

bool causes_add_rows(const char *text, size_t length, struct strbuf *error)
{
    size_t first = table.rows.count;
    if (!cause_table_read(&table, text, length, error))
        return false;
    /* Only code can choose a row without. */
    for (size_t i = first; i < table.rows.count; i++) {
        const struct cause *cause = &table.rows.items[i];
        if (!cause_has_conditions(cause)) {
            strbuf_printf(error,
                          "line %zu: %s has no condition; indent a key by at most four blanks",
                          cause->line, cause->name);
            table.rows.count = first;
        }
    }
    return !error->length;
}

static void add_built_in_rows(void)
{
    struct strbuf text = { 0 }, error = { 0 };
    for (size_t i = 0; i < COUNT_OF(BUILT_IN); i++)
        strbuf_printf(&text, "%s\n", BUILT_IN[i]);
    if (!cause_table_read(&table, text.text, text.length, &error))
        say("causes.table, %s", error.text);
    strbuf_free(&text);
    strbuf_free(&error);
}

static const struct cause *first_row(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in_rows);
    return table.rows.items;
}

#define FOR_EACH_CAUSE(cause)                                                                      \
    for (const struct cause *(cause) = first_row(); (cause) < table.rows.items + table.rows.count; \
         (cause)++)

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
    for (size_t i = 0; i < CAUSE_SIGNALS_MAX && signals[i]; i++)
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

static bool fits(const struct cause *cause, const struct finding *finding, const struct rank *rank,
                 const char *said)
{
    for (size_t i = 0; i < cause->fact_count; i++)
        if (!fact_holds(rank, &cause->facts[i]))
            return false;
    return cause_has_conditions(cause) && (cause->kinds >> finding->kind & 1) &&
           (!cause->signals[0] || was_ended_by(rank, cause->signals)) &&
           (!cause->frame || is_within(finding, rank, cause->frame)) &&
           (!cause->lacks || host_lacks_devices(rank, cause->lacks)) &&
           (!cause->said || pattern_find(cause->said, said));
}

static const char *filled_in(const struct finding *finding, const struct rank *rank,
                             const char *text)
{
    return text ? values_fill_in(&finding->owner->arena, rank, text) : NULL;
}

static void apply(const struct cause *cause, struct finding *finding, const struct rank *rank)
{
    bool is_new = finding->cause != cause->name;
    const char *lead = is_new ? filled_in(finding, rank, cause->lead) : NULL;
    const char *shown = is_new ? filled_in(finding, rank, cause->show) : NULL;

    finding_rule(finding, cause->name);
    if (cause->cure)
        finding_hint(finding, "%s", cause->cure);
    if (lead)
        finding_summary(finding, "%s%s%s", lead, *finding->summary ? ": " : "", finding->summary);
    if (shown)
        finding_evidence(finding, "%s", shown);
    finding->layer = cause->has_layer ? cause->layer : finding->layer;
    finding->certain &= !cause->is_unsure;
}

bool causes_recognise(struct finding *finding, const struct rank *rank, const char *said)
{
    FOR_EACH_CAUSE(cause)
    {
        if (cause->use == CAUSE_OF_KINDS && fits(cause, finding, rank, said)) {
            apply(cause, finding, rank);
            return true;
        }
    }
    return false;
}

const struct witness *causes_recognise_in_mpi(struct finding *finding, struct witness *witnesses,
                                              size_t count)
{
    FOR_EACH_CAUSE(cause)
    {
        for (struct witness *each = witnesses; each < witnesses + count; each++) {
            if (cause->use != CAUSE_IN_MPI || !fits(cause, finding, each->rank, each->said))
                continue;
            apply(cause, finding, each->rank);
            each->match = cause->said ? pattern_find(cause->said, each->said) : NULL;
            return each;
        }
    }
    return NULL;
}

static bool is_named(const struct findings *findings, const char *name)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->cause && strcmp(findings->list.items[i]->cause, name) == 0)
            return true;
    return false;
}

void causes_check_host(const struct rank *rank, struct findings *findings)
{
    const struct finding any = { .kind = KIND_ENVIRONMENT };
    FOR_EACH_CAUSE(cause)
    {
        if (cause->use != CAUSE_BEFORE_JOB || is_named(findings, cause->name) ||
            !fits(cause, &any, rank, ""))
            continue;
        struct finding *finding =
            findings_add(findings, KIND_ENVIRONMENT, SEVERITY_WARNING, LAYER_SYSTEM);
        finding->summary = "";
        apply(cause, finding, rank);
        if (!*finding->summary)
            finding_summary(finding, "%s fits the known cause %s", rank->host, cause->name);
    }
}

void causes_add_cures(struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        struct finding *finding = findings->list.items[i];
        FOR_EACH_CAUSE(cause)
        {
            if (finding->cause && !finding->hint && cause->cure &&
                (cause->kinds >> finding->kind & 1) && strcmp(cause->name, finding->cause) == 0)
                finding_hint(finding, "%s", cause->cure);
        }
    }
}
