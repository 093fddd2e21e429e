#include "format/state_events.h"

#include <string.h>

#include "format/event.h"

size_t state_events_unroll(const char *ring, size_t size, uint64_t latest_bytes, char *text)
{
    if (latest_bytes <= size && latest_bytes + EVENT_LINE_MAX <= STATE_LATEST_EVENT_BYTES) {
        memcpy(text, ring, latest_bytes);
        return latest_bytes;
    }
    if (size <= EVENT_LINE_MAX)
        return 0;

    /* The next line may be half written over the oldest. */
    size_t length = size - EVENT_LINE_MAX;
    size_t start = (latest_bytes - length) % size;
    size_t before_end = size - start < length ? size - start : length;
    memcpy(text, ring + start, before_end);
    memcpy(text + before_end, ring, length - before_end);

    const char *cut = memchr(text, '\n', length);
    length -= cut ? (size_t)(cut + 1 - text) : length;
    memmove(text, cut ? cut + 1 : text, length);
    return length;
}
