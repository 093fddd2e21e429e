#include "watchdog/peer_time.h"

#include "format/calls.h"
#include "format/lists.h"
#include "format/status.h"

/* The program's threads write on meanwhile. A torn value only misplaces one sample. */
#define LOAD(value) __atomic_load_n(&(value), __ATOMIC_RELAXED)

enum { REQUESTS_SEARCHED = 4096, DRAWS = 8 };

/* Of the request with that set, or else that handle. */
static int32_t peer_of_request(const struct state *state, uint32_t set, uint64_t handle)
{
    for (uint32_t i = 0; i < state_count(state, SECTION_requests) && i < REQUESTS_SEARCHED; i++) {
        const struct state_request_entry *request = &state->requests[i];
        if (LOAD(request->status) == STATE_REQUEST_ACTIVE &&
            (set ? LOAD(request->set) == set : LOAD(request->handle) == handle) &&
            !call_has(LOAD(request->call.call), CALL_COLLECTIVE))
            return LOAD(request->call.peer);
    }
    return PEER_NONE;
}

/* Some of a list's handles are null, or were complete at once. */
static int32_t peer_of_wait(const struct state *state, uint32_t set, uint32_t random)
{
    if (!set)
        return PEER_NONE;
    struct state_list list = state_find_list(state, set);
    int32_t peer = list.count ? PEER_NONE : peer_of_request(state, set, 0);

    for (int draw = 0; list.count && draw < DRAWS && peer == PEER_NONE; draw++) {
        random = random * 1664525 + 1013904223;
        peer =
            peer_of_request(state, 0, state_list_handle(state, list, (random >> 12) % list.count));
    }
    return peer;
}

static int32_t peer_of_call(const struct state *state, const struct state_call *call,
                            uint32_t random)
{
    switch (call_kind(LOAD(call->call))) {
    case CALL_KIND_SENDRECV:
        return random >> 31 ? LOAD(call->receive.peer) : LOAD(call->peer);
    case CALL_KIND_WAIT:
        return peer_of_wait(state, LOAD(call->wait.set), random);
    case CALL_KIND_SEND:
    case CALL_KIND_RECEIVE:
    case CALL_KIND_PROBE:
    case CALL_KIND_CLAIMED:
        return LOAD(call->peer);
    default:
        return PEER_NONE;
    }
}

void peer_time_sample(struct state *state, uint32_t thread, uint32_t random)
{
    const struct state_call *call =
        state_ring_entry(state, thread, LOAD(state->threads[thread].current));
    int32_t peer = peer_of_call(state, call, random);

    for (uint32_t i = 0; peer >= 0 && i < state_count(state, SECTION_peers); i++) {
        if (LOAD(state->peers[i].peer) == peer) {
            __atomic_fetch_add(&state->peers[i].samples, 1, __ATOMIC_RELAXED);
            return;
        }
    }
}
