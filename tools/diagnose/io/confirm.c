#include "diagnose/io/confirm.h"

#include "diagnose/io/ranges.h"
#include "diagnose/io/writes.h"

static bool was_retried(const struct io_file *file, size_t index)
{
    const struct io_event *event = &file->events.items[index];

    for (size_t i = index + 1; i < file->events.count; i++) {
        const struct io_event *later = &file->events.items[i];
        if (later->caller.rank != event->caller.rank)
            break;
        if (later->fault.check == IO_CHECK_RETRY && later->fault.file_id == event->fault.file_id &&
            later->fault.first <= event->fault.offset && event->fault.offset < later->fault.end &&
            event->fault.end <= later->fault.end)
            return true;
    }
    return false;
}

/* The greatest size that any rank saw counts: on a network, only once all of them have looked. */
static bool size_stays_short(const struct io_open *open, struct io_fault *fault)
{
    if (!open || open->flags & STATE_IO_RESIZED || open->closed_size >= fault->end ||
        (open->flags & STATE_IO_NETWORK && !io_open_is_over(open)))
        return false;
    if (open->closed_size > fault->first) {
        fault->first = fault->size = open->closed_size;
        fault->done = -1;
    }
    fault->unsettled = !io_open_is_over(open);
    return true;
}

/* Whether the ranks' views between them leave no byte out. */
static bool is_densely_written(const struct io_open *open)
{
    int64_t first = STATE_IO_OFFSET_MAX, end = 0;

    if (!open || !io_open_is_over(open) || open->abridged || open->flags & STATE_IO_EXTENTS_FULL)
        return false;
    for (size_t i = 0; i < open->runs.count; i++) {
        const struct state_io_extent *extent = &open->runs.items[i].extent;
        int64_t last = io_run_end(&open->runs.items[i]);
        first = extent->first < first ? extent->first : first;
        end = last > end ? last : end;
    }
    return open->written >= end - first;
}

/* What the questions about one open need, worked out once. */
struct open_facts {
    struct io_open *open;
    bool dense;
    bool listed;
    io_writes writes;
    size_t *budget;
};

static void facts_turn_to(struct open_facts *facts, struct io_open *open)
{
    if (facts->open == open)
        return;
    facts->open = open;
    facts->dense = is_densely_written(open);
    facts->listed = false;
    facts->writes.count = 0;
}

/* Bytes that differ because another rank wrote over them, or cut them off, are not lost. */
static bool differs_by_no_other_write(struct open_facts *facts, struct io_event *event)
{
    struct io_fault *fault = &event->fault;
    byte_ranges others = { 0 }, left = { 0 };

    if (!facts->open) {
        fault->unsettled = true;
        return true;
    }
    if (facts->open->flags & STATE_IO_RESIZED && fault->size >= 0 && fault->first >= fault->size)
        return false;
    if (!facts->listed)
        writes_list(facts->open, facts->budget, &facts->writes);
    facts->listed = true;
    for (size_t i = 0; i < facts->writes.count && facts->writes.items[i].first < fault->end; i++) {
        const struct io_write *write = &facts->writes.items[i];
        if (write->end <= fault->first || write->run->rank == event->caller.rank)
            continue;
        /* Not every collective holds its members back, so the order is likely but not proved. */
        if (write_ended_before(write, fault->mark))
            fault->unsettled = true;
        else
            ranges_add(&others, write->first, write->end);
    }
    ranges_join(&others);
    ranges_missing(&others, fault->first, fault->end, &left);
    bool differs = left.count > 0;
    if (differs) {
        fault->first = left.items[0].first;
        fault->end = left.items[left.count - 1].end;
        fault->sparse |= left.count > 1;
    }
    uint32_t unseen = STATE_IO_STRIDED | STATE_IO_UNPLACED | STATE_IO_EXTENTS_FULL;
    fault->unsettled |= facts->open->members > 1 && facts->open->flags & unseen;
    ARRAY_FREE(&others);
    ARRAY_FREE(&left);
    return differs;
}

