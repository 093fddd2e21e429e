/* Hooks for sends, receives and probes. */
#ifndef MPIWHY_WRAP_MESSAGES_H
#define MPIWHY_WRAP_MESSAGES_H

#include "wrap/teams.h"
#include "wrap/types.h"

static inline bool is_wildcard(int32_t peer, int32_t tag)
{
    return peer == PEER_ANY || (tag == TAG_ANY && peer != PEER_NONE);
}

/* Keys of the cache for what a rank means, whichever call names it. */
static inline struct call_key peer_by_handle(MPI_Comm comm, int rank)
{
    return (struct call_key){ .site = 1, .handle = HANDLE_KEY(comm), .rank = rank };
}

static inline struct call_key peer_by_team(const struct team *team, int rank)
{
    return (struct call_key){ .site = 2, .handle = (uintptr_t)team, .rank = rank };
}

static inline struct state_peer *message_address(struct frame *frame, int rank, int tag,
                                                 MPI_Comm comm)
{
    struct team *team = frame->team = team_of(frame, HANDLE_KEY(comm));
    const struct known_peer *known = team_peer(team, rank, true);

    frame_address(frame, team->id, known->peer, tag);
    return peers_of_thread(frame->thread, known->tallies);
}

static inline void send_begin(struct frame *frame, int64_t count, MPI_Datatype type, int dest,
                              int tag, MPI_Comm comm)
{
    frame->sent_to = message_address(frame, dest, tag, comm);
    site_sent(frame->profile, frame->call->team, frame->call->peer, tag);
    if (!(frame->traits & CALL_PERSISTENT))
        tally_add(&frame->sent_to->sent, frame->call->team, tag);
    frame_amount(frame, count, type);
}

void send_failed(struct frame *frame);

static inline void send_end(struct frame *frame)
{
    if (RARELY(frame->result != MPI_SUCCESS))
        send_failed(frame);
}

static inline void receive_begin(struct frame *frame, int64_t count, MPI_Datatype type, int source,
                                 int tag, MPI_Comm comm)
{
    frame->received_from = message_address(frame, source, tag, comm);
    frame_amount(frame, count, type);
}

/* The other half of a call that send_begin has begun. */
static inline void receive_too(struct frame *frame, int64_t count, MPI_Datatype type, int source,
                               int tag)
{
    const struct known_peer *known = team_peer(frame->team, source, true);

    frame->received_from = peers_of_thread(frame->thread, known->tallies);
    frame->call->receive.peer = known->peer;
    frame->call->receive.tag = tag;
    frame->call->receive.bytes = type_bytes(count, type);
}

static inline void probe_begin(struct frame *frame, int source, int tag, MPI_Comm comm)
{
    frame->received_from = message_address(frame, source, tag, comm);
}

/* As probe_begin, for a lockless call. */
void probe_poll_rarely(struct frame *frame, int source, int tag, MPI_Comm comm);

static inline void probe_poll(struct frame *frame, int source, int tag, MPI_Comm comm)
{
    const struct cached_call *cached =
        call_cache_find(frame->thread, peer_by_handle(comm, source), false);

    if (RARELY(!cached))
        probe_poll_rarely(frame, source, tag, comm);
    else
        frame_address(frame, cached->team_id, cached->peer, tag);
}

static inline void probe_polled(struct frame *frame, const int *flag)
{
    frame->found = frame->result == MPI_SUCCESS && *flag;
}

/* A message that a matched probe has claimed is kept among the requests until its receive begins:
 * no other receive can take it, but its send may still be waiting. */
void probe_claimed(struct frame *frame, const MPI_Message *message, const MPI_Status *status);
void claimed_begin(struct frame *frame, int64_t count, MPI_Datatype type,
                   const MPI_Message *message);

static inline int32_t awaited_peer(const struct state_call *call, enum call_kind kind)
{
    return kind == CALL_KIND_SENDRECV ? call->receive.peer : call->peer;
}

static inline int32_t awaited_tag(const struct state_call *call, enum call_kind kind)
{
    return kind == CALL_KIND_SENDRECV ? call->receive.tag : call->tag;
}

static inline bool awaits_wildcard(const struct state_call *call, enum call_kind kind)
{
    return is_wildcard(awaited_peer(call, kind), awaited_tag(call, kind));
}

/* Only the status tells what a wildcard has matched. By then another thread may have freed the
 * communicator. */
static inline void receive_want_status(struct frame *frame, MPI_Status **status)
{
    if (!RARELY(awaits_wildcard(frame->call, frame->kind)))
        return;
    team_hold_members(frame->team);
    if (*status == MPI_STATUS_IGNORE)
        *status = &frame->status;
}

int32_t receive_count_from_new_sender(struct recorder_thread *thread, struct team *team,
                                      const MPI_Status *status);

/* Counts the message that `status` tells of, and returns who sent it. Like the next, it widens
 * the edit if it needs to. */
static inline int32_t receive_count_matched(struct recorder_thread *thread, struct team *team,
                                            const MPI_Status *status)
{
    const struct cached_call *sender =
        call_cache_find(thread, peer_by_team(team, status->MPI_SOURCE), false);

    if (RARELY(!sender))
        return receive_count_from_new_sender(thread, team, status);
    tally_add(&sender->tallies->received, team->id, status->MPI_TAG);
    return sender->peer;
}

/* The same for the thread's current call, which then says what it has matched. */
void receive_note_matched(struct recorder_thread *thread, struct team *team,
                          const MPI_Status *status);
void receive_end_rarely(struct frame *frame, const MPI_Status *status);

static inline void receive_end(struct frame *frame, const MPI_Status *status)
{
    if (RARELY(frame->result != MPI_SUCCESS || (frame->traits & CALL_POLL) ||
               awaits_wildcard(frame->call, frame->kind)))
        receive_end_rarely(frame, status);
    else
        tally_add(&frame->received_from->received, frame->call->team,
                  awaited_tag(frame->call, frame->kind));
}

/* Strict mode's forms of the calls that MPI has no synchronous form of. */
int strict_sendrecv(const void *out, int out_count, MPI_Datatype out_type, int dest, int out_tag,
                    void *in, int in_count, MPI_Datatype in_type, int source, int in_tag,
                    MPI_Comm comm, MPI_Status *status);
int strict_sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int out_tag,
                            int source, int in_tag, MPI_Comm comm, MPI_Status *status);

#endif
