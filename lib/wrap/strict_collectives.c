#include "wrap/strict_collectives.h"

#include <stdlib.h>

/* Every member must start the barrier, so none is left out for want of a place in a table. There
 * are no more of them than the program has collectives under way, but for those that it tests. */
struct barrier {
    struct barrier *next;
    MPI_Request handle;
    const struct request *request;
    uint64_t order;
};

static struct barrier *barriers;

/* What the thread's current call is to do. */
static _Thread_local struct {
    const struct frame *starter;
    MPI_Comm comm;
    MPI_Request started;
    struct barrier *taken;
} due;

static bool is_of_active_request(const struct barrier *barrier)
{
    return barrier->request && barrier->request->entry->order == barrier->order &&
           barrier->request->entry->status == STATE_REQUEST_ACTIVE;
}

static void push(struct barrier **list, struct barrier *barrier)
{
    barrier->next = *list;
    keep_order();
    *list = barrier;
}

/* Moves the barrier of this request to the thread's list, or with NULL those of ended requests. */
static bool take(const struct request *request)
{
    bool found = false;

    for (struct barrier **place = &barriers; *place;) {
        struct barrier *barrier = *place;

        if (request == (is_of_active_request(barrier) ? barrier->request : NULL)) {
            *place = barrier->next;
            push(&due.taken, barrier);
            found = true;
        } else {
            place = &barrier->next;
        }
    }
    return found;
}

void strict_collective_begins(const struct frame *frame, MPI_Comm comm)
{
    if (recorder.strict && (frame->traits & CALL_NONBLOCKING)) {
        due.starter = frame;
        due.comm = comm;
        take(NULL);
    }
}

void strict_collective_awaited(struct request *request)
{
    if (request && call_kind(request->entry->call.call) == CALL_KIND_COLLECTIVE && take(request))
        request->entry->call.flags |= STATE_CALL_STRICT;
}

void strict_collectives_finish(void)
{
    take(NULL);
}

void strict_collectives_meet(const struct frame *frame)
{
    struct barrier *taken = due.taken, *unfinished = NULL;
    bool starts = due.starter == frame;

    /* A callback may make calls of its own. */
    due.starter = NULL;
    due.taken = NULL;
    for (struct barrier *barrier; (barrier = taken);) {
        int is_done = true;

        taken = barrier->next;
        if (starts)
            mpi.Test(&barrier->handle, &is_done, MPI_STATUS_IGNORE);
        else
            mpi.Wait(&barrier->handle, MPI_STATUS_IGNORE);
        if (is_done)
            free(barrier);
        else
            push(&unfinished, barrier);
    }
    due.taken = unfinished;
    if (starts && mpi.Ibarrier(due.comm, &due.started) != MPI_SUCCESS)
        due.started = 0;
}

void strict_collective_posted(const struct request *request)
{
    struct barrier *barrier = due.started ? malloc(sizeof *barrier) : NULL;

    if (barrier) {
        *barrier = (struct barrier){ .handle = due.started,
                                     .request = request,
                                     .order = request ? request->entry->order : 0 };
        push(&barriers, barrier);
    }
    due.started = 0;
    while ((barrier = due.taken)) {
        due.taken = barrier->next;
        push(&barriers, barrier);
    }
}
