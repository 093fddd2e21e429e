#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/kinds.h"

enum { KIB = 1024, MIB = KIB * KIB, GIB = KIB * MIB };

/* Linux moves no more than this in one system call. */
enum { SYSCALL_BYTES_MAX = 0x7ffff000 };

static const char *const hints[] = {
    [IO_CAUSE_UNKNOWN] = "Ask the administrator of the file system about "
                         "this time, and check your quota.",
    [IO_CAUSE_FULL] = "Free some space or write elsewhere, and run again.",
    [IO_CAUSE_QUOTA] = "Delete files or ask for a larger quota, and run "
                       "again.",
    [IO_CAUSE_LIMIT] = "Raise the limit (ulimit -f, or the batch system's), "
                       "or write smaller files.",
    [IO_CAUSE_DEVICE] = "Show this report to the administrator of the file "
                        "system.",
};

static const struct io_event *most_direct(const io_events *events)
{
    const struct io_event *best = events->items[0];

    for (size_t i = 1; i < events->count; i++)
        if (events->items[i]->fault.check < best->fault.check)
            best = events->items[i];
    return best;
}

static enum finding_kind kind_of(enum io_check check)
{
    if (check == IO_CHECK_RETURN)
        return KIND_IO_ERROR;
    return check == IO_CHECK_COUNT ? KIND_SHORT_WRITE : KIND_DATA_LOSS;
}

static void explain_check(struct finding *finding, const struct io_event *event)
{
    static const char *const texts[] = {
        [IO_CHECK_COUNT] = "only the count in its status was short",
        [IO_CHECK_SIZE] = "the file ends before the last byte written",
        [IO_CHECK_HOLE] = "the file has holes, which read as zeros, where data was written",
        [IO_CHECK_READ_BACK] = "the bytes read back differ from those written",
        [IO_CHECK_ERRNO] = "a system call inside it had failed",
    };

    if (event->fault.check != IO_CHECK_RETURN)
        finding_evidence(finding, "%s returned MPI_SUCCESS%s %s", event->caller.call,
                         event->fault.check == IO_CHECK_COUNT ? ":" : ", but",
                         texts[event->fault.check]);
}

static void explain_ranges(struct finding *finding, const byte_ranges *lost, bool exact)
{
    int64_t start = lost->items[0].first;
    bool is_round = start >= 4 * KIB && (start % MIB == 0 || (start & (start - 1)) == 0);

    finding_evidence(finding, "lost: %sbytes %s of the file", exact ? "" : "some of ",
                     ranges_text(lost).text);
    if (!is_round)
        return;
    size_t unit = start % GIB == 0 ? 2 : start % MIB == 0 ? 1 : 0;
    finding_evidence(finding,
                     "the loss starts at exactly %s %ciB, a round boundary: that points to a limit "
                     "of the storage, not to the program",
                     human_count((uint64_t)start >> (10 + 10 * unit)).text, "KMG"[unit]);
}

static void summarise(struct finding *finding, const struct io_file *file, const char *cause,
                      const byte_ranges *lost, bool exact)
{
    struct strbuf amount = { 0 };

    if (lost->count > 0)
        strbuf_printf(&amount, "%s%s", exact ? "" : "up to ",
                      human_bytes((uint64_t)ranges_total(lost)).text);
    else
        strbuf_add(&amount, "data");
    finding_summary(finding, "%s lost %s written to %s%s%s", rankset_phrase(&finding->ranks).text,
                    strbuf_text(&amount), text_basename(file->path), cause ? ": " : "",
                    cause ? cause : "");
    strbuf_free(&amount);
}

/* Several checks may see the same bytes, which are marked once for each rank. */
static void draw_loss(struct finding *finding, const struct io_file *file, const io_events *events)
{
    byte_ranges lost = { 0 };

    io_picture_begin(finding, file);
    for (size_t i = 0; i < events->count; i++) {
        const struct rank *rank = events->items[i]->caller.rank;
        io_add_own_range(&lost, &events->items[i]->fault);
        if (i + 1 < events->count && events->items[i + 1]->caller.rank == rank)
            continue;
        ranges_join(&lost);
        for (size_t k = 0; k < lost.count; k++)
            io_picture_mark(finding, rank->number, lost.items[k], EXTENT_LOST);
        lost.count = 0;
    }
    ARRAY_FREE(&lost);
}

