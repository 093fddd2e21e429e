#include "runtime/output.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "files/descriptor.h"
#include "format/textbuf.h"
#include "runtime/call_count.h"
#include "runtime/r_session.h"
#include "runtime/unwritten.h"
#include "stack/peek.h"

enum { FILES = 14, TAIL_BYTES = 8192, BYTES_TESTED = 8, CALLS_SINCE_MAX = 16, PATH_BYTES = 256 };

/* Threads that write to one stream at once may garble its text, and nothing worse. */
static struct stream {
    _Atomic int descriptor;
    _Atomic uint32_t serial;
    _Atomic uint64_t length, call_count;
    char path[PATH_BYTES]; /* a program may close its log before it gives up */
} streams[2 + FILES];

static char tails[2 + FILES][TAIL_BYTES];

static size_t slot_of(int descriptor)
{
    return descriptor <= STDERR_FILENO ? (size_t)descriptor - 1 : 2 + (size_t)descriptor % FILES;
}

static bool is_text(const unsigned char *bytes, size_t length)
{
    for (size_t i = 0; i < length && i < BYTES_TESTED; i++)
        if (bytes[i] < '\t' || (bytes[i] > '\r' && bytes[i] < '\x1b') || bytes[i] > 0xf4)
            return false;
    return length > 0;
}

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static void append(size_t slot, const char *bytes, size_t length)
{
    uint64_t before = LOAD(streams[slot].length);
    size_t at = before % TAIL_BYTES;
    size_t part = length < TAIL_BYTES - at ? length : TAIL_BYTES - at;

    STORE(streams[slot].length, before + length);
    memcpy(tails[slot] + at, bytes, part);
    memcpy(tails[slot], bytes + part, length - part);
}

/* NULL unless it is a standard stream or a file of the program's. */
static struct stream *stream_of(int descriptor)
{
    const struct descriptor *file = descriptor > STDERR_FILENO ? descriptor_file(descriptor) : NULL;
    if (!file && descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO)
        return NULL;
    struct stream *stream = &streams[slot_of(descriptor)];
    if (LOAD(stream->descriptor) != descriptor || (file && LOAD(stream->serial) != file->serial)) {
        struct textbuf path = textbuf_on(stream->path, sizeof stream->path);
        textbuf_add(&path, file ? file->path : "");
        STORE(stream->serial, file ? file->serial : 0);
        STORE(stream->descriptor, descriptor);
        STORE(stream->length, 0);
    }
    return stream;
}

void output_written(int descriptor, const void *bytes, size_t length)
{
    struct stream *stream = is_text(bytes, length) ? stream_of(descriptor) : NULL;
    if (!stream)
        return;
    size_t slot = slot_of(descriptor);
    size_t kept = length < TAIL_BYTES ? length : TAIL_BYTES;
    uint64_t call_count = call_count_now();

    /* An earlier error of R's must have been caught. */
    if (descriptor == STDERR_FILENO && r_session_note_error(bytes, length))
        STORE(stream->length, 0);
    if (LOAD(stream->call_count) != call_count) {
        STORE(stream->call_count, call_count);
        append(slot, &(char){ ERROR_LINES_LATER }, 1);
    }
    append(slot, (const char *)bytes + length - kept, kept);
}

static size_t copy_tail(int descriptor, char *text)
{
    size_t slot = slot_of(descriptor);
    uint64_t end = streams[slot].length;
    size_t length = end < TAIL_BYTES ? end : TAIL_BYTES;

    for (size_t i = 0; i < length; i++)
        text[i] = tails[slot][(end - length + i) % TAIL_BYTES];
    return length;
}

/* Of two that are alike, the later; and then standard error before standard output before a file.
 */
static bool is_better(const struct output_error *a, const struct output_error *b)
{
    if (a->lines.likeness != b->lines.likeness)
        return a->lines.likeness > b->lines.likeness;
    if (a->calls_since != b->calls_since)
        return a->calls_since < b->calls_since;
    return b->descriptor != STDERR_FILENO &&
           (a->descriptor == STDERR_FILENO || a->descriptor < b->descriptor);
}

static void consider(int descriptor, const struct unwritten *buffer, struct output_error *best)
{
    static char text[2 * TAIL_BYTES + 1];
    static struct output_error found;
    if (buffer)
        descriptor_learn(descriptor);
    if (descriptor <= 0 || (buffer && !stream_of(descriptor)))
        return;
    size_t length = copy_tail(descriptor, text);
    size_t more = !buffer ? 0 : buffer->length < TAIL_BYTES ? buffer->length : TAIL_BYTES;

    found.descriptor = descriptor;
    found.path = descriptor > STDERR_FILENO ? streams[slot_of(descriptor)].path : NULL;
    found.calls_since = call_count_since(streams[slot_of(descriptor)].call_count);
    if (more && peek(buffer->address + buffer->length - more, text + length, more) &&
        !memchr(text + length, '\0', more)) {
        length += more;
        found.calls_since = 0; /* when it was printed cannot be told */
    }
    error_lines_pick(text, length, &found.lines);
    found.calls_since += found.lines.later_writes;
    if (found.calls_since <= CALLS_SINCE_MAX && is_better(&found, best))
        *best = found;
}

void output_find_error(struct output_error *best)
{
    static struct unwritten buffers[UNWRITTEN_MAX];
    size_t count = unwritten_find(buffers);

    *best = (struct output_error){ .calls_since = 0 };
    for (size_t i = 0; i < count; i++)
        consider(buffers[i].descriptor, &buffers[i], best);
    for (size_t slot = 0; slot < 2 + FILES; slot++) {
        size_t i = 0;
        while (i < count && buffers[i].descriptor != streams[slot].descriptor)
            i++;
        if (i == count)
            consider(streams[slot].descriptor, NULL, best);
    }
}
