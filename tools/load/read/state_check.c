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

static void zero_above(struct state_check *check, uint32_t *value, uint32_t highest,
                       const char *record)
{
    if (!require(check, *value <= highest, record))
        *value = 0;
}

static void check_summary(struct state_check *check, struct state_summary *summary)
{
    zero_above(check, &summary->stage, STATE_FINALIZED, "summary");
    zero_above(check, &summary->thread_level, STATE_MULTIPLE, "summary");
    bool possible = summary->mpi_rank >= 0 && summary->mpi_rank < JOB_RANKS_MAX &&
                    summary->mpi_size >= 0 && summary->mpi_size <= JOB_RANKS_MAX;
    if (!require(check, possible, "summary"))
        summary->mpi_rank = summary->mpi_size = 0;
}

static void check_watch(struct state_watch *watch)
{
    text_make_safe(watch->phase, sizeof watch->phase);
    /* The watchdog may have been caught between two stores. */
    if (watch->progress_tick > watch->tick)
        watch->progress_tick = watch->tick;
    if (watch->samples_in_mpi > watch->samples)
        watch->samples_in_mpi = watch->samples;
}

static void check_end(struct state_check *check, struct state_end *end)
{
    zero_above(check, &end->how, STATE_END_EXIT, "ending");
    zero_above(check, &end->request.sender, STATE_SENDER_OTHER, "ending");
    if (!require(check, end->fault.signal >= 0 && end->fault.signal < NSIG, "ending"))
        end->fault.signal = 0;
    if (!require(check, end->request.signal >= 0 && end->request.signal < NSIG, "ending"))
        end->request.signal = 0;
}

void check_head(struct state_check *check, struct state *state)
{
    check_summary(check, &state->summary);
    check_watch(&state->watch);
    check_end(check, &state->end);
    for (uint32_t slot = 0; slot < STATE_COUNT(state, threads); slot++) {
        struct state_thread *thread = &state->threads[slot];
        bool possible = thread->phase <= STATE_EDITING &&
                        thread->current < state_ring_length(slot) &&
                        state_ring_start(slot + 1) <= STATE_COUNT(state, rings);
        if (!require(check, possible, "thread"))
            *thread = (struct state_thread){ 0 };
    }
}

static bool is_peer(const struct state_check *check, int32_t *peer)
{
    if (*peer >= 0 && check->world_size == 0)
        *peer = PEER_UNKNOWN;
    return peer_foreign(JOB_RANKS_MAX) < *peer && *peer < check->world_size;
}

static bool is_call_or_none(uint16_t call)
{
    return call == 0 || call_kind(call) != CALL_KIND_NONE;
}

bool check_call(struct state_check *check, struct state_call *call)
{
    enum call_kind kind = call_kind(call->call);
    bool possible = kind != CALL_KIND_NONE && is_peer(check, &call->peer) &&
                    (kind != CALL_KIND_SENDRECV || is_peer(check, &call->receive.peer));
    if (!possible) {
        require(check, call->call == 0, "call");
        *call = (struct state_call){ .peer = PEER_NONE };
    }
    return possible;
}

bool check_request(struct state_check *check, struct state_request_entry *request)
{
    return request->status != STATE_REQUEST_FREE &&
           require(check,
                   request->status <= STATE_REQUEST_CANCELLING && check_call(check, &request->call),
                   "request");
}

bool check_peer(struct state_check *check, struct state_peer *peer)
{
    static const struct state_peer unused;
    return memcmp(peer, &unused, sizeof unused) != 0 &&
           require(check, peer->peer >= 0 && peer->peer < check->world_size, "tally");
}

bool check_team(struct state_check *check, struct state_team *team)
{
    if (team->kind == STATE_TEAM_UNUSED)
        return false;
    text_make_safe(team->name, sizeof team->name);
    int largest = team->flags & STATE_TEAM_FOREIGN ? JOB_RANKS_MAX : check->world_size;
    bool possible = team->id && team->kind <= STATE_TEAM_WINDOW && team->rank >= 0 &&
                    team->rank < team->size && team->size <= largest && team->remote_size >= 0 &&
                    team->remote_size <= largest && is_call_or_none(team->made_by) &&
                    is_call_or_none(team->last_call);
    return require(check, possible, "communicator");
}

bool check_epoch(struct state_check *check, struct state_epoch *epoch)
{
    return epoch->window &&
           require(check, epoch->lock <= STATE_LOCK_EXCLUSIVE && is_peer(check, &epoch->peer),
                   "epoch");
}

bool check_site(struct state_check *check, struct state_site *site)
{
    return require(check, is_call_or_none(site->call) && is_peer(check, &site->peer), "call site");
}

bool check_stack(struct state_check *check, struct state_stack *stack)
{
    if (stack->steady > stack->depth)
        stack->steady = (uint16_t)stack->depth;
    return require(check, stack->depth <= STATE_STACK_FRAMES && stack->activity < STATE_ACTIVITIES,
                   "stack");
}

bool check_extent(const struct state_io_extent *extent)
{
    return state_io_extent_is_valid(extent) && is_call_or_none(extent->call);
}
