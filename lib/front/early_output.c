/* What a rank writes before MPI_Init, in case it fails there. */
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "front/front.h"

static struct early_output output;

/* Threads that write at once may garble the text, and nothing worse. */
static void keep(int descriptor, const char *bytes, size_t length)
{
    char *text = output.text[descriptor - 1];
    size_t added = length < EARLY_OUTPUT_BYTES ? length : EARLY_OUTPUT_BYTES;
    size_t had = __atomic_load_n(&output.length[descriptor - 1], __ATOMIC_RELAXED);
    size_t kept = had < EARLY_OUTPUT_BYTES - added ? had : EARLY_OUTPUT_BYTES - added;

    memmove(text, text + had - kept, kept);
    memcpy(text + kept, bytes + length - added, added);
    __atomic_store_n(&output.length[descriptor - 1], kept + added, __ATOMIC_RELAXED);
}

static void before(struct libc_call *call)
{
    (void)call;
}

static void after(struct libc_call *call)
{
    const struct iovec *part = call->bytes;
    size_t left = (size_t)call->result;

    if (call->action > LIBC_WRITE_PARTS || call->result <= 0 ||
        (call->descriptor != STDOUT_FILENO && call->descriptor != STDERR_FILENO))
        return;
    if (call->action != LIBC_WRITE_PARTS)
        keep(call->descriptor, call->bytes, left);
    for (size_t length; call->action == LIBC_WRITE_PARTS && left; left -= length, part++)
        if ((length = part->iov_len < left ? part->iov_len : left))
            keep(call->descriptor, part->iov_base, length);
}

const struct early_output *early_output_follow(void)
{
    static const struct libc_observer observer = { before, after };

    file_calls_observe(&observer);
    return &output;
}
