#include "record/requests.h"

struct request_pool request_pool;

/* Untouched, these cost no memory. */
static struct request requests[REQUESTS_MAX];
static struct state_request_entry spilled_entries[REQUESTS_MAX - STATE_REQUESTS];
static uint32_t used;
static struct handle_link *free_spilled;

struct request *request_take_rarely(void)
{
    struct request *request = (struct request *)free_spilled;

    if (request) {
        free_spilled = request->link.next;
    } else if (used == REQUESTS_MAX) {
        recorder_gap(STATE_GAP_REQUESTS);
        return NULL;
    } else if (used < STATE_REQUESTS) {
        request = &requests[used];
        request->entry = &recorder.state->requests[used];
        recorder.state->summary.requests = ++used;
    } else {
        request = &requests[used];
        request->entry = &spilled_entries[used++ - STATE_REQUESTS];
        request->spilled = true;
    }
    recorder.state->summary.requests_spilled += request->spilled;
    return request;
}

void request_give_back_spilled(struct request *request)
{
    request->link.next = free_spilled;
    keep_order();
    free_spilled = &request->link;
    recorder.state->summary.requests_spilled--;
}
