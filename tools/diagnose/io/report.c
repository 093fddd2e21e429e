#include "diagnose/io/report.h"

#include "base/human.h"

#include <string.h>

enum { PROBLEMS_MAX = 16, NOTES_MAX = 3 };

static size_t limit_of(enum severity severity)
{
    return severity == SEVERITY_NOTE ? NOTES_MAX : PROBLEMS_MAX;
}

static void count_in_rest(struct io_report *report, const struct io_file *file,
                          struct io_verdict verdict, const struct rankset *ranks)
{
    struct finding **rest = &report->rest[verdict.kind][verdict.severity];

    if (!*rest) {
        *rest = findings_add(report->findings, verdict.kind, verdict.severity, verdict.layer);
        (*rest)->world = file->world;
        (*rest)->follows = true;
        finding_evidence(*rest, "the first of them is %s", file->path);
    }
    if ((*rest)->world == file->world)
        rankset_add_set(&(*rest)->ranks, ranks);
}

struct finding *io_report_add(struct io_report *report, const struct io_file *file,
                              struct io_verdict verdict, const struct rankset *ranks)
{
    if (report->counts[verdict.kind][verdict.severity]++ >= limit_of(verdict.severity)) {
        count_in_rest(report, file, verdict, ranks);
        return NULL;
    }
    struct finding *finding =
        findings_add(report->findings, verdict.kind, verdict.severity, verdict.layer);
    finding->world = file->world;
    finding->certain = true;
    rankset_add_set(&finding->ranks, ranks);
    return finding;
}

void io_report_finish(struct io_report *report)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t severity = 0; severity < IO_SEVERITIES; severity++) {
            size_t count = report->counts[kind][severity] - limit_of(severity);
            if (report->rest[kind][severity])
                finding_summary(report->rest[kind][severity], "%s more file%s with a %s %s",
                                human_count(count).text, human_plural(count),
                                finding_kind_name(kind), severity_name(severity));
        }
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct io_event *a = *(const struct io_event *const *)left;
    const struct io_event *b = *(const struct io_event *const *)right;

    if (a->caller.rank != b->caller.rank)
        return COMPARE(a->caller.rank->number, b->caller.rank->number);
    return a->fault.check != b->fault.check ? COMPARE(a->fault.check, b->fault.check)
                                            : COMPARE(a, b);
}

void io_report_site(struct finding *finding, const struct io_caller *caller)
{
    finding_site(finding, caller->rank->number, caller->call, caller->place);
}

struct finding *io_report_events(struct io_report *report, const struct io_file *file,
                                 struct io_verdict verdict, io_events *events)
{
    struct rankset ranks = { 0 };

    ARRAY_SORT(events, compare_events);
    for (size_t i = 0; i < events->count; i++)
        rankset_add(&ranks, events->items[i]->caller.rank->number);
    struct finding *finding = io_report_add(report, file, verdict, &ranks);
    for (size_t i = 0; finding && i < events->count; i++)
        io_report_site(finding, &events->items[i]->caller);
    rankset_free(&ranks);
    return finding;
}

const char *io_caller_text(struct finding *finding, const struct io_caller *caller)
{
    struct arena *arena = &finding->owner->arena;
    return arena_printf(arena, "%s%s", caller->call,
                        caller->place ? place_at(caller->place) : " at an unknown place");
}

void io_report_message(struct finding *finding, const io_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct io_event *event = events->items[i];
        if (event->fault.message) {
            finding_evidence(finding, "%s returned \"%s\"", event->caller.call,
                             event->fault.message);
            return;
        }
    }
}

void io_report_storage(struct finding *finding, const io_events *events)
{
    const struct io_fault *fullest = NULL;
    int64_t error_number = 0, size_limit = -1;
    struct strbuf text = { 0 };

    for (size_t i = 0; i < events->count; i++) {
        const struct io_fault *fault = &events->items[i]->fault;
        if (!fullest || (uint64_t)fault->free_bytes < (uint64_t)fullest->free_bytes)
            fullest = fault;
        size_limit = size_limit >= 0 ? size_limit : fault->size_limit;
        error_number = error_number > 0 ? error_number : fault->error_number;
    }
    if (fullest && (fullest->file_system || fullest->free_bytes >= 0))
        strbuf_printf(&text, "; the file system is %s",
                      fullest->file_system ? fullest->file_system : "of an unknown type");
    if (fullest && fullest->mount && text.length > 0)
        strbuf_printf(&text, ", mounted at %s", fullest->mount);
    if (fullest && fullest->free_bytes >= 0)
        strbuf_printf(&text, ", with %s free", human_bytes((uint64_t)fullest->free_bytes).text);
    if (size_limit >= 0)
        strbuf_printf(&text, "; files are limited to %s (ulimit -f)",
                      human_bytes((uint64_t)size_limit).text);
    if (error_number > 0)
        strbuf_printf(&text, "; errno was %d, \"%s\"", (int)error_number,
                      strerror((int)error_number));
    if (text.length > 0)
        finding_evidence(finding, "%s", strbuf_text(&text) + strlen("; "));
    strbuf_free(&text);
}

bool io_events_ranges(const io_events *events, byte_ranges *ranges)
{
    byte_ranges exact = { 0 };

    for (size_t i = 0; i < events->count; i++) {
        const struct io_fault *fault = &events->items[i]->fault;
        ranges_add(ranges, fault->first, fault->end);
        if (!fault->sparse)
            ranges_add(&exact, fault->first, fault->end);
    }
    ranges_join(ranges);
    ranges_join(&exact);
    bool is_exact = ranges_total(&exact) == ranges_total(ranges);
    ARRAY_FREE(&exact);
    return is_exact;
}
