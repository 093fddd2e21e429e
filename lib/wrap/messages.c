#include "wrap/messages.h"

#include <stdlib.h>

#include "record/tables/requests.h"

void send_failed(struct frame *frame)
{
    if (frame->traits & CALL_PERSISTENT)
        return;
    /* Either half may have been the one to fail. */
    if (frame->kind == CALL_KIND_SENDRECV)
        recorder_gap(STATE_GAP_TALLIES);
    else
        tally_take_back(&frame->sent_to->sent, frame->call->team, frame->call->tag);
}

void probe_poll_rarely(struct frame *frame, int source, int tag, MPI_Comm comm)
{
    recorder_widen_edit(frame->thread);
    probe_begin(frame, source, tag, comm);
    if (frame->call->team && frame->call->peer != PEER_UNKNOWN)
        call_cache_keep(
            frame->thread, peer_by_handle(comm, source),
            (struct cached_call){ .team_id = frame->call->team, .peer = frame->call->peer });
}

int32_t receive_count_from_new_sender(struct recorder_thread *thread, struct team *team,
                                      const MPI_Status *status)
{
    recorder_widen_edit(thread);

    const struct known_peer *known = team_peer(team, status->MPI_SOURCE, true);
    struct state_peer *tallies = peers_of_thread(thread, known->tallies);

    tally_add(&tallies->received, team->id, status->MPI_TAG);
    if (peers_owner(thread, tallies) == thread->number)
        call_cache_keep(thread, peer_by_team(team, status->MPI_SOURCE),
                        (struct cached_call){ .peer = known->peer, .tallies = tallies });
    return known->peer;
}

void receive_note_matched(struct recorder_thread *thread, struct team *team,
                          const MPI_Status *status)
{
    struct state_call *call = thread->current;

    call->peer = receive_count_matched(thread, team, status);
    call->tag = status->MPI_TAG;
    call->flags |= STATE_CALL_WILDCARD;
}

void receive_end_rarely(struct frame *frame, const MPI_Status *status)
{
    bool wildcard = awaits_wildcard(frame->call, frame->kind);
    bool received = frame->found || !(frame->traits & CALL_POLL);

    /* A truncated message is gone, and one for a call with a bad argument is not. */
    if (frame->result != MPI_SUCCESS)
        recorder_gap(STATE_GAP_TALLIES);
    else if (wildcard && frame->kind == CALL_KIND_RECEIVE)
        receive_note_matched(frame->thread, frame->team, status);
    else if (received && wildcard)
        receive_count_matched(frame->thread, frame->team, status);
    else if (received)
        tally_add(&frame->received_from->received, frame->call->team, frame->call->tag);
    if (wildcard)
        team_drop(frame->team);
}

/* Both MPIs make a message's handle of a request's. */
static uint64_t message_key(MPI_Message message)
{
    return ~HANDLE_KEY(message);
}

void probe_claimed(struct frame *frame, const MPI_Message *message, const MPI_Status *status)
{
    if (frame->result != MPI_SUCCESS || ((frame->traits & CALL_POLL) && !frame->found) ||
        frame->call->peer == PEER_NONE)
        return;
    struct request *claim = request_take(message_key(*message));
    if (!claim)
        return;
    struct state_call *call = &claim->entry->call;

    *call = (struct state_call){ .site = frame->site,
                                 .team = frame->call->team,
                                 .tick = recorder_tick(),
                                 .call = frame->id,
                                 .peer = frame->call->peer,
                                 .tag = frame->call->tag };
    if (is_wildcard(call->peer, call->tag)) {
        call->peer = team_peer(frame->team, status->MPI_SOURCE, true)->peer;
        call->tag = status->MPI_TAG;
    }
    claim->flags = 0;
    claim->entry->set = 0;
    request_activate(claim);
}

void claimed_begin(struct frame *frame, int64_t count, MPI_Datatype type,
                   const MPI_Message *message)
{
    struct request *claim = message ? request_find(message_key(*message)) : NULL;

    if (claim) {
        const struct state_call *call = &claim->entry->call;

        frame_address(frame, call->team, call->peer, call->tag);
        request_destroy(claim);
    }
    frame_amount(frame, count, type);
}

int strict_sendrecv(const void *out, int out_count, MPI_Datatype out_type, int dest, int out_tag,
                    void *in, int in_count, MPI_Datatype in_type, int source, int in_tag,
                    MPI_Comm comm, MPI_Status *status)
{
    MPI_Request send;
    int result = mpi.Issend(out, out_count, out_type, dest, out_tag, comm, &send);

    if (result != MPI_SUCCESS)
        return result;
    result = mpi.Recv(in, in_count, in_type, source, in_tag, comm, status);

    int sent = mpi.Wait(&send, MPI_STATUS_IGNORE);

    return result != MPI_SUCCESS ? result : sent;
}

int strict_sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int out_tag,
                            int source, int in_tag, MPI_Comm comm, MPI_Status *status)
{
    int size = 0, packed = 0;
    int result = mpi.Pack_size(count, type, comm, &size);

    if (result != MPI_SUCCESS)
        return result;

    /* MPI makes the same copy for this call. */
    void *copy = malloc((size_t)size + 1);

    result = copy ? mpi.Pack(buffer, count, type, copy, size, &packed, comm) : MPI_ERR_NO_MEM;
    if (result == MPI_SUCCESS)
        result = strict_sendrecv(copy, packed, MPI_PACKED, dest, out_tag, buffer, count, type,
                                 source, in_tag, comm, status);
    free(copy);
    return result;
}
