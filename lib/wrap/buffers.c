#include "wrap/buffers.h"

#include "format/fnv.h"
#include "stack/peek.h"
#include "wrap/misuse.h"

enum { BUFFERS_MAX = 1024, SUMMED_AT_EACH_END = 16 * 1024, PEEKED_AT_ONCE = 4096 };

struct buffer {
    struct call_at by;
    bool is_written; /* by MPI */
    bool is_active;
    uint64_t sum; /* of one that MPI reads; 0 if it is not known */

    const struct frame *poster; /* until that call has returned */
    const struct request *request;
    uint64_t order;
    uint64_t window;
    int32_t peer;

    struct region region;
};

static struct buffer buffers[BUFFERS_MAX];
static int buffer_count;

/* The memory may be a device's, or unmapped by now. */
static bool add_to_sum(uint64_t *sum, int64_t first, int64_t length)
{
    char bytes[PEEKED_AT_ONCE];

    for (int64_t done = 0; done < length; done += PEEKED_AT_ONCE) {
        size_t part = (size_t)(length - done < PEEKED_AT_ONCE ? length - done : PEEKED_AT_ONCE);

        if (!peek((uint64_t)(first + done), bytes, part))
            return false;
        *sum = fnv_add(*sum, bytes, part);
    }
    return true;
}

static uint64_t sum_of(const struct region *region)
{
    uint64_t sum = FNV_START;

    for (const struct run *run = region->runs; run < region->runs + region->count; run++) {
        int64_t most = SUMMED_AT_EACH_END / region->count;
        int64_t head = run->length < most ? run->length : most;
        int64_t tail = run->length - head < most ? run->length - head : most;

        if (!add_to_sum(&sum, run->first, head) ||
            !add_to_sum(&sum, run->first + run->length - tail, tail))
            return 0;
    }
    return sum;
}

static void activate(const struct frame *frame, struct buffer *buffer)
{
    bool overlaps = false;

    for (struct buffer *other = buffers; other < buffers + buffer_count; other++) {
        if (other->is_active && (!other->poster || other->poster == frame) &&
            (other->is_written || buffer->is_written) &&
            regions_overlap(&other->region, &buffer->region)) {
            misuse_log(frame, other->poster ? "buffers-aliased" : "buffer-overlap", other->by);
            other->sum = 0;
            overlaps = true;
        }
    }

    bool outlasts_call = (frame->traits & CALL_NONBLOCKING) || frame->kind == CALL_KIND_REQUEST ||
                         frame->kind == CALL_KIND_ACCESS;

    buffer->sum = outlasts_call && !buffer->is_written && !overlaps ? sum_of(&buffer->region) : 0;
    buffer->is_active = true;
}

static void give_back(const struct frame *frame, struct buffer *buffer, bool is_compared)
{
    uint64_t sum = is_compared && buffer->is_active && buffer->sum ? sum_of(&buffer->region) : 0;

    if (sum && sum != buffer->sum)
        misuse_log(frame, "buffer-changed", buffer->by);
    buffer->is_active = false;
}

/* The last takes its place, so a loop that drops goes backwards. */
static void drop(int index)
{
    if (index != --buffer_count)
        buffers[index] = buffers[buffer_count];
}

void buffer_use(const struct frame *frame, enum state_signature_role role, struct data data)
{
    if (!recorder.strict || buffer_count == BUFFERS_MAX)
        return;

    struct buffer *buffer = &buffers[buffer_count];

    *buffer = (struct buffer){ .by = frame_call_at(frame),
                               .is_written = role == STATE_RECEIVES,
                               .poster = frame };
    data_region(data, &buffer->region);
    if (buffer->region.count == 0)
        return;
    if (!(frame->traits & CALL_PERSISTENT))
        activate(frame, buffer);
    buffer_count++;
}

void buffers_hand_over(const struct frame *frame, struct request *request)
{
    bool is_access = frame->kind == CALL_KIND_ACCESS && frame->result == MPI_SUCCESS &&
                     (request || !(frame->traits & CALL_NONBLOCKING));

    for (int i = buffer_count; i-- > 0;) {
        struct buffer *buffer = &buffers[i];

        if (buffer->poster != frame)
            continue;
        buffer->poster = NULL;
        buffer->request = request;
        buffer->order = request ? request->entry->order : 0;
        buffer->window = is_access ? frame->call->team : 0;
        buffer->peer = frame->call->peer;
        if ((!request && !buffer->window) || buffer->by.site != frame->site)
            drop(i);
    }
}

void buffers_start(const struct frame *frame, const struct request *request)
{
    for (struct buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++)
        if (buffer->request == request && !buffer->is_active)
            activate(frame, buffer);
}

void buffers_follow_requests(const struct frame *frame, bool completed)
{
    for (int i = buffer_count; i-- > 0;) {
        struct buffer *buffer = &buffers[i];

        if (!buffer->request)
            continue;

        const struct state_request_entry *entry = buffer->request->entry;
        bool is_persistent = call_has(buffer->by.call, CALL_PERSISTENT);
        bool is_same =
            entry->call.site == buffer->by.site && (is_persistent || entry->order == buffer->order);

        if (is_same && entry->status == STATE_REQUEST_ACTIVE)
            continue;
        give_back(frame, buffer, completed && is_same);
        if (!is_same || !is_persistent || entry->status == STATE_REQUEST_FREE)
            drop(i);
    }
}

void buffers_follow_window(const struct frame *frame, uint64_t window, int32_t peer)
{
    for (int i = buffer_count; i-- > 0;) {
        if (window && buffers[i].window == window &&
            (peer == PEER_ANY || buffers[i].peer == peer)) {
            give_back(frame, &buffers[i], true);
            drop(i);
        }
    }
}
