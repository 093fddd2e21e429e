/* A request's life: posted, started, cancelled, completed, freed. While editing. What starts
 * or completes a request widens the edit if it needs to. */
#ifndef MPIWHY_WRAP_REQUESTS_H
#define MPIWHY_WRAP_REQUESTS_H

#include "record/tables/lists.h"
#include "record/tables/requests.h"
#include "wrap/messages.h"

/* An `after` hook that sets frame->completion hears of its request's end exactly once. `frame` is
 * the call that ends it. `status` is NULL when it cannot be had: the request was freed, or failed,
 * or is not on record. */
struct completion {
    void (*done)(struct completion *completion, struct frame *frame, const MPI_Status *status,
                 int error);
};

enum request_flag {
    REQUEST_RECEIVES = 1 << 0,
    REQUEST_SENDS = 1 << 1,
    REQUEST_PERSISTENT = 1 << 2,
    REQUEST_WILDCARD = 1 << 3,   /* `subject` is its team */
    REQUEST_COLLECTIVE = 1 << 4, /* persistent; `subject` is the team of its starts */
    REQUEST_FOLLOWED = 1 << 5,   /* `subject` is a struct completion */
    REQUEST_CANCELLED = 1 << 6,
    REQUEST_SETTLED = 1 << 7, /* inactive, or MPI_Request_get_status has seen it complete */
    REQUEST_NEEDS_STATUS = REQUEST_WILDCARD | REQUEST_FOLLOWED | REQUEST_CANCELLED,
};

/* How many requests have a flag of REQUEST_NEEDS_STATUS. With threads it only tells whether there
 * has been one, so that they need not write it. */
extern HIDDEN uint32_t requests_needing_status;

static inline bool requests_may_need_status(void)
{
    return RARELY(__atomic_load_n(&requests_needing_status, __ATOMIC_RELAXED));
}

static inline void request_set_flags(struct request *request, unsigned flags)
{
    int more = !!(flags & REQUEST_NEEDS_STATUS) - !!(request->flags & REQUEST_NEEDS_STATUS);

    if (!recorder_is_shared())
        requests_needing_status += (uint32_t)more;
    else if (more > 0 && !requests_may_need_status())
        __atomic_store_n(&requests_needing_status, 1, __ATOMIC_RELAXED);
    keep_order();
    request->flags = (uint8_t)flags;
    keep_order();
}

/* Likewise, but found by seeing it given out twice: UCX, Open MPI 5 and MPICH 3 each have one for
 * sends, and none says which. 0 until then. */
extern HIDDEN MPI_Request request_shared_by_sends;

/* True if the handle stands for any number of requests that were complete at once. */
static inline bool request_is_instant(MPI_Request handle)
{
    return request_is_built_in(handle) || handle == request_shared_by_sends;
}

static inline void request_fill(struct request *request, const struct state_call *call,
                                uint8_t flags, struct state_peer *tallies, uint16_t owner)
{
    request->flags = flags;
    request->owner = owner;
    request->tallies = tallies;
    request->entry->call = *call;
    request->entry->set = 0;
    request_activate(request);
}

static inline void request_post_instant(struct recorder_thread *thread, uint64_t site)
{
    thread->slot->instant_requests++;
    thread->slot->instant_site = site;
}

/* Makes a receive that has just been filled one with a wildcard. The team's members are held. */
static inline void request_make_wildcard(struct request *request, struct team *team)
{
    team_hold(request->subject = team);
    request_set_flags(request, REQUEST_RECEIVES | REQUEST_WILDCARD);
}

/* After any call that makes a request. */
void request_post(struct frame *frame, const MPI_Request *handle);

/* NULL if it is not on record. A search with no lock can miss, so this one is made under it. */
struct request *request_find_surely(struct recorder_thread *thread, MPI_Request handle,
                                    uint64_t bindings);

static inline bool request_has_no_record(MPI_Request handle)
{
    return handle == MPI_REQUEST_NULL || request_is_instant(handle);
}

/* For a lockless call. */
static inline struct request *request_of(struct recorder_thread *thread, MPI_Request handle,
                                         uint64_t bindings)
{
    struct request *request = request_find_as_of(HANDLE_KEY(handle), bindings);

    return RARELY(!request) ? request_find_surely(thread, handle, bindings) : request;
}

/* Counts what a complete request has done, and keeps it. False if it was not active. */
bool request_settle(struct frame *frame, struct request *request, const MPI_Status *status);
/* Forgets a request whose outcome is not known. */
void request_abandon(struct frame *frame, struct request *request, int error);
bool request_complete_rarely(struct frame *frame, struct request *request,
                             const MPI_Status *status);

/* Completes a request that needs neither a status nor a lock. False, with nothing done, for any
 * other. */
static inline bool request_complete_plain(const struct recorder_thread *thread,
                                          struct request *request)
{
    struct state_request_entry *entry = request->entry;
    unsigned flags = request->flags, kind = flags & ~(unsigned)REQUEST_PERSISTENT;

    if (kind == REQUEST_RECEIVES && !RARELY(request->owner != thread->number))
        tally_add(&request->tallies->received, entry->call.team, entry->call.tag);
    else if (RARELY(kind & ~(unsigned)REQUEST_SENDS))
        return false;
    if (RARELY(flags & REQUEST_PERSISTENT)) {
        entry->status = STATE_REQUEST_IDLE;
        request->flags = (uint8_t)(flags | REQUEST_SETTLED);
    } else {
        request_destroy(request);
    }
    return true;
}

/* A Wait or Test has returned it. `status` may be NULL unless one is needed. False if it was not
 * active. */
static inline bool request_complete(struct frame *frame, struct request *request,
                                    const MPI_Status *status)
{
    if (request->flags != (REQUEST_RECEIVES | REQUEST_WILDCARD) || !status)
        return request_complete_plain(frame->thread, request) ||
               request_complete_rarely(frame, request, status);
    receive_count_matched(frame->thread, request->subject, status);
    request_set_flags(request, 0);
    team_drop(request->subject);
    request_destroy(request);
    return true;
}

void request_start(struct frame *frame, struct request *request);

/* Hooks. */
void request_cancel(struct frame *frame, const MPI_Request *handle);
void request_free(struct frame *frame, const MPI_Request *handle);

#endif
