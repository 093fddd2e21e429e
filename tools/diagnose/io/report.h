/* What the I/O findings share: their limit in number, tables of ranks, and the file's picture. */
#ifndef MPIWHY_DIAGNOSE_IO_REPORT_H
#define MPIWHY_DIAGNOSE_IO_REPORT_H

#include "diagnose/io/files.h"
#include "diagnose/io/ranges.h"
#include "model/findings.h"

enum { IO_SEVERITIES = SEVERITY_NOTE + 1 };

struct io_report {
    struct findings *findings;
    const struct io_files *files;
    size_t counts[KIND_COUNT][IO_SEVERITIES];
    struct finding *rest[KIND_COUNT][IO_SEVERITIES]; /* stands for the files past the limit */
    size_t write_budget;                             /* for writes_list */
};

/* Events of one file that make one finding. Free it with ARRAY_FREE. */
typedef ARRAY(const struct io_event *) io_events;

struct io_verdict {
    enum finding_kind kind;
    enum severity severity;
    enum layer layer;
};

/* A finding about these ranks. A job may have a file for every rank, so past a limit the file is
 * only counted in one finding for all the rest, and NULL is returned. */
struct finding *io_report_add(struct io_report *report, const struct io_file *file,
                              struct io_verdict verdict, const struct rankset *ranks);

/* Words the findings for the rest, once their numbers are known. */
void io_report_finish(struct io_report *report);

/* As io_report_add, for the ranks of the events, which it sorts by rank and check; it adds their
 * sites. */
struct finding *io_report_events(struct io_report *report, const struct io_file *file,
                                 struct io_verdict verdict, io_events *events);

void io_report_site(struct finding *finding, const struct io_caller *caller);

/* "MPI_File_write at main.c:23" */
const char *io_caller_text(struct finding *finding, const struct io_caller *caller);

/* Evidence: for each rank of sorted events, its call, what it asked for and what was done. */
void io_report_table(struct finding *finding, const io_events *events);

/* Evidence: the first text that MPI gave for an error. */
void io_report_message(struct finding *finding, const io_events *events);

/* Evidence: type and free space of the file system, and the size limit if there is one. */
void io_report_storage(struct finding *finding, const io_events *events);

/* Adds the ranges that the events lack, joined. Returns false if they only bound what is lacking.
 */
bool io_events_ranges(const io_events *events, byte_ranges *ranges);

/* A file that is too short also lacks other ranks' bytes, before this rank's own. */
static inline void io_add_own_range(byte_ranges *ranges, const struct io_fault *fault)
{
    ranges_add(ranges, fault->first > fault->offset ? fault->first : fault->offset, fault->end);
}

/* Starts the picture with what each rank wrote; then marks a range in it. */
void io_picture_begin(struct finding *finding, const struct io_file *file);
void io_picture_mark(struct finding *finding, int rank, struct byte_range range,
                     enum extent_state state);

#endif
