#include "base/text.h"
#include "diagnose/io/kinds.h"

static void select_check(const struct io_file *file, enum io_check check, io_events *events)
{
    for (size_t i = 0; i < file->events.count; i++)
        if (file->events.items[i].fault.check == check)
            ARRAY_PUSH(events, &file->events.items[i]);
}

static void report_probe(struct io_report *report, const struct io_file *file, io_events *opens)
{
    struct io_verdict verdict = { KIND_IO_ERROR, SEVERITY_NOTE, LAYER_UNKNOWN };
    struct finding *finding = io_report_events(report, file, verdict, opens);

    if (!finding)
        return;
    finding_summary(finding, "%s could not open %s%s", rankset_phrase(&finding->ranks).text,
                    file->path, report->files->bad_handle ? "" : ", and did not use the handle");
    io_report_message(finding, opens);
}

static void report_used_handle(struct io_report *report, const struct io_file *file,
                               const io_events *opens, io_events *uses)
{
    bool refused = uses->items[0]->fault.error_number > 0;
    struct io_verdict verdict = { KIND_IO_ERROR, SEVERITY_ERROR,
                                  refused ? LAYER_STORAGE : LAYER_APPLICATION };
    struct finding *finding = io_report_events(report, file, verdict, uses);

    if (!finding)
        return;
    finding_summary(finding, "%s could not open %s, and went on to use the handle",
                    rankset_phrase(&finding->ranks).text, text_basename(file->path));
    finding->certain = !uses->items[0]->fault.unsettled;
    for (size_t i = 0; i < opens->count; i++)
        io_report_site(finding, &opens->items[i]->caller);
    if (opens->count > 0)
        finding_evidence(finding, "%s failed for %s",
                         io_caller_text(finding, &opens->items[0]->caller), file->path);
    io_report_message(finding, opens);
    finding_evidence(finding, "%s was then given no open file, and moved no data",
                     io_caller_text(finding, &uses->items[0]->caller));
    if (refused)
        io_report_storage(finding, uses);
    finding_rule(finding, "unchecked-open");
    finding_hint(finding, "check what MPI_File_open returns: errors on files are not fatal unless "
                          "the program asks for that with MPI_File_set_errhandler.");
}

static void find_failed_opens(struct io_report *report, const struct io_file *file)
{
    io_events opens = { 0 }, uses = { 0 };

    select_check(file, IO_CHECK_OPEN, &opens);
    select_check(file, IO_CHECK_HANDLE, &uses);
    if (uses.count > 0)
        report_used_handle(report, file, &opens, &uses);
    else if (opens.count > 0)
        report_probe(report, file, &opens);
    ARRAY_FREE(&opens);
    ARRAY_FREE(&uses);
}

static void report_failed_calls(struct io_report *report, const struct io_file *file,
                                io_events *events, bool misuse)
{
    bool moves_data = false;

    for (size_t i = 0; i < events->count; i++)
        moves_data |= events->items[i]->fault.operation != IO_OTHER;
    struct io_verdict verdict = { KIND_IO_ERROR,
                                  moves_data || !misuse ? SEVERITY_ERROR : SEVERITY_WARNING,
                                  misuse ? LAYER_APPLICATION : LAYER_STORAGE };
    struct finding *finding = io_report_events(report, file, verdict, events);
    if (!finding)
        return;
    const char *cause = misuse ? NULL : io_cause_text(io_fault_cause(&events->items[0]->fault));
    finding_summary(finding, "%s failed on %s for %s%s%s", events->items[0]->caller.call,
                    text_basename(file->path), rankset_phrase(&finding->ranks).text,
                    cause ? ": " : "", cause ? cause : "");
    finding_evidence(finding, "calls on %s:", file->path);
    io_report_table(finding, events);
    io_report_message(finding, events);
    if (!misuse)
        io_report_storage(finding, events);
    if (events->items[0]->fault.ordinary)
        finding_hint(finding, "check the file system, and whether the program acts on the error.");
    else
        finding_hint(finding, misuse ? "check the call's arguments, and the mode that the file was "
                                       "opened with. Errors on files are returned, not fatal."
                                     : "check the file system, and whether the program acts on the "
                                       "error: errors on files are returned, not fatal.");
}

static void find_failed_calls(struct io_report *report, const struct io_file *file, bool misuse)
{
    io_events events = { 0 };

    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_fault *fault = &file->events.items[i].fault;
        if (fault->check == IO_CHECK_RETURN && fault->misuse == misuse && !io_is_lost_write(fault))
            ARRAY_PUSH(&events, &file->events.items[i]);
    }
    if (events.count > 0)
        report_failed_calls(report, file, &events, misuse);
    ARRAY_FREE(&events);
}

void io_find_errors(struct io_report *report, const struct io_file *file)
{
    find_failed_opens(report, file);
    find_failed_calls(report, file, false);
    find_failed_calls(report, file, true);
}
