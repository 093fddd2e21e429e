/* Pending requests. While editing.
 *
 * MPI uses the same few handles again and again, so a record keeps its handle after its request has
 * ended, and the next request with that handle takes it over. That changes nothing but the record,
 * and needs no lock. Only a new binding of a record to a handle does. */
#ifndef MPIWHY_RECORD_TABLES_REQUESTS_H
#define MPIWHY_RECORD_TABLES_REQUESTS_H

#include "record/tables/recorder.h"

extern HIDDEN struct handle_table requests_by_handle;

/* The caller fills it, and then binds it. Returns NULL, and sets the overflow mark, past the limit.
 */
struct request *request_create(void);
void request_bind(struct request *request, uint64_t handle);
void request_unbind(struct request *request);

/* A record with that handle, for the caller to fill; or NULL, as above. */
struct request *request_take(uint64_t handle);

static inline bool request_is_in_use(const struct request *request)
{
    return __atomic_load_n(&request->in_use, __ATOMIC_ACQUIRE);
}

/* False if it is in use already. */
static inline bool request_claim(struct request *request)
{
    if (recorder_is_shared())
        return !__atomic_exchange_n(&request->in_use, true, __ATOMIC_ACQUIRE);
    if (RARELY(request->in_use))
        return false;
    request->in_use = true;
    return true;
}

static inline void request_release(struct request *request)
{
    __atomic_store_n(&request->in_use, false, __ATOMIC_RELEASE);
}

/* As request_take, with no lock. NULL if that takes a new binding. */
static inline struct request *request_take_again(uint64_t handle)
{
    struct request *request = handle_find(&requests_by_handle, handle);

    if (RARELY(!request || !request_claim(request)))
        return NULL;
    if (RARELY(__atomic_load_n(&request->link.handle, __ATOMIC_RELAXED) != handle)) {
        request_release(request);
        return NULL;
    }
    return request;
}

static inline uint64_t requests_bindings(void)
{
    return __atomic_load_n(&recorder.bindings, __ATOMIC_RELAXED);
}

/* The request that had the handle when requests_bindings() gave `bindings`. Once a Wait has ended
 * it, MPI may give the handle to another thread before the first has come to its record. With no
 * lock it may be missed. */
static inline struct request *request_find_as_of(uint64_t handle, uint64_t bindings)
{
    struct request *request = handle_find(&requests_by_handle, handle);

    while (request && RARELY(!request_is_in_use(request) ||
                             __atomic_load_n(&request->binding, __ATOMIC_RELAXED) > bindings))
        request = (struct request *)handle_find_from(&request->link.next, handle);
    return request;
}

static inline struct request *request_find(uint64_t handle)
{
    return request_find_as_of(handle, UINT64_MAX);
}

uint64_t request_order_among_threads(uint64_t team);

static inline void request_activate(struct request *request)
{
    struct state_request_entry *entry = request->entry;

    entry->order = recorder_is_shared() ? request_order_among_threads(entry->call.team)
                                        : ++recorder.request_order;
    entry->status = STATE_REQUEST_ACTIVE;
}

static inline void request_destroy(struct request *request)
{
    request->entry->status = STATE_REQUEST_FREE;
    request_release(request);
}

#endif