/* Another open may have cut the file short, and no record says whether before or after. Returns
 * false if it was cut to exactly the size that was found. */
static bool is_short_by_no_truncation(const struct io_file *file, const struct io_open *own,
                                      struct io_fault *fault)
{
    for (size_t i = 0; i < file->opens.count; i++) {
        const struct io_open *open = file->opens.items[i];
        if (open == own || !(open->flags & STATE_IO_TRUNCATED) || open->opened_size > fault->size)
            continue;
        if (open->opened_size == fault->size && fault->size > 0)
            return false;
        fault->unsettled = true;
    }
    return true;
}

/* Writes through different opens cannot be put in order. */
static bool may_be_replaced_by_another_open(const struct io_file *file, const struct io_open *own,
                                            const struct io_event *event)
{
    for (size_t i = 0; i < file->opens.count; i++) {
        const struct io_open *open = file->opens.items[i];
        for (size_t k = 0; open != own && k < open->runs.count; k++) {
            const struct io_run *run = &open->runs.items[k];
            if (run->rank != event->caller.rank && run->extent.first < event->fault.end &&
                io_run_end(run) > event->fault.first)
                return true;
        }
    }
    return false;
}

static bool stands(const struct io_files *files, struct io_file *file, size_t index,
                   struct open_facts *facts)
{
    struct io_event *event = &file->events.items[index];
    struct io_fault *fault = &event->fault;
    struct io_open *open = io_files_find_open(files, event);

    if (fault->ordinary)
        return true;
    switch (fault->check) {
    case IO_CHECK_RETURN:
    case IO_CHECK_COUNT:
        return fault->operation != IO_WRITE || !was_retried(file, index);
    case IO_CHECK_SIZE:
        return (!fault->unsettled || size_stays_short(open, fault)) &&
               is_short_by_no_truncation(file, open, fault);
    case IO_CHECK_HOLE:
        facts_turn_to(facts, open);
        return !fault->unsettled || facts->dense;
    case IO_CHECK_READ_BACK:
        facts_turn_to(facts, open);
        fault->unsettled |= may_be_replaced_by_another_open(file, open, event);
        return differs_by_no_other_write(facts, event);
    default:
        return fault->check != IO_CHECK_RETRY;
    }
}

/* No rank knows where the shared pointer is, but it has moved by the sum of all their counts. */
static void check_shared_pointer(struct io_file *file, const struct io_open *open)
{
    int64_t written_end = io_add_bytes(open->shared_base, open->shared_written);
    bool lost = open->shared_written > 0 && written_end > open->closed_size;
    struct io_fault fault =
        lost ? io_fault_of(IO_CHECK_SIZE, IO_WRITE) : io_fault_of(IO_CHECK_END, IO_READ);

    fault.end = lost ? written_end : io_add_bytes(written_end, open->shared_read);
    if (!io_open_is_over(open) || open->closed_size < 0 || fault.end <= open->closed_size)
        return;
    fault.first = fault.size = open->closed_size;
    fault.status = lost ? IO_STATUS_NONE : IO_STATUS_FALSE;
    for (size_t i = 0; i < open->shared_callers.count; i++)
        ARRAY_PUSH(&file->events, (struct io_event){ open->shared_callers.items[i], fault, -1 });
}

void io_confirm_events(const struct io_files *files, struct io_file *file, size_t *budget)
{
    struct open_facts facts = { .budget = budget };
    size_t kept = 0;

    for (size_t i = 0; i < file->events.count; i++)
        if (stands(files, file, i, &facts))
            file->events.items[kept++] = file->events.items[i];
    file->events.count = kept;
    ARRAY_FREE(&facts.writes);
    for (size_t i = 0; i < file->opens.count; i++)
        check_shared_pointer(file, file->opens.items[i]);
}
