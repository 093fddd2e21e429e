/* Hooks for every Wait and Test. Before the call they find its requests, since MPI will overwrite
 * the handles, and mark them with a set, so that a reader knows which ones it awaits. */
#ifndef MPIWHY_WRAP_WAITS_H
#define MPIWHY_WRAP_WAITS_H

#include "wrap/requests.h"

extern HIDDEN uint32_t waits_last_set;

static inline uint32_t wait_new_set(void)
{
    if (RARELY(++waits_last_set == 0))
        waits_last_set = 1;
    return waits_last_set;
}

static inline void wait_for_one(struct frame *frame, MPI_Request handle)
{
    struct request *request = request_find(HANDLE_KEY(handle));

    if (!frame->call->wait.set)
        frame->call->wait.set = wait_new_set();
    if (request) {
        request_leave_list(request);
        request->entry->set = frame->call->wait.set;
    }
    frame->awaited.count = 1;
    frame->awaited.unknown = !request && handle != MPI_REQUEST_NULL && !request_is_instant(handle);
    frame->awaited.one_handle = handle;
    frame->awaited.one_request = request;
    frame->awaited.handles = &frame->awaited.one_handle;
    frame->awaited.requests = &frame->awaited.one_request;
}

/* `statuses` is NULL unless the call takes an array of them. */
void wait_for_list(struct frame *frame, int count, const MPI_Request *handles,
                   MPI_Status **statuses);

static inline void wait_for(struct frame *frame, int count, const MPI_Request *handles,
                            MPI_Status **status, bool many_statuses)
{
    frame_address(frame, 0, PEER_NONE, 0);
    frame->awaited.given = handles;
    if (RARELY(requests_needing_status))
        frame->awaited.statuses_ignored = *status == MPI_STATUS_IGNORE;
    if (count == 1 && handles)
        wait_for_one(frame, *handles);
    else
        wait_for_list(frame, count, handles, many_statuses ? status : NULL);
    if ((count == 1 || !many_statuses) && RARELY(requests_needing_status) &&
        *status == MPI_STATUS_IGNORE)
        *status = &frame->status;
    frame->call->count = (uint32_t)count;
    frame->call->wait.unknown = frame->awaited.unknown;
}

/* For a call that returns one status. */
static inline void wait_begin(struct frame *frame, int count, const MPI_Request *handles,
                              MPI_Status **status)
{
    wait_for(frame, count, handles, status, false);
}

static inline void wait_begin_many(struct frame *frame, int count, const MPI_Request *handles,
                                   MPI_Status **statuses)
{
    wait_for(frame, count, handles, statuses, true);
}

static inline const MPI_Status *status_at(const MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? NULL : &statuses[index];
}

/* True if there was anything to complete. */
static inline bool wait_complete(struct frame *frame, int index, const MPI_Status *status)
{
    struct request *request = frame->awaited.requests[index];

    if (request)
        return request_complete(frame, request, status);
    if (!request_is_instant(frame->awaited.handles[index]))
        return false;
    recorder.state->summary.instant_requests--;
    frame->awaited.handles[index] = MPI_REQUEST_NULL;
    return true;
}

void wait_failed(struct frame *frame);
void wait_failed_all(struct frame *frame, const MPI_Status *statuses);
void wait_complete_all(struct frame *frame, const MPI_Status *statuses);

/* `flag` is NULL for a call that always completes. */
static inline void wait_end_all(struct frame *frame, const int *flag, const MPI_Status *statuses)
{
    if (RARELY(frame->result != MPI_SUCCESS))
        wait_failed_all(frame, statuses);
    else if (flag && !*flag)
        return;
    else if (frame->awaited.count == 1)
        frame->found = wait_complete(frame, 0, status_at(statuses, 0)) || frame->awaited.unknown;
    else
        wait_complete_all(frame, statuses);
}

static inline void wait_end_any(struct frame *frame, const int *index, const MPI_Status *status)
{
    if (RARELY(frame->result != MPI_SUCCESS)) {
        wait_failed(frame);
    } else if (*index >= 0 && *index < frame->awaited.count) {
        wait_complete(frame, *index, status_at(status, 0));
        frame->found = true;
    }
}

void wait_end_some(struct frame *frame, const int *done, const int *indices,
                   const MPI_Status *statuses);
/* After MPI_Request_get_status, which leaves the request as it is. */
void wait_end_peek(struct frame *frame, const int *flag, const MPI_Status *status);

#endif
