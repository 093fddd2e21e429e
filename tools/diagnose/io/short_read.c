#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"

enum shortfall { WITHIN_FILE, UNNOTICED, NOTICED, SHORTFALLS, NO_SHORTFALL };

static enum shortfall shortfall_of(const struct io_fault *fault)
{
    if (fault->operation == IO_READ && fault->check == IO_CHECK_COUNT)
        return WITHIN_FILE;
    if (fault->check != IO_CHECK_END)
        return NO_SHORTFALL;
    return fault->status == IO_STATUS_TRUE ? NOTICED : UNNOTICED;
}

/* The lowest lost write that would have made the file longer than a read found it. */
static const struct io_event *causing_write(const struct io_file *file, int64_t size)
{
    const struct io_event *cause = NULL;

    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_event *event = &file->events.items[i];
        if (io_is_lost_write(&event->fault) && size >= 0 && event->fault.end > size &&
            (!cause || event->fault.offset < cause->fault.offset))
            cause = event;
    }
    return cause;
}

static void explain_status(struct finding *finding, const io_events *events)
{
    const struct io_event *lied = NULL, *ignored = NULL;

    for (size_t i = 0; i < events->count; i++) {
        if (events->items[i]->fault.status == IO_STATUS_FALSE)
            lied = events->items[i];
        if (events->items[i]->fault.status == IO_STATUS_IGNORED)
            ignored = events->items[i];
    }
    if (ignored)
        finding_evidence(finding,
                         "%s returned MPI_SUCCESS, and with MPI_STATUS_IGNORE the program "
                         "could not tell that part of its buffer was not read",
                         ignored->caller.call);
    if (lied)
        finding_evidence(finding, "the status of %s claimed more than the file holds",
                         lied->caller.call);
}

static void describe(struct finding *finding, const struct io_file *file, const io_events *events,
                     enum shortfall shortfall)
{
    int64_t size = events->items[0]->fault.size;
    struct rankset_text ranks = rankset_phrase(&finding->ranks);
    const char *name = text_basename(file->path);

    if (shortfall == WITHIN_FILE)
        finding_summary(finding, "%s read less of %s than it holds", ranks.text, name);
    else if (shortfall == UNNOTICED)
        finding_summary(finding, "%s read past the end of %s", ranks.text, name);
    else
        finding_summary(finding, "%s read to the end of %s, and had the true count", ranks.text,
                        name);
    if (size >= 0)
        finding_evidence(finding, "reads of %s, which had %s byte%s:", file->path,
                         human_count((uint64_t)size).text, human_plural((uint64_t)size));
    else
        finding_evidence(finding, "reads of %s:", file->path);
    io_report_table(finding, events);
    explain_status(finding, events);
}

static void report_reads(struct io_report *report, const struct io_file *file, io_events *events,
                         enum shortfall shortfall)
{
    const struct io_event *write =
        shortfall == WITHIN_FILE ? NULL : causing_write(file, events->items[0]->fault.size);
    struct io_verdict verdict = {
        KIND_SHORT_READ,
        shortfall == NOTICED ? SEVERITY_NOTE : SEVERITY_WARNING,
        write || shortfall == WITHIN_FILE ? LAYER_STORAGE : LAYER_APPLICATION,
    };
    struct finding *finding = io_report_events(report, file, verdict, events);

    if (!finding)
        return;
    describe(finding, file, events, shortfall);
    if (write) {
        finding->follows = true;
        finding_evidence(finding, "the file is short because of rank %d's lost write in %s",
                         write->caller.rank->number, io_caller_text(finding, &write->caller));
        io_report_site(finding, &write->caller);
        finding_rule(finding, "after-lost-write");
        finding_hint(finding, "deal with the lost write first.");
    } else if (shortfall == WITHIN_FILE) {
        io_report_storage(finding, events);
        finding_hint(finding, "check the count of every read, and read the rest again.");
    } else if (shortfall == UNNOTICED) {
        finding_hint(finding, "check that the file is whole, and was written for this size of "
                              "problem. Compare with MPI_File_get_size: counts can be wrong.");
    }
}

void io_find_short_reads(struct io_report *report, const struct io_file *file)
{
    for (enum shortfall shortfall = 0; shortfall < SHORTFALLS; shortfall++) {
        io_events events = { 0 };
        for (size_t i = 0; i < file->events.count; i++)
            if (shortfall_of(&file->events.items[i].fault) == shortfall)
                ARRAY_PUSH(&events, &file->events.items[i]);
        if (events.count > 0)
            report_reads(report, file, &events, shortfall);
        ARRAY_FREE(&events);
    }
}
