#include "wrap/libc_calls.h"

#include <errno.h>
#include <sys/uio.h>

#include "files/alone.h"
#include "files/ordinary.h"
#include "host/facts.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "record/tables/recorder.h"
#include "runtime/mpi_words.h"
#include "runtime/output.h"
#include "system/descriptors.h"

static libc_observe_fn *start_observing;

static void show_part(int descriptor, const void *bytes, size_t length)
{
    output_written(descriptor, bytes, length);
    if (!mpi_words_written(descriptor, bytes, length))
        return;
    facts_log_room();
    /* After such a line MPICH's launcher kills at once, and a scheduler then the keeper too. */
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO)
        store_finish();
}

static void show_output(const struct libc_call *call)
{
    const struct iovec *part = call->bytes;
    size_t left = (size_t)call->result;

    if (call->action != LIBC_WRITE_PARTS)
        show_part(call->descriptor, call->bytes, left);
    for (size_t length; call->action == LIBC_WRITE_PARTS && left; left -= length, part++)
        if ((length = part->iov_len < left ? part->iov_len : left))
            show_part(call->descriptor, part->iov_base, length);
}

static bool is_ours(void)
{
    return descriptors_are_apart || alone_now;
}

static bool is_in_mpi(void)
{
    return recorder_self && recorder_self->frame;
}

static void before(struct libc_call *call)
{
    if (!is_ours())
        ordinary_before(call, is_in_mpi());
}

static void after(struct libc_call *call)
{
    int saved_errno = errno;

    if (is_ours())
        return;
    ordinary_after(call, is_in_mpi(), saved_errno);
    if (call->action <= LIBC_WRITE_PARTS && call->result > 0)
        show_output(call);
    errno = saved_errno;
}

void libc_calls_connect(libc_observe_fn *observe)
{
    start_observing = observe;
}

void libc_calls_start(void)
{
    static const struct libc_observer observer = { before, after };
    struct event event;

    alone_start();
    event_begin(&event, EVENT_stdio_unseen);
    if (!start_observing(&observer))
        log_append(&event);
}
