#include "files/report.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "format/calls.h"
#include "format/fnv.h"
#include "record/store/say.h"
#include "record/tables/log.h"
#include "stack/stack.h"

enum {
    LOGGED_SINGLY = 4,
    HARMLESS_MAX = 64, /* so that a program's probing leaves room in the log for a real loss */
    SAID_MAX = 64,
    LINE_MAX_BYTES = 1400,
};

static int world_rank;
static _Atomic uint64_t harmless_count, loss_count;
static _Atomic uint64_t said[SAID_MAX];

void report_init(int rank)
{
    world_rank = rank;
}

struct io_fault report_fault_at(enum io_check check, enum io_operation operation,
                                struct io_origin origin)
{
    struct io_fault fault = io_fault_of(check, operation);

    fault.call = call_name(origin.call);
    fault.site = origin.site;
    return fault;
}

struct io_fault report_fault_in(enum io_check check, const struct io_access *access)
{
    struct io_fault fault = report_fault_at(check, access->operation, access->origin);

    fault.asked = access->bytes;
    fault.value_bytes = access->value_bytes;
    fault.mark = access->begin;
    return fault;
}

static bool is_harmless(const struct io_fault *fault)
{
    return fault->check == IO_CHECK_OPEN || fault->status == IO_STATUS_TRUE;
}

static bool is_loss(const struct io_fault *fault)
{
    return fault->operation == IO_WRITE && (!fault->unsettled || fault->misuse);
}

/* True once for each file, until SAID_MAX files have been named. */
static bool is_news(const struct storage *storage)
{
    uint64_t hash = fnv_add(FNV_START, storage->path, strlen(storage->path));

    for (size_t i = 0; i < SAID_MAX; i++) {
        uint64_t seen = 0;
        if (atomic_compare_exchange_strong(&said[i], &seen, hash | 1))
            return true;
        if (seen == (hash | 1))
            break;
    }
    return false;
}

static void say_loss(const struct io_fault *fault)
{
    const char *cause = fault->misuse ? NULL : io_cause_text(io_fault_cause(fault));
    char what[128], line[LINE_MAX_BYTES];

    if (fault->check == IO_CHECK_COUNT)
        snprintf(what, sizeof what, "stored %" PRId64 " of %" PRId64 " bytes", fault->done,
                 fault->asked);
    else if (fault->check == IO_CHECK_RETURN || fault->check == IO_CHECK_HANDLE)
        snprintf(what, sizeof what, "failed");
    else if (fault->first >= 0)
        snprintf(what, sizeof what, "lost data in bytes %" PRId64 " to %" PRId64, fault->first,
                 fault->end - 1);
    else
        snprintf(what, sizeof what, "reported success, but the system refused data");
    snprintf(line, sizeof line, "rank %d: lost write to %.1024s: %s %s%s%s", world_rank,
             fault->path, fault->call, what, cause ? ": " : "", cause ? cause : "");
    say_line(line);
}

static void log_fault(struct reporter *reporter, struct io_fault *fault, bool in_call)
{
    uint64_t frames[STACK_MAX_FRAMES];
    struct event event;

    if (is_harmless(fault) && harmless_count++ >= HARMLESS_MAX)
        return;
    storage_describe(reporter->storage, fault);
    io_fault_write(fault, &event);
    if (in_call)
        event_add_addresses(&event, FIELD_stack, frames, stack_of_self(frames, STACK_MAX_FRAMES));
    if (is_loss(fault) && loss_count++ == 0)
        log_append(&event);
    else
        log_append(&event);
    if (is_loss(fault) && is_news(reporter->storage))
        say_loss(fault);
}

static void flush_tally(struct reporter *reporter, struct report_tally *tally)
{
    if (tally->held.times == 0)
        return;
    log_fault(reporter, &tally->held, false);
    tally->logged += tally->held.times;
    tally->held.times = 0;
}

static int64_t sum_if_known(int64_t a, int64_t b)
{
    return a < 0 || b < 0 || b > STATE_IO_OFFSET_MAX - a ? -1 : a + b;
}

static void add_up(struct io_fault *sum, const struct io_fault *fault)
{
    sum->times++;
    sum->asked = sum_if_known(sum->asked, fault->asked);
    sum->done = sum_if_known(sum->done, fault->done);
    sum->unsettled &= fault->unsettled;
    if (sum->value_bytes != fault->value_bytes)
        sum->value_bytes = -1;
    /* A read that could mislead the program outweighs any number that could not. */
    if (fault->status > sum->status) {
        sum->status = fault->status;
        sum->call = fault->call;
        sum->site = fault->site;
    }
    if (fault->first < 0)
        return;
    sum->sparse |= fault->sparse || (sum->first >= 0 && fault->first != sum->end);
    if (sum->first < 0 || fault->first < sum->first)
        sum->first = fault->first;
    if (fault->end > sum->end)
        sum->end = fault->end;
}

void report_fault(struct reporter *reporter, struct io_fault *fault, bool in_call)
{
    bool writing = fault->operation == IO_WRITE;
    struct report_tally *tally = &(writing ? reporter->writes : reporter->others)[fault->check];

    fault->path = reporter->storage->path;
    fault->file_id = reporter->file_id;
    if (writing && !fault->misuse) {
        reporter->lost = true;
        if (fault->error_number)
            reporter->error_number = (int)fault->error_number;
        fault->error_number = reporter->error_number;
    }
    if (tally->logged < LOGGED_SINGLY) {
        tally->logged++;
        log_fault(reporter, fault, in_call);
        return;
    }
    if (tally->held.times > 0) {
        add_up(&tally->held, fault);
    } else {
        tally->held = *fault;
        tally->held.message = NULL; /* it does not outlive the call */
    }
    if (tally->held.times >= tally->logged)
        flush_tally(reporter, tally);
}

void report_flush(struct reporter *reporter)
{
    for (size_t i = 0; i < IO_CHECKS; i++) {
        flush_tally(reporter, &reporter->writes[i]);
        flush_tally(reporter, &reporter->others[i]);
    }
}

void report_at_once(struct reporter *reporter, struct io_fault *fault)
{
    report_flush(reporter);
    fault->path = reporter->storage->path;
    fault->file_id = reporter->file_id;
    log_fault(reporter, fault, false);
}
