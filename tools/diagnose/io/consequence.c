/* After a failed write, programs abort and MPIs lose step. The cause belongs first. */
#include "base/text.h"
#include "diagnose/io/kinds.h"

enum { JUST_BEFORE_MS = 2000 };

/* An error that the program or its MPI could see, at the end of the rank's progress. */
static bool stopped_its_rank(const struct io_event *event)
{
    const struct io_fault *fault = &event->fault;
    int64_t stopped_ms = (int64_t)event->caller.rank->watch->progress_tick * STATE_TICK_MS;
    bool visible = fault->check == IO_CHECK_HANDLE ||
                   (fault->check == IO_CHECK_RETURN && fault->operation != IO_OTHER) ||
                   (fault->check == IO_CHECK_COUNT && fault->operation == IO_WRITE);

    return visible && event->elapsed_ms >= stopped_ms - JUST_BEFORE_MS;
}

void io_mark_consequences(struct findings *findings, size_t count, const struct io_file *file)
{
    for (size_t i = 0; i < file->events.count; i++) {
        const struct io_event *event = &file->events.items[i];
        for (size_t k = 0; k < count && stopped_its_rank(event); k++) {
            struct finding *finding = findings->list.items[k];
            if (finding->severity != SEVERITY_ERROR || finding->follows ||
                !finding_blames(finding, event->caller.rank))
                continue;
            finding->follows = true;
            finding_evidence(finding, "just before, rank %d's %s had failed on %s",
                             event->caller.rank->number, event->caller.call,
                             text_basename(file->path));
        }
    }
}
