/* Pending requests. While editing. */
#ifndef MPIWHY_RECORD_TABLES_REQUESTS_H
#define MPIWHY_RECORD_TABLES_REQUESTS_H

#include "record/tables/handles.h"
#include "record/tables/recorder.h"

struct request {
    struct handle_link link;
    struct state_request_entry *entry;

    /* The wrappers' own. */
    uint8_t flags;
    uint32_t cell;
    struct wait_list *list;
    struct state_peer *tallies;
    void *subject;
    struct request *started_before; /* by the same MPI_Startall */
    int started_at;                 /* its index there */
};

struct request_pool {
    struct handle_link *free;
    uint64_t order;
    struct handle_table by_handle;
};

extern HIDDEN struct request_pool request_pool;

struct request *request_take_rarely(void);

/* The caller fills it, and then binds it. Returns NULL, and sets the overflow mark, past the limit.
 */
static inline struct request *request_create(void)
{
    struct request *request = (struct request *)request_pool.free;

    if (RARELY(!request))
        return request_take_rarely();
    request_pool.free = request->link.next;
    keep_order();
    return request;
}

static inline void request_bind(struct request *request, uint64_t handle)
{
    handle_add(&request_pool.by_handle, &request->link, handle);
}

static inline void request_unbind(struct request *request)
{
    handle_remove(&request_pool.by_handle, &request->link);
}

static inline struct request *request_find(uint64_t handle)
{
    return handle_find(&request_pool.by_handle, handle);
}

static inline void request_activate(struct request *request)
{
    request->entry->order = ++request_pool.order;
    request->entry->status = STATE_REQUEST_ACTIVE;
}

static inline void request_destroy(struct request *request)
{
    request_unbind(request);
    request->entry->status = STATE_REQUEST_FREE;
    request->link.next = request_pool.free;
    keep_order();
    request_pool.free = &request->link;
}

#endif
