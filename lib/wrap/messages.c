#include "wrap/messages.h"

void send_failed(struct frame *frame)
{
    if (frame->traits & CALL_PERSISTENT)
        return;
    /* Either half may have been the one to fail. */
    if (frame->kind == CALL_KIND_SENDRECV)
        recorder_gap(STATE_GAP_TALLIES);
    else
        tally_take_back(&frame->sent_to->sent, frame->call->group, frame->call->tag);
}

int32_t receive_count_matched(struct group *group, const MPI_Status *status)
{
    const struct known_peer *known = group_peer(group, status->MPI_SOURCE, true);

    tally_add(&known->tallies->received, group->id, status->MPI_TAG);
    return known->peer;
}

static void count_wildcard(struct frame *frame, const MPI_Status *status)
{
    struct state_call *call = frame->call;
    int32_t peer = receive_count_matched(frame->group, status);

    if (frame->kind == CALL_KIND_RECEIVE) {
        call->peer = peer;
        call->tag = status->MPI_TAG;
        call->flags |= STATE_CALL_WILDCARD;
    }
}

void receive_end_rarely(struct frame *frame, const MPI_Status *status)
{
    bool wildcard = awaits_wildcard(frame->call, frame->kind);
    bool received = frame->found || !(frame->traits & CALL_POLL);

    /* A truncated message is gone, and one for a call with a bad argument is not. */
    if (frame->result != MPI_SUCCESS)
        recorder_gap(STATE_GAP_TALLIES);
    else if (received && wildcard)
        count_wildcard(frame, status);
    else if (received)
        tally_add(&frame->received_from->received, frame->call->group, frame->call->tag);
    if (wildcard)
        group_drop(frame->group);
}
