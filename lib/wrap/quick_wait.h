/* The short way through waits, and through polls that keep finding nothing. */
#ifndef MPIWHY_WRAP_QUICK_WAIT_H
#define MPIWHY_WRAP_QUICK_WAIT_H

#include "wrap/quick.h"

/* Up to this many handles are copied faster than memcpy is called. */
enum { QUICK_FEW_HANDLES = 8 };

/* Neither an address nor an int. */
#define QUICK_NO_HANDLE (UINT64_C(1) << 62)

/* These close the call the long way. In a list, the requests before `first` have been completed. */
int quick_wait_ended(struct recorder_thread *thread, int result, const MPI_Request *given,
                     MPI_Request handle, struct request *request, MPI_Status *status);
int quick_list_ended(struct recorder_thread *thread, int result, const MPI_Request *given,
                     uint64_t bindings, int first, MPI_Status *statuses);
int quick_probe_ended(struct recorder_thread *thread, int result);

/* False unless the request can do with the status, or is lent one. That must come last. */
static inline bool quick_has_status(struct quick *quick, const struct request *request,
                                    MPI_Status **status)
{
    if (*status != MPI_STATUS_IGNORE || !RARELY(request->flags & REQUEST_NEEDS_STATUS))
        return true;
    if (quick->is_first_try || (request->flags & REQUEST_FOLLOWED))
        return false;
    *status = quick->spare_status;
    return true;
}

static inline bool quick_wait(struct quick *quick, const MPI_Request *handle, MPI_Status **status)
{
    if (RARELY(!handle || !quick_find(quick, 0, false, 0, 0)))
        return false;
    quick->handle = *handle;
    quick->request = NULL;
    if (!request_has_no_record(quick->handle) &&
        RARELY(!(quick->request = request_find(HANDLE_KEY(quick->handle))) ||
               !quick_has_status(quick, quick->request, status)))
        return false;

    struct state_call *call = quick_begin(quick, 1, 0);

    if (quick->request)
        call->wait.set = quick->request->entry->set = recorder_new_set(quick->thread);
    return quick_inside(quick);
}

static inline int quick_waited(struct quick *quick, const MPI_Request *given, MPI_Status *status)
{
    if (quick_returned(quick)) {
        recorder_edit_own(quick->thread);
        if (!quick->request)
            quick->thread->slot->instant_requests -= quick->handle != MPI_REQUEST_NULL;
        if (!quick->request || request_complete_plain(quick->thread, quick->request))
            return quick_close(quick->thread);
    }
    return quick_wait_ended(quick->thread, quick->result, given, quick->handle, quick->request,
                            status);
}

static inline bool quick_wait_all(struct quick *quick, int count, const MPI_Request *handles,
                                  const MPI_Status *statuses)
{
    if (RARELY(count < 2 || !handles) || (quick->is_first_try && count > QUICK_FEW_HANDLES) ||
        (requests_may_need_status() && statuses == MPI_STATUSES_IGNORE) ||
        RARELY(!quick_find(quick, 0, false, 0, 0)))
        return false;

    struct wait_list *list = quick->thread->lists;

    if (RARELY(count > list->capacity || !list->entry))
        return false;
    quick_begin(quick, count, 0)->wait.set = list->set;
    quick->bindings = requests_bindings();
    list_set_count(list, count);
    if (quick->is_first_try) {
        volatile MPI_Request *copy = list->handles; /* or the compiler calls memcpy after all */

        for (int i = 0; i < count; i++)
            copy[i] = handles[i];
    } else {
        memcpy(list->handles, handles, (size_t)count * sizeof(MPI_Request));
    }
    return quick_inside(quick);
}

static inline int quick_waited_all(struct quick *quick, const MPI_Request *given,
                                   MPI_Status *statuses)
{
    if (!quick_returned(quick))
        return quick_list_ended(quick->thread, quick->result, given, quick->bindings, 0, statuses);

    struct recorder_thread *thread = quick->thread;
    const MPI_Request *first = thread->lists->handles, *end = first + thread->lists->count;

    recorder_edit_own(thread);
    for (const MPI_Request *handle = first; handle < end; handle++) {
        if (request_is_instant(*handle)) {
            thread->slot->instant_requests--;
        } else if (*handle != MPI_REQUEST_NULL) {
            struct request *request = request_find_as_of(HANDLE_KEY(*handle), quick->bindings);

            if (RARELY(!request || !request_complete_plain(thread, request)))
                return quick_list_ended(thread, MPI_SUCCESS, given, quick->bindings,
                                        (int)(handle - first), statuses);
        }
    }
    return quick_close(thread);
}

/* A poll that found nothing has an entry in the ring, which its repeats only count in. The long way
 * remembers that entry, and it holds for as long as this stays the same and the ring gets no other.
 */
static inline uint64_t poll_moment(const struct recorder_thread *thread)
{
    return thread->slot->progress + call_cache_generation();
}

