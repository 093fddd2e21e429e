#include "record/tables/requests.h"

#include "record/tables/growth.h"

struct request_pool request_pool;

/* Untouched, these cost no memory. */
static struct request requests[STATE_REQUESTS];
static uint32_t used;

struct request *request_take_rarely(void)
{
    if (!table_grow(recorder.state, SECTION_requests, used + 1)) {
        recorder_gap(STATE_GAP_REQUESTS);
        return NULL;
    }
    requests[used].entry = &recorder.state->requests[used];
    return &requests[used++];
}
