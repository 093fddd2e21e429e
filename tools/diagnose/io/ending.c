/* What files have to do with how a job ended. */
#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/io.h"
#include "diagnose/io/kinds.h"
#include "model/events.h"

#include <signal.h>
#include <string.h>

enum { JUST_BEFORE_MS = 2000, NAMES_SHOWN = 4 };

static bool is_chosen_end(const struct finding *finding)
{
    return finding->kind == KIND_ABORT || finding->kind == KIND_NO_FINALIZE ||
           finding->kind == KIND_FAILED_EXIT;
}

/* The finding, of the first `count`, that says how this rank failed by itself. */
static struct finding *own_failure(struct findings *findings, size_t count, const struct rank *rank)
{
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = findings->list.items[i];
        if (finding->severity == SEVERITY_ERROR && finding_blames(finding, rank) &&
            (is_chosen_end(finding) || finding->kind == KIND_CRASH))
            return finding;
    }
    return NULL;
}

bool io_stopped_its_rank(const struct io_event *event)
{
    const struct io_fault *fault = &event->fault;
    int64_t stopped_ms = (int64_t)event->caller.rank->watch->progress_tick * STATE_TICK_MS;
    bool visible = fault->ordinary || fault->check == IO_CHECK_HANDLE ||
                   (fault->check == IO_CHECK_RETURN && fault->operation != IO_OTHER) ||
                   (fault->check == IO_CHECK_COUNT && fault->operation == IO_WRITE);

    return visible && event->elapsed_ms >= stopped_ms - JUST_BEFORE_MS;
}

/* After a failed write, programs abort and MPIs lose step. The cause belongs first. A rank that
 * writes for all often has another one end the job. */
void io_mark_consequences(struct findings *findings, size_t count, const struct io_file *file)
{
    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_event *event = &file->events.items[i];
        for (size_t k = 0; k < count && io_stopped_its_rank(event); k++) {
            struct finding *finding = findings->list.items[k];
            if (finding->severity != SEVERITY_ERROR || finding->follows ||
                !(finding_blames(finding, event->caller.rank) ||
                  (event->fault.ordinary && is_chosen_end(finding))))
                continue;
            finding->follows = true;
            finding_evidence(finding, "just before, rank %d's %s had failed on %s",
                             event->caller.rank->number, event->caller.call,
                             text_basename(event->fault.ordinary ? event->fault.path : file->path));
        }
    }
}

static void explain_bus_error(struct finding *crash, const struct io_event *event)
{
    const struct io_fault *fault = &event->fault;
    bool is_past_end = fault->size >= 0 && fault->offset >= fault->size;
    const char *cause = io_cause_text(io_fault_cause(fault));
    io_events events = { 0 };

    crash->summary =
        arena_printf(&crash->owner->arena, "%s crashed with SIGBUS in the mapped file %s: %s",
                     rankset_phrase(&crash->ranks).text, fault->path,
                     is_past_end ? "the file is shorter than its mapping"
                     : cause     ? cause
                                 : "the file system could not supply or store a page");
    if (is_past_end) {
        finding_evidence(crash, "it touched byte %s of a file of %s bytes",
                         human_count((uint64_t)fault->offset).text,
                         human_count((uint64_t)fault->size).text);
        finding_rule(crash, "short-mapping");
        finding_hint(crash, "give the file its size before it is mapped, and see that nothing cuts "
                            "it short or replaces it while the job runs.");
        return;
    }
    crash->layer = LAYER_STORAGE;
    ARRAY_PUSH(&events, event);
    io_report_storage(crash, &events);
    ARRAY_FREE(&events);
    finding_hint(crash, cause ? "free some space there, or put the file elsewhere."
                              : "check your quota, and ask the administrator of the file system.");
}