static void report_loss(struct io_report *report, const struct io_file *file, enum io_cause cause,
                        io_events *events, const io_events *all)
{
    const struct io_event *direct = most_direct(events);
    bool ordinary = direct->fault.ordinary;
    bool too_large =
        cause == IO_CAUSE_UNKNOWN && direct->fault.check == IO_CHECK_COUNT &&
        (ordinary ? direct->fault.done >= SYSCALL_BYTES_MAX && !direct->fault.error_number
                  : direct->fault.done == SYSCALL_BYTES_MAX);
    enum layer caller = ordinary ? LAYER_APPLICATION : LAYER_MPI;
    struct io_verdict verdict = { kind_of(direct->fault.check), SEVERITY_ERROR,
                                  too_large ? caller : LAYER_STORAGE };
    struct finding *finding = io_report_events(report, file, verdict, events);
    byte_ranges lost = { 0 };

    if (!finding)
        return;
    finding_rule(finding, too_large                  ? "over-2-gib"
                          : cause == IO_CAUSE_FULL   ? "disk-full"
                          : cause == IO_CAUSE_QUOTA  ? "quota"
                          : cause == IO_CAUSE_LIMIT  ? "size-limit"
                          : cause == IO_CAUSE_DEVICE ? "device-error"
                                                     : NULL);
    if (ordinary) {
        io_describe_ordinary_loss(finding, events, io_cause_text(cause));
        io_report_storage(finding, all);
        finding_hint(finding, "do not trust %s. %s",
                     events->count > 1 ? "these files" : "this file",
                     too_large ? "One system call writes at most 2 GiB: write the rest in a loop."
                               : hints[cause]);
        return;
    }
    bool exact = io_events_ranges(events, &lost);
    summarise(finding, file,
              too_large ? "MPI stopped at 2 GiB, the most that one system call writes"
                        : io_cause_text(cause),
              &lost, exact);
    finding_evidence(finding, "writes to %s:", file->path);
    io_report_table(finding, events);
    explain_check(finding, direct);
    io_report_message(finding, events);
    if (lost.count > 0)
        explain_ranges(finding, &lost, exact);
    io_report_storage(finding, all);
    finding_hint(finding, "%s%s", too_large ? "" : "do not trust this file. ",
                 too_large ? "write less than 2 GiB in each call, or use a newer MPI."
                           : hints[cause]);
    draw_loss(finding, file, events);
    finding->certain = false;
    for (size_t i = 0; i < events->count; i++) {
        const struct io_fault *fault = &events->items[i]->fault;
        finding->certain |= !fault->unsettled && fault->check != IO_CHECK_ERRNO;
    }
    ARRAY_FREE(&lost);
}

/* Ranks that saw no cause of their own share the first that any rank saw. */
static enum io_cause first_cause(const struct io_file *file)
{
    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_fault *fault = &file->events.items[i].fault;
        if (io_is_lost_write(fault) && io_fault_cause(fault) != IO_CAUSE_UNKNOWN)
            return io_fault_cause(fault);
    }
    return IO_CAUSE_UNKNOWN;
}

static void find_with_cause(struct io_report *report, const struct io_file *file,
                            enum io_cause cause, enum io_cause shared_cause)
{
    io_events all = { 0 }, own = { 0 };

    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_event *event = &file->events.items[i];
        enum io_cause its = io_fault_cause(&event->fault);
        if (!io_is_lost_write(&event->fault) || (its ? its : shared_cause) != cause)
            continue;
        ARRAY_PUSH(&all, event);
        /* errno shows on whichever rank wrote for the others, whose own bytes may be whole. */
        if (event->fault.check != IO_CHECK_ERRNO)
            ARRAY_PUSH(&own, event);
    }
    if (all.count > 0)
        report_loss(report, file, cause, own.count > 0 ? &own : &all, &all);
    ARRAY_FREE(&all);
    ARRAY_FREE(&own);
}

void io_find_lost_writes(struct io_report *report, const struct io_file *file)
{
    enum io_cause shared_cause = first_cause(file);

    for (size_t cause = 0; cause < COUNT_OF(hints); cause++)
        find_with_cause(report, file, cause, shared_cause);
}
