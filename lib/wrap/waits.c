#include "wrap/waits.h"

#include <stdlib.h>
#include <string.h>

#include "system/keep_errno.h"

/* A call that blocks ends any loop of polls, so it may take any list. */
static struct wait_list *choose_list(struct frame *frame, const MPI_Request *array)
{
    struct recorder_thread *thread = frame->thread;
    struct wait_list *list = thread->lists;

    if (RARELY(thread->depth))
        return &list[POLLED_LISTS + thread->depth - 1];
    if (!(frame->traits & CALL_POLL))
        return list;
    for (; list < thread->lists + POLLED_LISTS; list++)
        if (list->polled_array == array && list->polled_site == frame->site)
            return list;
    list = &thread->lists[thread->lists_replaced++ % POLLED_LISTS];
    list->polled_array = array;
    list->polled_site = frame->site;
    return list;
}

static __attribute__((noinline)) bool grow(struct frame *frame, struct wait_list *list, int count)
{
    recorder_widen_edit(frame->thread);
    lists_ignore(HANDLE_KEY(MPI_REQUEST_NULL));
    if (list_grow(frame->thread, list, count, sizeof(MPI_Request)))
        return true;
    recorder_gap(STATE_GAP_REQUESTS);
    return false;
}

/* Sets frame->awaited. False if there is no copy. */
static bool copy_handles(struct frame *frame, struct wait_list *list, int count,
                         const MPI_Request *handles)
{
    frame->awaited.count = 0;
    if (RARELY(count <= 0 || !handles) ||
        (RARELY(count > list->capacity) && !grow(frame, list, count)))
        return false;
    frame->awaited.count = count;
    frame->awaited.handles = list->handles;
    frame->awaited.bindings = requests_bindings();
    list_set_count(list, count);
    memcpy(list->handles, handles, (size_t)count * sizeof(MPI_Request));
    return true;
}

/* For a list that the record has no room for. */
static __attribute__((noinline)) void mark_each(struct frame *frame)
{
    frame->call->wait.set = recorder_new_set(frame->thread);
    for (int i = 0; i < frame->awaited.count; i++) {
        struct request *request = wait_request_at(frame, i);

        if (request)
            request->entry->set = frame->call->wait.set;
        else
            frame->awaited.unknown += !request_has_no_record(frame->awaited.handles[i]);
    }
}

static __attribute__((noinline)) void grow_statuses(struct wait_list *list)
{
    KEEP_ERRNO;
    void *old = list->statuses;

    list->status_capacity = 0;
    list->statuses = NULL;
    keep_order();
    free(old);
    list->statuses = calloc((size_t)list->capacity, sizeof(MPI_Status));
    keep_order();
    list->status_capacity = list->statuses ? list->capacity : 0;
}

FLAT void wait_for_list(struct frame *frame, int count, const MPI_Request *handles,
                        MPI_Status **statuses)
{
    struct wait_list *list = choose_list(frame, handles);

    /* The tag keeps the polls of different arrays apart. */
    frame_address(frame, 0, PEER_NONE,
                  frame->traits & CALL_POLL ? (int32_t)(list - frame->thread->lists) + 1 : 0);
    frame->awaited.unknown = 0;
    if (RARELY(!copy_handles(frame, list, count, handles))) {
        frame->awaited.unknown = count > 0 && handles ? (uint32_t)count : 0;
        frame->call->wait.set = 0;
        return;
    }
    frame->call->wait.set = list->set;
    if (RARELY(!list->entry))
        mark_each(frame);
    if (RARELY(statuses)) {
        if (list->status_capacity < count)
            grow_statuses(list);
        if (list->statuses)
            *statuses = list->statuses;
    }
}

FLAT void wait_complete_all(struct frame *frame, int first, const MPI_Status *statuses)
{
    struct recorder_thread *thread = frame->thread;
    const MPI_Request *handles = frame->awaited.handles;
    uint64_t bindings = frame->awaited.bindings;
    int count = frame->awaited.count, instant = 0;
    bool found = frame->awaited.unknown > 0;

    for (int i = first; i < count; i++) {
        if (request_is_instant(handles[i])) {
            instant++;
        } else if (handles[i] != MPI_REQUEST_NULL) {
            struct request *request = request_of(thread, handles[i], bindings);

            found |= !request || request_complete(frame, request, status_at(statuses, i));
        }
    }
    thread->slot->instant_requests -= instant;
    frame->found = found || instant;
}

