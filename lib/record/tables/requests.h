/* Pending requests. While editing. */
#ifndef MPIWHY_RECORD_TABLES_REQUESTS_H
#define MPIWHY_RECORD_TABLES_REQUESTS_H

#include "record/tables/recorder.h"

extern HIDDEN struct handle_table requests_by_handle;

struct request *request_take_rarely(void);

/* The caller fills it, and then binds it. Returns NULL, and sets the overflow mark, past the limit.
 */
static inline struct request *request_create(void)
{
    struct request *request = (struct request *)recorder.free_requests;

    if (RARELY(!request))
        return request_take_rarely();
    recorder.free_requests = request->link.next;
    keep_order();
    return request;
}

static inline void request_bind(struct request *request, uint64_t handle)
{
    handle_add(&requests_by_handle, &request->link, handle);
}

static inline void request_unbind(struct request *request)
{
    handle_remove(&requests_by_handle, &request->link);
}

static inline struct request *request_find(uint64_t handle)
{
    return handle_find(&requests_by_handle, handle);
}

static inline void request_activate(struct request *request)
{
    request->entry->order = ++recorder.request_order;
    request->entry->status = STATE_REQUEST_ACTIVE;
}

static inline void request_destroy(struct request *request)
{
    request_unbind(request);
    request->entry->status = STATE_REQUEST_FREE;
    request->link.next = recorder.free_requests;
    keep_order();
    recorder.free_requests = &request->link;
}

#endif
