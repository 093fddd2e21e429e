#include "wrap/libc_calls.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "files/descriptor.h"
#include "record/tables/recorder.h"
#include "runtime/output.h"
#include "system/descriptors.h"

static libc_observe_fn *start_observing;
static pid_t process;

static void show_output(const struct libc_call *call)
{
    const struct iovec *part = call->bytes;
    size_t left = (size_t)call->result;

    if (call->action != LIBC_WRITE_PARTS)
        output_written(call->descriptor, call->bytes, left);
    for (size_t length; call->action == LIBC_WRITE_PARTS && left; left -= length, part++)
        if ((length = part->iov_len < left ? part->iov_len : left))
            output_written(call->descriptor, part->iov_base, length);
}

static void before(struct libc_call *call)
{
    if ((call->action == LIBC_CLOSE || call->action == LIBC_REPLACE) && !descriptors_are_apart &&
        getpid() == process)
        descriptor_forget(call->descriptor);
}

static void after(struct libc_call *call)
{
    int saved_errno = errno;

    if (descriptors_are_apart)
        return;
    if (call->action == LIBC_OPEN)
        descriptor_forget((int)call->result);
    if (call->action <= LIBC_WRITE_PARTS && call->result > 0) {
        if (!recorder_self || !recorder_self->frame)
            descriptor_learn(call->descriptor);
        show_output(call);
    }
    errno = saved_errno;
}

void libc_calls_connect(libc_observe_fn *observe)
{
    start_observing = observe;
}

void libc_calls_start(void)
{
    static const struct libc_observer observer = { before, after };

    process = getpid();
    start_observing(&observer);
}
