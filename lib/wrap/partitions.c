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

void partitions_made(struct frame *frame, int partitions, MPI_Count count)
{
    struct state_call *call = frame->call;
    uint64_t envelope = (uint64_t)(uint32_t)call->peer << 32 | (uint32_t)call->tag;

    if (frame->result != MPI_SUCCESS)
        return;
    call->partitions.earlier =
        (uint32_t)count_occurrence(team_mix(call->team + call->call, envelope));
    if (partitions >= 0 && count >= 0)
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

static void report(const struct frame *frame, const char *rule, const struct request *request)
{
    const struct state_call *made = &request->entry->call;

    misuse_log(frame, rule, (struct call_at){ made->site, made->call });
}

/* Open MPI completes a send that was started again even if a partition is not ready. For
 * an inactive request. */
static void check_all_were_ready(const struct frame *frame, const struct request *request)
{
    const struct state_call *send = &request->entry->call;

    if (send->call == CALL_Psend_init && request->subject && send->partitions.starts > 0 &&
        send->partitions.ready < send->count && send->bytes > 0 && send->peer != PEER_NONE)
        report(frame, "partition-sent-unready", request);
}

void partitions_start(struct request *request)
{
    struct state_call_partitions *partitions = &request->entry->call.partitions;

    if (request->flags & REQUEST_SETTLED)
        check_all_were_ready((const struct frame *)recorder_self->frame, request);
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

/* NULL unless it is an active send whose partitions are followed. */
static struct request *find_send(struct frame *frame, MPI_Request handle)
{
    struct request *request = request_find(HANDLE_KEY(handle));
    const struct state_call *send = request ? &request->entry->call : NULL;

    if (!send || send->call != CALL_Psend_init || !request->subject)
        return NULL;
    frame_address(frame, send->team, send->peer, send->tag);
    if (!(request->flags & REQUEST_SETTLED))
        return request;
    /* A send to nobody, or of nothing, may be complete before its partitions are ready. */
    if (send->partitions.starts == 0 || (send->peer != PEER_NONE && send->bytes > 0))
        report(frame, "partition-before-start", request);
    return NULL;
}

/* False if there is no such partition. */
static bool mark_ready(struct frame *frame, struct request *request, uint32_t partition)
{
    struct state_call_partitions *partitions = &request->entry->call.partitions;
    uint32_t unready = partitions->first_unready;

    if (partition >= request->partition_count) {
        report(frame, "partition-out-of-range", request);
        return false;
    }
    if (is_marked(request, partition)) {
        report(frame, "partition-ready-twice", request);
        return true;
    }
    mark(request, partition);
    while (unready < request->partition_count && is_marked(request, unready))
        unready++;
    partitions->first_unready = unready;
    partitions->ready++;
    return true;
}

void partitions_ready_range(struct frame *frame, int low, int high, MPI_Request handle)
{
    struct request *request = find_send(frame, handle);
    int64_t partition = low;

    while (request && partition <= high && mark_ready(frame, request, (uint32_t)partition))
        partition++;
}

void partitions_ready_list(struct frame *frame, int count, const int *partitions,
                           MPI_Request handle)
{
    struct request *request = find_send(frame, handle);

    for (int i = 0; request && partitions && i < count; i++)
        mark_ready(frame, request, (uint32_t)partitions[i]);
}

void partitions_check_inactive(struct frame *frame, const MPI_Request *handle)
{
    const struct request *request = handle ? request_find(HANDLE_KEY(*handle)) : NULL;

    /* After a Wait that failed, it is not known whether the request is still active. */
    if (request && request->flags == REQUEST_PERSISTENT &&
        !(recorder.state->summary.gaps & STATE_GAP_TALLIES))
        report(frame, "partitions-given-up", request);
    else if (request && (request->flags & REQUEST_SETTLED))
        check_all_were_ready(frame, request);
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
    struct request *request = request_find(HANDLE_KEY(frame->awaited.one_handle));

    frame->found = frame->result == MPI_SUCCESS && *flag;
    if (frame->found && request && request->flags == REQUEST_PERSISTENT &&
        (uint32_t)partition < request->partition_count) {
        frame->found = !is_marked(request, (uint32_t)partition);
        mark(request, (uint32_t)partition);
    }
}
