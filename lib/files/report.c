#include "files/report.h"

#include <stdatomic.h>
#include <string.h>

#include "format/calls.h"
#include "format/fnv.h"
#include "format/textbuf.h"
#include "record/store/say.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "stack/stack.h"
#include "system/mounts.h"

enum {
    LOGGED_SINGLY = 4,
    HARMLESS_MAX = 64, /* so that a program's probing leaves room in the log for a real loss */
    SAID_MAX = 64,
    PATH_SAID_MAX = 1024,
    LINE_MAX_BYTES = 1400,
};

static int world_rank;
static _Atomic uint64_t harmless_count;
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

static void add_numbers(struct textbuf *text, const char *before, int64_t one, const char *between,
                        int64_t other)
{
    textbuf_add(text, before);
    textbuf_add_int(text, one);
    textbuf_add(text, between);
    textbuf_add_int(text, other);
}

void report_say(const struct io_fault *fault)
{
    const char *cause = fault->misuse ? NULL : io_cause_text(io_fault_cause(fault));
    char line[LINE_MAX_BYTES];
    struct textbuf text = textbuf_on(line, sizeof line);

    textbuf_add(&text, "rank ");
    textbuf_add_int(&text, world_rank);
    textbuf_add(&text, ": lost write to ");
    textbuf_add_n(&text, fault->path, strnlen(fault->path, PATH_SAID_MAX));
    textbuf_add(&text, ": ");
    textbuf_add(&text, fault->call);
    if (fault->check == IO_CHECK_COUNT || (fault->ordinary && fault->asked >= 0)) {
        add_numbers(&text, " stored ", fault->done, " of ", fault->asked);
        textbuf_add(&text, " bytes");
    } else if (fault->check == IO_CHECK_RETURN || fault->check == IO_CHECK_HANDLE) {
        textbuf_add(&text, " failed");
    } else if (fault->first >= 0) {
        add_numbers(&text, " lost data in bytes ", fault->first, " to ", fault->end - 1);
    } else {
        textbuf_add(&text, " reported success, but the system refused data");
    }
    textbuf_add(&text, cause ? ": " : "");
    textbuf_add(&text, cause ? cause : "");
    say_line(line);
    store_note_lost_data();
}

void report_log(struct io_fault *fault, const uint64_t *frames, size_t depth)
{
    struct event event;
    struct mount mount;

    storage_describe(fault->path, fault);
    fault->mount = mount_find(fault->path, &mount) ? mount.folder : NULL;
    io_fault_write(fault, &event);
    fault->mount = NULL;
    if (depth)
        event_add_addresses(&event, FIELD_stack, frames, depth);
    log_append(&event);
}

static void log_fault(struct reporter *reporter, struct io_fault *fault, bool in_call)
{
    uint64_t frames[STACK_MAX_FRAMES];

    if (is_harmless(fault) && harmless_count++ >= HARMLESS_MAX)
        return;
    report_log(fault, frames, in_call ? stack_of_self(frames, STACK_MAX_FRAMES) : 0);
    if (is_loss(fault) && is_news(reporter->storage))
        report_say(fault);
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
