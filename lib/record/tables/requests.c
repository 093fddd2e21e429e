#include "record/tables/requests.h"

#include "record/tables/growth.h"

/* While the table has room, a record stays with its handle for this long after its last use. */
enum { IDLE_TICKS = 2000 / STATE_TICK_MS, RECORDS_TRIED = 8 };

struct handle_table requests_by_handle;

void request_unbind(struct request *request)
{
    handle_remove(&requests_by_handle, &request->link);
    __atomic_store_n(&request->link.handle, 0, __ATOMIC_RELAXED);
}

void request_bind(struct request *request, uint64_t handle)
{
    uint64_t binding = recorder.bindings + 1;

    request->entry->handle = handle;
    __atomic_store_n(&recorder.bindings, binding, __ATOMIC_RELAXED);
    __atomic_store_n(&request->binding, binding, __ATOMIC_RELAXED);
    handle_add(&requests_by_handle, &request->link, handle);
}

static bool take_from_its_handle(struct request *request)
{
    if (request_is_in_use(request) || !request_claim(request))
        return false;
    request_unbind(request);
    return true;
}

static struct request *recycle(uint32_t tries, uint32_t idle_ticks)
{
    struct indexes *own = recorder.indexes;

    for (uint32_t i = 0; i < tries && i < own->request_count; i++) {
        struct request *request = &own->requests[own->next_to_recycle++ % own->request_count];

        if (!request_is_in_use(request) &&
            (!request->link.handle ||
             recorder_tick() - __atomic_load_n(&request->entry->call.tick, __ATOMIC_RELAXED) >=
                 idle_ticks) &&
            take_from_its_handle(request))
            return request;
    }
    return NULL;
}

static struct request *add_record(void)
{
    uint32_t place = recorder.indexes->request_count;
    struct request *request = &recorder.indexes->requests[place];

    if (place == STATE_REQUESTS || !table_grow(recorder.state, SECTION_requests, place + 1))
        return NULL;
    request->entry = &recorder.state->requests[place];
    request->in_use = true;
    keep_order();
    recorder.indexes->request_count++;
    return request;
}

struct request *request_create(void)
{
    /* Once a request is lost, it is not worth a search of the whole table for each further one. */
    bool has_lost = recorder.state->summary.gaps & STATE_GAP_REQUESTS;
    struct request *request = recycle(RECORDS_TRIED, IDLE_TICKS);

    if (!request && !(request = add_record()) &&
        !(request = recycle(has_lost ? RECORDS_TRIED : STATE_REQUESTS, 0))) {
        /* This marks the table as full, unless it is the disk that is. */
        table_make_room(recorder.state, SECTION_requests, recorder.indexes->request_count + 1);
        recorder_gap(STATE_GAP_REQUESTS);
    }
    return request;
}

struct request *request_take(uint64_t handle)
{
    struct request *request = request_take_again(handle);

    if (request)
        return request;
    /* Threads that keep passing a handle on leave spare records behind its newest. */
    request = handle_find(&requests_by_handle, handle);
    while (request && !take_from_its_handle(request))
        request = (struct request *)handle_find_from(&request->link.next, handle);
    if (request || (request = request_create()))
        request_bind(request, handle);
    return request;
}

/* MPI orders only the requests on one communicator, and those of two threads only if the program
 * does. So threads that use different communicators share no counter, and a race does no harm. */
uint64_t request_order_among_threads(uint64_t team)
{
    uint64_t *latest = &recorder.indexes->orders[team % ORDER_COUNTERS].latest;
    uint64_t order = __atomic_load_n(latest, __ATOMIC_RELAXED);
    struct recorder_thread *thread = recorder_self;

    if (thread && order < thread->request_order)
        order = thread->request_order;
    if (order < recorder.request_order)
        order = recorder.request_order;
    __atomic_store_n(latest, ++order, __ATOMIC_RELAXED);
    if (thread)
        thread->request_order = order;
    return order;
}
