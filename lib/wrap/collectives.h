/* Hooks for collectives. Each records what all members must agree on, and looks only at the
 * arguments that count on this rank: the others may be anything. */
#ifndef MPIWHY_WRAP_COLLECTIVES_H
#define MPIWHY_WRAP_COLLECTIVES_H

#include "wrap/teams.h"
#include "wrap/types.h"

/* The two sides of an intercommunicator need not pass the same amount, nor name the root alike. */
static inline void collective_enter(struct frame *frame, struct team *team, bool same_bytes,
                                    uint64_t extra)
{
    if (RARELY(is_inter(team))) {
        frame_collective(frame, team, frame->traits & CALL_TO_ROOT ? 0 : frame->call->op);
        return;
    }
    frame->call->flags |= same_bytes ? STATE_CALL_SAME_BYTES : 0;
    frame_collective(frame, team, collective_shared(frame->call) + extra);
}

static inline struct team *collective_root(struct frame *frame, int root, MPI_Comm comm)
{
    struct team *team = team_of(frame, HANDLE_KEY(comm));
    int32_t peer = team_peer(team, root, false)->peer;

    frame_address(frame, team->id, peer, root < 0 ? peer : root);
    return team;
}

static inline void collective_operator(struct frame *frame, MPI_Op op)
{
    frame->call->op = operator_code(op);
}

/* No amount of data that the members share. */
static inline void collective_begin(struct frame *frame, MPI_Comm comm)
{
    frame_collective(frame, team_of(frame, HANDLE_KEY(comm)), 0);
}

static inline void collective_uniform(struct frame *frame, int64_t count, MPI_Datatype type,
                                      MPI_Comm comm)
{
    frame_amount(frame, count, type);
    collective_enter(frame, team_of(frame, HANDLE_KEY(comm)), true, 0);
}

static inline void collective_rooted(struct frame *frame, int64_t count, MPI_Datatype type,
                                     int root, MPI_Comm comm)
{
    struct team *team = collective_root(frame, root, comm);

    if (root != MPI_PROC_NULL)
        frame_amount(frame, count, type);
    collective_enter(frame, team, true, 0);
}

/* A root, and no data. */
void collective_led(struct frame *frame, int root, MPI_Comm comm);
/* Equal shares to or from a root, which gives the size of one in its own arguments. */
void collective_shares(struct frame *frame, int64_t root_count, MPI_Datatype root_type,
                       int64_t count, MPI_Datatype type, int root, MPI_Comm comm);
/* Shares of any size to or from a root. */
void collective_own_share(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                          int root, MPI_Comm comm);
/* Equal shares from all to all. */
void collective_exchange(struct frame *frame, const void *out, int64_t out_count,
                         MPI_Datatype out_type, int64_t in_count, MPI_Datatype in_type,
                         MPI_Comm comm);
/* A share of any size from each. */
void collective_varied(struct frame *frame, const void *out, int64_t count, MPI_Datatype type,
                       MPI_Comm comm);
/* The sum of one count for each member, each `width` bytes wide. */
void collective_summed(struct frame *frame, const void *counts, size_t width, MPI_Datatype type,
                       MPI_Comm comm);
/* A share of any size for each; the amount is all that this rank sends. */
void collective_dealt(struct frame *frame, const void *out, const void *out_counts,
                      MPI_Datatype out_type, const void *in_counts, MPI_Datatype in_type,
                      size_t width, MPI_Comm comm);

/* Just before a blocking collective. */
static inline void collective_synchronise(struct frame *frame, MPI_Comm comm)
{
    if (RARELY(recorder.strict) && frame->id != CALL_Barrier && frame->team != &team_unknown)
        mpi.Barrier(comm);
}

#endif
