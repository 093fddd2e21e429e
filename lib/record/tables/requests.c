#include "record/tables/requests.h"

#include "record/tables/growth.h"

struct handle_table requests_by_handle;

struct request *request_take_rarely(void)
{
    uint32_t place = recorder.indexes->request_count;

    if (!table_grow(recorder.state, SECTION_requests, place + 1)) {
        recorder_gap(STATE_GAP_REQUESTS);
        return NULL;
    }
    recorder.indexes->requests[place].entry = &recorder.state->requests[place];
    return &recorder.indexes->requests[recorder.indexes->request_count++];
}
