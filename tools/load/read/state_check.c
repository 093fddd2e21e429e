#include "load/read/state_check.h"

#include "base/text.h"
#include "model/job.h"

#include <signal.h>
#include <string.h>

static bool require(struct state_check *check, bool possible, const char *record)
{
    if (!possible && !check->invalid)
        check->invalid = record;
    return possible;
}

static bool is_peer(const struct state_check *check, int32_t *peer)
{
    if (*peer >= 0 && check->world_size == 0)
        *peer = PEER_UNKNOWN;
    return peer_foreign(JOB_RANKS_MAX) < *peer && *peer < check->world_size;
}

/* state_bounds.h has a bound_NAME() for each struct NAME of the record. It zeroes the fields that
 * are outside their BOUND, and returns false if there were any. */
#define CHECK(value, bound, ...) ok &= CHECK_##bound(value, __VA_ARGS__)
#define ZERO_UNLESS(value, holds) ((holds) ? true : ((value) = 0, false))
#define CHECK_struct(value, name, ...) bound_##name(check, &(value))
#define CHECK_text(value, ...) (text_make_safe(value, sizeof(value)), true)
#define CHECK_up_to(value, most, ...) ZERO_UNLESS(value, (uint64_t)(value) <= (uint64_t)(most))
#define CHECK_signal(value, ...) CHECK_up_to(value, NSIG - 1, 0)
#define CHECK_bytes(value, ...) CHECK_up_to(value, STATE_IO_OFFSET_MAX, 0)
#define CHECK_bytes_or_unknown(value, ...) ((value) == -1 || CHECK_bytes(value, 0))
#define CHECK_call(value, ...) ZERO_UNLESS(value, !(value) || call_kind(value) != CALL_KIND_NONE)
#define CHECK_peer(value, ...) ZERO_UNLESS(value, is_peer(check, &(value)))
#define CHECK_world_rank(value, ...) ZERO_UNLESS(value, (value) >= 0 && (value) < check->world_size)
#include "state_bounds.h"

void check_head(struct state_check *check, struct state *state)
{
    struct state_watch *watch = &state->watch;
    require(check, bound_state_summary(check, &state->summary), "summary");
    require(check, bound_state_watch(check, watch), "watch");
    require(check, bound_state_end(check, &state->end), "ending");
    /* The watchdog may have been caught between two stores. */
    if (watch->progress_tick > watch->tick)
        watch->progress_tick = watch->tick;
    if (watch->samples_in_mpi > watch->samples)
        watch->samples_in_mpi = watch->samples;
    for (uint32_t slot = 0; slot < STATE_COUNT(state, threads); slot++) {
        struct state_thread *thread = &state->threads[slot];
        bool possible = bound_state_thread(check, thread) &&
                        thread->current < state_ring_length(slot) &&
                        state_ring_start(slot + 1) <= STATE_COUNT(state, rings);
        if (!require(check, possible, "thread"))
            *thread = (struct state_thread){ 0 };
    }
}

bool check_call(struct state_check *check, struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    if (!call_has_path(kind, call_has(call->call, CALL_COLLECTIVE) ? CALL_COLLECTIVE : 0))
        call->path = 0;
    bool possible =
        call->call &&
        require(check,
                bound_state_call(check, call) &&
                    (kind != CALL_KIND_SENDRECV || bound_state_call_receive(check, &call->receive)),
                "call");
    if (!possible)
        *call = (struct state_call){ .peer = PEER_NONE };
    return possible;
}

bool check_request(struct state_check *check, struct state_request_entry *request)
{
    return request->status != STATE_REQUEST_FREE &&
           require(check,
                   check_call(check, &request->call) && bound_state_request_entry(check, request),
                   "request");
}

bool check_peer(struct state_check *check, struct state_peer *peer)
{
    static const struct state_peer unused;
    return memcmp(peer, &unused, sizeof unused) != 0 &&
           require(check, bound_state_peer(check, peer), "tally");
}

bool check_team(struct state_check *check, struct state_team *team)
{
    int largest = team->flags & STATE_TEAM_FOREIGN ? JOB_RANKS_MAX : check->world_size;
    return team->kind != STATE_TEAM_UNUSED &&
           require(check,
                   bound_state_team(check, team) && team->id && team->rank < team->size &&
                       team->size <= largest && team->remote_size <= largest,
                   "communicator");
}

bool check_epoch(struct state_check *check, struct state_epoch *epoch)
{
    return epoch->window && require(check, bound_state_epoch(check, epoch), "epoch");
}

bool check_site(struct state_check *check, struct state_site *site)
{
    return require(check, bound_state_site(check, site), "call site");
}

bool check_signature(struct state_check *check, struct state_signature *signature)
{
    return bound_state_signature(check, signature);
}

bool check_stack(struct state_check *check, struct state_stack *stack)
{
    if (stack->steady > stack->depth)
        stack->steady = (uint16_t)stack->depth;
    return require(check, bound_state_stack(check, stack), "stack");
}

bool check_file(struct state_io_file *file)
{
    return file->serial && bound_state_io_file(NULL, file);
}

bool check_extent(struct state_io_extent *extent)
{
    return extent->serial && bound_state_io_extent(NULL, extent) && extent->length &&
           extent->repeat &&
           (extent->repeat == 1 || (extent->stride >= extent->length &&
                                    extent->stride <= STATE_IO_OFFSET_MAX / extent->repeat));
}
