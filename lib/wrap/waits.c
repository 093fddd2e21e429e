#include "wrap/waits.h"

#include <stdlib.h>
#include <string.h>

#include "system/keep_errno.h"

enum {
    LISTS = 4,              /* arrays that a thread can alternate between at no extra cost */
    LIST_MAX = 1024 * 1024, /* requests in one call */
    COMPARED_AT_ONCE = 128,
};

/* A call from a callback must leave the list of the call around it alone, so it has its own. */
struct wait_lists {
    struct wait_list lists[LISTS + FRAME_DEPTH_MAX - 1];
    unsigned next_to_replace;
};

uint32_t waits_last_set;

static void vacate(struct wait_list *list, int cell)
{
    struct request *request = list->requests[cell];

    if (request) {
        request->entry->set = 0;
        request_leave_list(request);
    }
    list->handles[cell] = MPI_REQUEST_NULL;
}

static void destroy_lists(void *scratch)
{
    struct wait_lists *all = scratch;

    for (size_t i = 0; i < sizeof all->lists / sizeof *all->lists; i++) {
        struct wait_list *list = &all->lists[i];

        while (list->count > 0)
            vacate(list, --list->count);
        free(list->handles);
        free(list->requests);
        free(list->statuses);
    }
    free(all);
}

/* Memory is taken only when a thread waits on more requests than it ever has. Not by realloc,
 * which frees the old array while it can still be reached. */
static bool grow(void *array, int old_count, int count, size_t size)
{
    KEEP_ERRNO;
    void *old, *grown = calloc((size_t)count, size);

    memcpy(&old, array, sizeof old);
    if (grown) {
        if (old)
            memcpy(grown, old, (size_t)old_count * size);
        keep_order();
        memcpy(array, &grown, sizeof grown);
        keep_order();
        free(old);
    }
    return grown != NULL;
}

static struct wait_list *choose_list(struct frame *frame)
{
    struct recorder_thread *thread = frame->thread;

    if (RARELY(!thread->scratch)) {
        thread->scratch_destroy = destroy_lists;
        if (!grow(&thread->scratch, 0, 1, sizeof(struct wait_lists)))
            return NULL;
    }

    struct wait_lists *all = thread->scratch;

    if (RARELY(thread->depth))
        return &all->lists[LISTS + thread->depth - 1];
    for (int i = 0; i < LISTS; i++)
        if (all->lists[i].site == frame->site)
            return &all->lists[i];

    struct wait_list *list = &all->lists[all->next_to_replace++ % LISTS];

    list->site = frame->site;
    return list;
}

static bool set_length(struct wait_list *list, int count)
{
    if (RARELY(count > list->capacity)) {
        int capacity = count + count / 2;

        if (count > LIST_MAX ||
            !grow(&list->handles, list->capacity, capacity, sizeof(MPI_Request)) ||
            !grow(&list->requests, list->capacity, capacity, sizeof(struct request *)))
            return false;
        for (int cell = list->capacity; cell < capacity; cell++)
            list->handles[cell] = MPI_REQUEST_NULL;
        keep_order();
        list->capacity = capacity;
        if (!list->set)
            list->set = wait_new_set();
    }
    while (list->count > count)
        vacate(list, --list->count);
    list->count = count;
    return true;
}

/* Returns 1 if the handle is not on record. */
static inline uint32_t fill(struct wait_list *list, int cell, MPI_Request handle)
{
    vacate(list, cell);
    if (handle == MPI_REQUEST_NULL)
        return 0;
    if (request_is_instant(handle)) {
        list->handles[cell] = handle;
        return 0;
    }

    struct request *request = request_find(HANDLE_KEY(handle));

    if (RARELY(!request))
        return 1;
    request_leave_list(request);
    request->cell = (uint32_t)cell;
    keep_order();
    request->list = list;
    keep_order();
    request->entry->set = list->set;
    list->handles[cell] = handle;
    list->requests[cell] = request;
    return 0;
}

/* Returns how many handles are not on record. */
static uint32_t update(struct wait_list *list, const MPI_Request *handles)
{
    uint32_t unknown = 0;

    for (int first = 0; first < list->count; first += COMPARED_AT_ONCE) {
        int end = list->count - first < COMPARED_AT_ONCE ? list->count : first + COMPARED_AT_ONCE;

        if (!memcmp(&list->handles[first], &handles[first],
                    (size_t)(end - first) * sizeof(MPI_Request)))
            continue;
        for (int cell = first; cell < end; cell++)
            if (list->handles[cell] != handles[cell])
                unknown += fill(list, cell, handles[cell]);
    }
    return unknown;
}

static void lend_statuses(struct wait_list *list, MPI_Status **statuses)
{
    if (list->status_capacity < list->count) {
        if (!grow(&list->statuses, 0, list->capacity, sizeof(MPI_Status)))
            return;
        list->status_capacity = list->capacity;
    }
    *statuses = list->statuses;
}

FLAT void wait_for_list(struct frame *frame, int count, const MPI_Request *handles,
                        MPI_Status **statuses)
{
    frame->awaited.count = 0;
    frame->awaited.unknown = 0;
    frame->call->wait.set = 0;
    if (count <= 0 || !handles)
        return;

    struct wait_list *list = choose_list(frame);

    if (RARELY(!list || !set_length(list, count))) {
        frame->awaited.unknown = (uint32_t)count;
        recorder_gap(STATE_GAP_REQUESTS);
        return;
    }
    frame->awaited.count = count;
    frame->awaited.unknown = update(list, handles);
    frame->awaited.handles = list->handles;
    frame->awaited.requests = list->requests;
    frame->call->wait.set = list->set;
    if (RARELY(requests_needing_status) && statuses && *statuses == MPI_STATUSES_IGNORE)
        lend_statuses(list, statuses);
}

FLAT void wait_complete_all(struct frame *frame, const MPI_Status *statuses)
{
    bool found = frame->awaited.unknown > 0;

    for (int i = 0; i < frame->awaited.count; i++)
        found |= wait_complete(frame, i, status_at(statuses, i));
    frame->found = found;
}

/* After an error, only the handles say reliably which requests are gone. */
static void end_after_error(struct frame *frame, int index, int error)
{
    struct request *request = frame->awaited.requests[index];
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

void wait_end_some(struct frame *frame, const int *done, const int *indices,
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
