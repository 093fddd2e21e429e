/* A request's life: posted, started, cancelled, completed, freed. While editing. */
#ifndef MPIWHY_WRAP_REQUESTS_H
#define MPIWHY_WRAP_REQUESTS_H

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

/* The requests of one array that a thread waits on, remembered from call to call so that a long
 * array costs a comparison and not a look-up for each. See wrap/waits.h. */
struct wait_list {
    uint64_t site;
    uint32_t set;
    int count, capacity;
    MPI_Request *handles; /* MPI_REQUEST_NULL also for one that is not on record */
    struct request **requests;
    MPI_Status *statuses; /* in place of MPI_STATUSES_IGNORE */
    int status_capacity;
};

/* How many requests have a flag of REQUEST_NEEDS_STATUS. */
extern HIDDEN uint32_t requests_needing_status;

/* Likewise, but found by seeing it given out twice: UCX, Open MPI 5 and MPICH 3 each have one for
 * sends, and none says which. 0 until then. */
extern HIDDEN MPI_Request request_shared_by_sends;

/* True if the handle stands for any number of requests that were complete at once. */
static inline bool request_is_instant(MPI_Request handle)
{
    return request_is_built_in(handle) || handle == request_shared_by_sends;
}

static inline void request_leave_list(struct request *request)
{
    if (request->list) {
        request->list->handles[request->cell] = MPI_REQUEST_NULL;
        request->list->requests[request->cell] = NULL;
        keep_order();
        request->list = NULL;
    }
}

void request_post_rarely(struct frame *frame, const MPI_Request *handle);

static inline struct request *request_record(const struct state_call *call, MPI_Request handle,
                                             uint8_t flags, struct state_peer *tallies)
{
    struct request *request = request_create();

    if (RARELY(!request))
        return NULL;
    request->flags = flags;
    request->tallies = tallies;
    request->entry->call = *call;
    request->entry->set = 0;
    request_activate(request);
    request_bind(request, HANDLE_KEY(handle));
    return request;
}

static inline void request_post_instant(const struct state_call *call)
{
    recorder.state->summary.instant_requests++;
    recorder.state->summary.instant_site = call->site;
}

/* For a send, or a receive with no wildcard. False if it takes request_post_rarely. */
static inline bool request_post_plain(const struct state_call *call, MPI_Request handle,
                                      enum call_kind kind, struct state_peer *tallies)
{
    if (kind == CALL_KIND_SEND && request_is_instant(handle))
        request_post_instant(call);
    else if (RARELY(request_is_instant(handle) || request_find(HANDLE_KEY(handle))))
        return false;
    else
        request_record(call, handle, kind == CALL_KIND_SEND ? REQUEST_SENDS : REQUEST_RECEIVES,
                       tallies);
    return true;
}

/* After any call that makes a request. */
static inline void request_post(struct frame *frame, const MPI_Request *handle)
{
    bool sends = frame->kind == CALL_KIND_SEND;
    bool plain = frame->result == MPI_SUCCESS && !(frame->traits & CALL_PERSISTENT) &&
                 (sends || (frame->kind == CALL_KIND_RECEIVE &&
                            !is_wildcard(frame->call->peer, frame->call->tag)));

    if (!plain || !request_post_plain(frame->call, *handle, frame->kind,
                                      sends ? frame->sent_to : frame->received_from))
        request_post_rarely(frame, handle);
}

/* Counts what a complete request has done, and keeps it. False if it was not active. */
bool request_settle(struct frame *frame, struct request *request, const MPI_Status *status);
/* Forgets a request whose outcome is not known. */
void request_abandon(struct frame *frame, struct request *request, int error);
bool request_complete_rarely(struct frame *frame, struct request *request,
                             const MPI_Status *status);

/* A Wait or Test has returned it. `status` may be NULL unless one is needed. False if it was not
 * active. */
static inline bool request_complete(struct frame *frame, struct request *request,
                                    const MPI_Status *status)
{
    if (RARELY(request->flags > REQUEST_SENDS))
        return request_complete_rarely(frame, request, status);
    if (request->flags == REQUEST_RECEIVES)
        tally_add(&request->tallies->received, request->entry->call.team, request->entry->call.tag);
    request_leave_list(request);
    request_destroy(request);
    return true;
}

/* Hooks. */
void requests_start(struct frame *frame, int count, const MPI_Request *handles);
void requests_started(struct frame *frame, const MPI_Request *handles);
void request_cancel(struct frame *frame, const MPI_Request *handle);
void request_free(struct frame *frame, const MPI_Request *handle);

#endif
