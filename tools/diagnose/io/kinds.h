/* Each adds one kind of finding for one file, whose events have been confirmed. */
#ifndef MPIWHY_DIAGNOSE_IO_KINDS_H
#define MPIWHY_DIAGNOSE_IO_KINDS_H

#include "diagnose/io/report.h"

/* Whether storage lost data that the program gave it. */
static inline bool io_is_lost_write(const struct io_fault *fault)
{
    return fault->operation == IO_WRITE && !fault->misuse && fault->check <= IO_CHECK_ERRNO;
}

/* One finding for each cause: io-error, short-write or data-loss, by the check that saw it. */
void io_find_lost_writes(struct io_report *report, const struct io_file *file);
/* io-error: failed opens, and errors other than a write that storage refused. */
void io_find_errors(struct io_report *report, const struct io_file *file);
void io_find_short_reads(struct io_report *report, const struct io_file *file);
void io_find_overlaps(struct io_report *report, const struct io_file *file);
void io_find_gaps(struct io_report *report, const struct io_file *file);

/* The summary and evidence of a loss in ordinary files; the events are sorted. */
void io_describe_ordinary_loss(struct finding *finding, const io_events *events, const char *cause);

/* An error that the program or its MPI could see, at the end of the rank's progress. */
bool io_stopped_its_rank(const struct io_event *event);

/* Adds what is harmless in itself to the failures, of the first `count` findings, that it led to.
 */
void io_explain_failures(struct io_report *report, size_t count);
void io_name_open_files(struct findings *findings, size_t count, const struct io_files *files);

/* Puts a death or a hang after the I/O error that its rank met just before. `count` is how many
 * findings there were before those about I/O. */
void io_mark_consequences(struct findings *findings, size_t count, const struct io_file *file);

/* Adds to a crash what is known of a nonblocking write that the rank was completing. */
void io_explain_crash(const struct job *job, struct finding *crash);

/* "checked codes, counts, ...", and which checks were partial; NULL if no file was opened. */
const char *io_describe_checks(const struct io_files *files, struct arena *arena);
void io_note_unseen_stdio(const struct job *job, struct findings *findings);

#endif