static inline uint64_t probe_envelope(int source, int tag)
{
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

/* Returns where the caller is to note what else a repeat must have, or NULL. */
struct repeatable_poll *poll_remember(struct frame *frame, uint64_t handle);

static inline void probe_repeatable(struct frame *frame, int source, int tag, MPI_Comm comm)
{
    struct repeatable_poll *poll = frame->found ? NULL : poll_remember(frame, HANDLE_KEY(comm));

    if (poll)
        poll->envelope = probe_envelope(source, tag);
}

/* An inactive request counts as found nothing too, though its flag is set. */
static inline bool request_can_be_polled(const struct request *request)
{
    return request && !(request->flags & (REQUEST_FOLLOWED | REQUEST_SETTLED));
}

static inline void test_repeatable(struct frame *frame)
{
    if (!frame->found && frame->awaited.count == 1 &&
        request_can_be_polled(frame->awaited.one_request))
        poll_remember(frame, QUICK_NO_HANDLE);
}

static inline bool quick_is_repeat(const struct quick *quick, const struct repeatable_poll *poll)
{
    return !RARELY(poll->site != quick->site) &&
           !RARELY(poll->moment != poll_moment(quick->thread)) &&
           (quick->is_first_try ||
            (poll->id == quick->id && poll->entries == quick->thread->slot->entries));
}

static inline bool quick_poll(struct quick *quick, struct repeatable_poll *poll)
{
    struct recorder_thread *thread = quick->thread;

    quick_open(quick);
    if (!quick->is_first_try) {
        thread->last_poll = poll;
        thread->current = poll->call;
        thread->slot->current = (uint32_t)(poll->call - thread->ring);
        thread->slot->site = poll->site_entry;
    }
    return quick_inside(quick);
}

#define QUICK_FOR_EACH_POLL(poll, quick)                                                           \
    for (struct repeatable_poll * (poll) = (quick)->thread->polls;                                 \
         (poll) < (quick)->thread->polls + REPEATABLE_POLLS; (poll)++)

static inline bool quick_repeats_probe(const struct quick *quick,
                                       const struct repeatable_poll *poll, int source, int tag,
                                       MPI_Comm comm)
{
    return quick_is_repeat(quick, poll) && !RARELY(poll->handle != HANDLE_KEY(comm)) &&
           !RARELY(poll->envelope != probe_envelope(source, tag));
}

static inline bool quick_probe(struct quick *quick, int source, int tag, MPI_Comm comm)
{
    if (RARELY(!quick_find_caller(quick)))
        return false;
    if (quick->is_first_try) {
        struct repeatable_poll *last = quick->thread->last_poll;

        return quick_repeats_probe(quick, last, source, tag, comm) && quick_poll(quick, last);
    }
    QUICK_FOR_EACH_POLL (poll, quick)
        if (quick_repeats_probe(quick, poll, source, tag, comm))
            return quick_poll(quick, poll);
    return false;
}

/* A loop may test many requests from one site. The first try takes only the latest again, and not
 * with threads, since another may end it and make a new one with its handle. */
static inline bool quick_test(struct quick *quick, int count, const MPI_Request *handle,
                              MPI_Status **status)
{
    if (count != 1 || RARELY(!handle || !quick_find_caller(quick)))
        return false;
    if (quick->is_first_try) {
        struct repeatable_poll *last = quick->thread->last_poll;

        return quick_is_repeat(quick, last) && !RARELY(last->handle != HANDLE_KEY(*handle)) &&
               quick_has_status(quick, last->request, status) && quick_poll(quick, last);
    }
    QUICK_FOR_EACH_POLL (poll, quick) {
        if (!quick_is_repeat(quick, poll))
            continue;

        struct request *request = request_find(HANDLE_KEY(*handle));

        if (!request_can_be_polled(request) || !quick_has_status(quick, request, status))
            return false;
        request->entry->set = poll->call->wait.set;
        poll->request = request;
        keep_order();
        poll->handle = recorder_is_shared() ? QUICK_NO_HANDLE : HANDLE_KEY(*handle);
        return quick_poll(quick, poll);
    }
    return false;
}

/* True if it has found nothing again, and is closed. */
static inline bool quick_polled(struct quick *quick, const int *flag)
{
    bool succeeded = quick_returned(quick);
    struct recorder_thread *thread = quick->thread;
    struct state_call *call = thread->current;

    call->tick = recorder_tick();
    thread->last_poll->profile->calls++;
    if (!succeeded || RARELY(*flag))
        return false;
    call->wait.repeats++;
    recorder_set_phase(thread, STATE_OUTSIDE);
    keep_order();
    thread->frame = NULL;
    return true;
}

static inline int quick_probed(struct quick *quick, const int *flag)
{
    return quick_polled(quick, flag) ? MPI_SUCCESS
                                     : quick_probe_ended(quick->thread, quick->result);
}

static inline int quick_tested(struct quick *quick, const MPI_Request *given, const int *flag,
                               MPI_Status *status)
{
    if (quick_polled(quick, flag))
        return MPI_SUCCESS;

    struct request *request = quick->thread->last_poll->request;

    return quick_wait_ended(quick->thread, quick->result, given,
                            (MPI_Request)(uintptr_t)request->link.handle, request, status);
}

#endif
