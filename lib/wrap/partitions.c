#include "wrap/partitions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "record/tables/log.h"
#include "system/keep_errno.h"
#include "wrap/communicators.h"
#include "wrap/misuse.h"
#include "wrap/waits.h"

enum { LOGGED_MAX = 512 };

void partitions_begin(struct frame *frame, int partitions, MPI_Count count, MPI_Datatype type,
                      int peer, int tag, MPI_Comm comm)
{
    frame->team = team_of(frame, HANDLE_KEY(comm));
    frame_address(frame, frame->team->id, team_peer(frame->team, peer, false)->peer, tag);
    frame->call->count = partitions > 0 ? (uint32_t)partitions : 0;
    frame->call->bytes = frame->call->count * type_bytes(count, type);
}

/* The requests are gone by the end of a job, so the sizes are compared by these events. */
static void log_made(const struct state_call *call)
{
    static int logged;
    struct event event;

    if (logged == LOGGED_MAX || call->peer < 0 || !call->team)
        return;
    logged++;
    event_begin(&event, EVENT_partitions);
    event_add_text(&event, FIELD_call, call_name(call->call));
    event_add_hex(&event, FIELD_site, call->site);
    event_add_hex(&event, FIELD_id, call->team);
    event_add_int(&event, FIELD_target, call->peer);
    event_add_int(&event, FIELD_tag, call->tag);
    event_add_int(&event, FIELD_earlier, call->partitions.earlier);
    event_add_int(&event, FIELD_count, call->count);
    event_add_int(&event, FIELD_size, (int64_t)call->bytes);
    log_append(&event);
}

void partitions_made(struct frame *frame)
{
    struct state_call *call = frame->call;
    uint64_t envelope = (uint64_t)(uint32_t)call->peer << 32 | (uint32_t)call->tag;

    if (frame->result != MPI_SUCCESS)
        return;
    call->partitions.earlier =
        (uint32_t)count_occurrence(team_mix(call->team + call->call, envelope));
    log_made(call);
}

static size_t bytes_of_marks(const struct request *request)
{
    return request->partition_count / CHAR_BIT + 1;
}

void partitions_attach(struct request *request)
{
    KEEP_ERRNO;

    request->partition_count = request->entry->call.count;
    request->subject = calloc(bytes_of_marks(request), 1);
    if (!request->subject) {
        request->partition_count = 0;
        recorder_gap(STATE_GAP_REQUESTS);
    }
}

void partitions_start(struct request *request)
{
    struct state_call_partitions *partitions = &request->entry->call.partitions;

    partitions->starts++;
    partitions->ready = partitions->first_unready = 0;
    if (request->subject)
        memset(request->subject, 0, bytes_of_marks(request));
}

void partitions_detach(struct request *request)
{
    KEEP_ERRNO;

    free(request->subject);
}

static bool is_marked(const struct request *request, uint32_t partition)
{
    return ((const unsigned char *)request->subject)[partition / CHAR_BIT] >> partition % CHAR_BIT &
           1;
}

static void mark(struct request *request, uint32_t partition)
{
    ((unsigned char *)request->subject)[partition / CHAR_BIT] |= 1 << partition % CHAR_BIT;
}

/* NULL unless it is an active one, made by that call. */
static struct request *find_active(MPI_Request handle, enum call_id made_by)
{
    struct request *request = request_find(HANDLE_KEY(handle));

    return request && request->flags == REQUEST_PERSISTENT && request->entry->call.call == made_by
               ? request
               : NULL;
}

static struct request *find_send(struct frame *frame, MPI_Request handle)
{
    struct request *request = find_active(handle, CALL_Psend_init);

    if (request) {
        const struct state_call *send = &request->entry->call;

        frame_address(frame, send->team, send->peer, send->tag);
    }
    return request;
}

static void mark_ready(struct frame *frame, struct request *request, uint32_t partition)
{
    struct state_call *send = &request->entry->call;
    uint32_t unready = send->partitions.first_unready;

    if (partition >= request->partition_count)
        return;
    if (is_marked(request, partition)) {
        misuse_log(frame, "partition-ready-twice", (struct call_at){ send->site, send->call });
        return;
    }
    mark(request, partition);
    while (unready < request->partition_count && is_marked(request, unready))
        unready++;
    send->partitions.first_unready = unready;
    send->partitions.ready++;
}

void partitions_ready_range(struct frame *frame, int low, int high, MPI_Request handle)
{
    struct request *request = find_send(frame, handle);

    if (!request || low < 0 || (uint32_t)high >= request->partition_count)
        return;
    for (int partition = low; partition <= high; partition++)
        mark_ready(frame, request, (uint32_t)partition);
}

void partitions_ready_list(struct frame *frame, int count, const int *partitions,
                           MPI_Request handle)
{
    struct request *request = find_send(frame, handle);

    for (int i = 0; request && partitions && i < count; i++)
        mark_ready(frame, request, (uint32_t)partitions[i]);
}

void partition_awaited(struct frame *frame, MPI_Request handle)
{
    frame_address(frame, 0, PEER_NONE, 0);
    wait_for_one(frame, handle);
    frame->call->count = 1;
    frame->call->wait.unknown = frame->awaited.unknown;
}

/* A loop over all partitions finds the same ones again and again, which is no progress. */
void partition_polled(struct frame *frame, int partition, const int *flag)
{
    struct request *request = find_active(frame->awaited.one_handle, CALL_Precv_init);

    frame->found = frame->result == MPI_SUCCESS && *flag;
    if (frame->found && request && (uint32_t)partition < request->partition_count) {
        frame->found = !is_marked(request, (uint32_t)partition);
        mark(request, (uint32_t)partition);
    }
}