static void report_short_file(struct io_report *report, io_events *reads)
{
    const struct io_fault *fault = &reads->items[0]->fault;
    const struct io_file file = { .world = reads->items[0]->caller.rank->world->index,
                                  .path = fault->path };
    const struct io_verdict verdict = { KIND_SHORT_READ, SEVERITY_ERROR, LAYER_APPLICATION };
    struct finding *finding = io_report_events(report, &file, verdict, reads);

    if (!finding)
        return;
    finding->certain = false;
    finding_summary(finding, "%s failed after reading past the end of %s, which has only %s byte%s",
                    rankset_phrase(&finding->ranks).text, text_basename(fault->path),
                    human_count((uint64_t)fault->size).text, human_plural((uint64_t)fault->size));
    finding_evidence(finding, "reads of %s:", fault->path);
    io_report_table(finding, reads);
    finding_rule(finding, "short-file");
    finding_hint(finding, "check that the job that wrote this file finished, and wrote it for this "
                          "size of problem. If it is cut short, go back to an earlier one.");
}

static void mention(struct finding *failure, const struct io_event *event)
{
    const struct io_fault *fault = &event->fault;
    const char *cause = io_cause_text(io_fault_cause(fault));

    if (fault->check == IO_CHECK_END)
        finding_evidence(failure, "rank %d had just been reading %s, which has %s byte%s",
                         event->caller.rank->number, fault->path,
                         human_count((uint64_t)fault->size).text,
                         human_plural((uint64_t)fault->size));
    else
        finding_evidence(failure, "just before, rank %d's %s had failed on %s, since removed%s%s",
                         event->caller.rank->number, event->caller.call, fault->path,
                         cause ? ": " : "", cause ? cause : "");
}

void io_explain_failures(struct io_report *report, size_t count)
{
    struct finding *explained = NULL;
    io_events reads = { 0 };

    for (size_t i = 0; i < report->files->harmless.count; i++) {
        const struct io_event *event = &report->files->harmless.items[i];
        const struct io_fault *fault = &event->fault;
        struct finding *failure = own_failure(report->findings, count, event->caller.rank);
        bool is_read = fault->check == IO_CHECK_END;
        if (!failure || (is_read && (fault->age_ms > JUST_BEFORE_MS || fault->size < 0)))
            continue;
        if (is_read && !fault->unsettled) {
            failure->follows = true;
            ARRAY_PUSH(&reads, event);
        } else if (failure != explained && fault->check == IO_CHECK_MAPPED) {
            if (failure->kind == KIND_CRASH && event->caller.rank->end->fault.signal == SIGBUS)
                explain_bus_error(explained = failure, event);
        } else if (failure != explained && io_stopped_its_rank(event)) {
            mention(explained = failure, event);
        }
    }
    if (reads.count > 0)
        report_short_file(report, &reads);
    ARRAY_FREE(&reads);
}

void io_name_open_files(struct findings *findings, size_t count, const struct io_files *files)
{
    struct finding *end = NULL;
    struct strbuf names = { 0 };
    size_t open = 0;

    for (size_t i = 0; i < count && !end; i++)
        if (findings->list.items[i]->severity == SEVERITY_ERROR)
            end = findings->list.items[i];
    for (size_t i = 0; i < files->list.count; i++)
        if (files->list.items[i]->is_being_written && open++ < NAMES_SHOWN)
            strbuf_printf(&names, "%s%s", open > 1 ? ", " : "", files->list.items[i]->path);
    if (open > NAMES_SHOWN)
        strbuf_printf(&names, " and %s more", human_count(open - NAMES_SHOWN).text);
    if (end && open > 0)
        finding_evidence(end, "still open for writing, so perhaps incomplete: %s",
                         strbuf_text(&names));
    strbuf_free(&names);
}

const char *io_describe_mount(const struct rank *rank, const char *file, struct arena *arena)
{
    RANK_FOR_EACH_EVENT (event, rank, EVENT_mount)
        if (*file && strcmp(event_text(event, FIELD_file), file) == 0)
            return arena_printf(arena, "%s is on %s, a mount of %s (%s)", text_basename(file),
                                event_text(event, FIELD_mount), event_text(event, FIELD_source),
                                event_text(event, FIELD_fs));
    return NULL;
}
