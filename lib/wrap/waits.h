/* Hooks for every Wait, Test and Start, which are lockless. MPI will overwrite the handles, so
 * before the call they find a single request and mark it with a set, or else copy the array. */
#ifndef MPIWHY_WRAP_WAITS_H
#define MPIWHY_WRAP_WAITS_H

#include "wrap/requests.h"

static inline void wait_on_found(struct frame *frame, MPI_Request handle, struct request *request)
{
    frame->awaited.count = 1;
    frame->awaited.unknown = !request && !request_has_no_record(handle);
    frame->awaited.one_handle = handle;
    frame->awaited.one_request = request;
    frame->awaited.handles = &frame->awaited.one_handle;
}

static inline void wait_for_one(struct frame *frame, MPI_Request handle)
{
    struct request *request =
        request_has_no_record(handle) ? NULL : request_of(frame->thread, handle, UINT64_MAX);

    if (request) {
        if (!frame->call->wait.set)
            frame->call->wait.set = recorder_new_set(frame->thread);
        request->entry->set = frame->call->wait.set;
    }
    wait_on_found(frame, handle, request);
}

/* Sets frame->call, as frame_address does. `statuses` is NULL unless the call takes an array of
 * them. */
void wait_for_list(struct frame *frame, int count, const MPI_Request *handles,
                   MPI_Status **statuses);

static inline void wait_for(struct frame *frame, int count, const MPI_Request *handles,
                            MPI_Status **status, bool many_statuses)
{
    bool wants_status = requests_may_need_status() && *status == MPI_STATUS_IGNORE;

    frame->awaited.given = handles;
    frame->awaited.statuses_ignored = wants_status;
    if (count == 1 && handles) {
        frame_address(frame, 0, PEER_NONE, 0);
        wait_for_one(frame, *handles);
    } else {
        wait_for_list(frame, count, handles, wants_status && many_statuses ? status : NULL);
    }
    if (RARELY(wants_status) && (count == 1 || !many_statuses))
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

/* NULL if it has no record. */
static inline struct request *wait_request_at(struct frame *frame, int index)
{
    MPI_Request handle = frame->awaited.handles[index];

    if (frame->awaited.count == 1)
        return frame->awaited.one_request;
    return request_has_no_record(handle)
               ? NULL
               : request_of(frame->thread, handle, frame->awaited.bindings);
}

/* True if there was anything to complete. */
static inline bool wait_complete(struct frame *frame, int index, const MPI_Status *status)
{
    struct request *request = wait_request_at(frame, index);
    MPI_Request handle = frame->awaited.handles[index];

    if (request)
        return request_complete(frame, request, status);
    if (request_is_instant(handle))
        frame->thread->slot->instant_requests--;
    return handle != MPI_REQUEST_NULL;
}

void wait_failed(struct frame *frame);
void wait_failed_all(struct frame *frame, const MPI_Status *statuses);
/* Those from index `first` on. */
void wait_complete_all(struct frame *frame, int first, const MPI_Status *statuses);

/* `flag` is NULL for a call that always completes. */
static inline void wait_end_all(struct frame *frame, const int *flag, const MPI_Status *statuses)
{
    if (RARELY(frame->result != MPI_SUCCESS))
        wait_failed_all(frame, statuses);
    else if (flag && !*flag)
        return;
    else if (frame->awaited.count == 1)
        frame->found = wait_complete(frame, 0, status_at(statuses, 0));
    else
        wait_complete_all(frame, 0, statuses);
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

void requests_start(struct frame *frame, int count, const MPI_Request *handles);
void requests_started(struct frame *frame, const MPI_Request *handles);

#endif
