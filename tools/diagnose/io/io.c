#include "diagnose/io/io.h"

#include "diagnose/io/confirm.h"
#include "diagnose/io/kinds.h"

/* Single writes that are compared in all. A record can stand for any number of them. */
enum { WRITE_BUDGET = 4 << 20 };

void diagnose_io(const struct job *job, struct findings *findings)
{
    static void (*const finders[])(struct io_report *, const struct io_file *) = {
        io_find_lost_writes, io_find_errors, io_find_overlaps, io_find_short_reads, io_find_gaps,
    };
    struct io_files files = { 0 };
    struct io_report report = { .findings = findings,
                                .files = &files,
                                .write_budget = WRITE_BUDGET };
    size_t earlier = findings->list.count;
    struct finding *crash = findings_find(findings, KIND_CRASH);

    if (crash)
        io_explain_crash(job, crash);
    io_files_gather(job, &files);
    for (size_t i = 0; i < files.list.count; i++)
        io_confirm_events(&files, files.list.items[i], &report.write_budget);
    for (size_t kind = 0; kind < COUNT_OF(finders); kind++)
        for (size_t i = 0; i < files.list.count; i++)
            finders[kind](&report, files.list.items[i]);
    io_explain_failures(&report, earlier);
    io_report_finish(&report);
    for (size_t i = 0; i < files.list.count; i++)
        io_mark_consequences(findings, earlier, files.list.items[i]);
    io_name_open_files(findings, earlier, &files);
    io_note_unseen_stdio(job, findings);
    findings->io_checks = io_describe_checks(&files, &findings->arena);
    io_files_free(&files);
}