/* After an error, only the handles say reliably which requests are gone. */
static __attribute__((noinline)) void end_after_error(struct frame *frame, int index, int error)
{
    recorder_widen_edit(frame->thread);

    struct request *request = wait_request_at(frame, index);
    bool gone = frame->awaited.given[index] == MPI_REQUEST_NULL;

    if (request && gone)
        request_abandon(frame, request, error);
    else if (gone)
        wait_complete(frame, index, NULL);
    else if (request && (request->flags & REQUEST_PERSISTENT))
        recorder_gap(STATE_GAP_TALLIES);
}

void wait_failed(struct frame *frame)
{
    for (int i = 0; i < frame->awaited.count; i++)
        end_after_error(frame, i, frame->result);
}

static bool failed_in_status(const struct frame *frame, const MPI_Status *statuses)
{
    return frame->result == MPI_ERR_IN_STATUS && statuses != MPI_STATUSES_IGNORE;
}

static void end_by_status(struct frame *frame, int index, const MPI_Status *status)
{
    if (status->MPI_ERROR == MPI_SUCCESS)
        wait_complete(frame, index, status);
    else if (status->MPI_ERROR != MPI_ERR_PENDING)
        end_after_error(frame, index, status->MPI_ERROR);
}

void wait_failed_all(struct frame *frame, const MPI_Status *statuses)
{
    if (!failed_in_status(frame, statuses)) {
        wait_failed(frame);
        return;
    }
    /* MPI_Testall may report one failure while it completes nothing. */
    for (int i = 0; i < frame->awaited.count; i++)
        if (frame->awaited.given[i] == MPI_REQUEST_NULL)
            end_by_status(frame, i, &statuses[i]);
        else
            end_after_error(frame, i, frame->result);
}

FLAT void wait_end_some(struct frame *frame, const int *done, const int *indices,
                        const MPI_Status *statuses)
{
    bool failed = frame->result != MPI_SUCCESS;

    if (RARELY(failed && !failed_in_status(frame, statuses))) {
        wait_failed(frame);
        return;
    }
    frame->found = *done > 0;
    for (int i = 0; i < *done; i++) {
        if (indices[i] < 0 || indices[i] >= frame->awaited.count)
            continue;
        if (RARELY(failed))
            end_by_status(frame, indices[i], &statuses[i]);
        else
            wait_complete(frame, indices[i], status_at(statuses, i));
    }
}

void wait_end_peek(struct frame *frame, const int *flag, const MPI_Status *status)
{
    struct request *request = frame->awaited.one_request;

    if (frame->result == MPI_SUCCESS && *flag)
        frame->found = !request || request_settle(frame, request, status_at(status, 0));
}

FLAT void requests_start(struct frame *frame, int count, const MPI_Request *handles)
{
    frame->call->count = count > 0 ? (uint32_t)count : 0;
    if (count == 1 && handles)
        wait_on_found(frame, *handles, request_of(frame->thread, *handles, UINT64_MAX));
    else
        copy_handles(frame, choose_list(frame, handles), count, handles);
    for (int i = 0; i < frame->awaited.count; i++) {
        struct request *request = wait_request_at(frame, i);

        if (request && (request->flags & REQUEST_PERSISTENT))
            request_start(frame, request);
    }
}

static __attribute__((noinline)) void rebind(struct frame *frame, int index, MPI_Request handle)
{
    recorder_widen_edit(frame->thread);

    struct request *request = wait_request_at(frame, index);

    if (request && (request->flags & REQUEST_PERSISTENT)) {
        request_unbind(request);
        request_bind(request, HANDLE_KEY(handle));
    }
}

/* Open MPI replaces a request that it still needs for the last start, and with it the handle. */
void requests_started(struct frame *frame, const MPI_Request *handles)
{
    for (int i = 0; i < frame->awaited.count; i++)
        if (RARELY(handles[i] != frame->awaited.handles[i]))
            rebind(frame, i, handles[i]);
    if (RARELY(frame->result != MPI_SUCCESS))
        recorder_gap(STATE_GAP_TALLIES);
}
