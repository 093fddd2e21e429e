#include "wrap/checks.h"

#include <errno.h>

#include "wrap/buffers.h"
#include "wrap/collectives.h"
#include "wrap/nan_loop.h"
#include "wrap/requests.h"
#include "wrap/signatures.h"
#include "wrap/strict_collectives.h"

enum { STARTS_COMPARED = 32 };

/* A wildcard's envelope is known only when the call has returned. */
static _Thread_local struct {
    const struct frame *frame;
    struct data data;
} wildcard;

static _Thread_local int errno_before;

static void note_message(struct frame *frame, enum state_signature_role role, struct data data,
                         int rank, int tag, MPI_Comm comm)
{
    struct team *team = team_of(frame, HANDLE_KEY(comm));
    struct state_call envelope = { .site = frame->site,
                                   .team = team->id,
                                   .call = frame->id,
                                   .peer = team_peer(team, rank, true)->peer,
                                   .tag = tag };

    if (frame->id == CALL_Recv && is_wildcard(envelope.peer, tag)) {
        wildcard.frame = frame;
        wildcard.data = data;
    } else if (!(frame->traits & CALL_PERSISTENT)) {
        signature_of_message(&envelope, role, data, (struct state_tally){ 0 });
    }
}

void check_send(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type, int dest,
                int tag, MPI_Comm comm)
{
    struct data data = { buffer, dest == MPI_PROC_NULL ? 0 : count, type };

    note_message(frame, STATE_SENDS, data, dest, tag, comm);
    buffer_use(frame, STATE_SENDS, data);
}

void check_receive(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                   int source, int tag, MPI_Comm comm)
{
    struct data data = { buffer, source == MPI_PROC_NULL ? 0 : count, type };

    note_message(frame, STATE_RECEIVES, data, source, tag, comm);
    buffer_use(frame, STATE_RECEIVES, data);
}

void check_replace(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                   int dest, int out_tag, int source, int in_tag, MPI_Comm comm)
{
    note_message(frame, STATE_SENDS, (struct data){ buffer, count, type }, dest, out_tag, comm);
    check_receive(frame, buffer, count, type, source, in_tag, comm);
}

/* MPI_Startall may take them in any order, so two with one envelope say nothing. */
static void note_start(struct request *const *requests, int count, int index)
{
    const struct request *request = requests[index];
    const struct state_call *call = &request->entry->call;
    struct state_tally ahead = { 0 };

    for (int i = 0; i < count; i++) {
        const struct state_call *other = &requests[i]->entry->call;

        if (i == index || call_kind(other->call) != call_kind(call->call))
            continue;
        if (is_wildcard(other->peer, other->tag) ||
            (other->peer == call->peer && other->team == call->team && other->tag == call->tag))
            return;
        if (i < index && other->peer == call->peer)
            tally_add(&ahead, other->team, other->tag);
    }
    signature_of_start(call, request->flags & REQUEST_SENDS ? STATE_SENDS : STATE_RECEIVES, ahead);
}

void check_start(struct frame *frame, int count, const MPI_Request *handles)
{
    struct request *messages[STARTS_COMPARED];
    int message_count = 0;

    for (int i = 0; handles && i < count; i++) {
        struct request *request = request_find(HANDLE_KEY(handles[i]));

        if (!request || !(request->flags & REQUEST_PERSISTENT))
            continue;
        buffers_start(frame, request);
        if (count <= STARTS_COMPARED && (request->flags & (REQUEST_SENDS | REQUEST_RECEIVES)))
            messages[message_count++] = request;
    }
    for (int i = 0; i < message_count; i++)
        note_start(messages, message_count, i);
}

void check_wait(struct frame *frame, int count, const MPI_Request *handles)
{
    (void)frame;
    for (int i = 0; recorder.strict && handles && i < count; i++)
        strict_collective_awaited(request_find(HANDLE_KEY(handles[i])));
}

/* NULL unless the arguments mean what they do on an intracommunicator. */
static const struct team *plain_team(struct frame *frame, MPI_Comm comm)
{
    const struct team *team = team_of(frame, HANDLE_KEY(comm));

    if (!team->id || frame->kind != CALL_KIND_COLLECTIVE)
        return NULL;
    strict_collective_begins(frame, comm);
    return is_inter(team) ? NULL : team;
}

static bool is_root(const struct team *team, int root)
{
    return root == MPI_ANY_SOURCE || root == team->facts.rank;
}

void check_broadcast(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                     int root, MPI_Comm comm)
{
    const struct team *team = plain_team(frame, comm);
    struct data data = { buffer, count, type };

    if (!team)
        return;

    enum state_signature_role role = is_root(team, root) ? STATE_SENDS : STATE_RECEIVES;

    signature_of_collective(frame, team, root, role, data);
    buffer_use(frame, role, data);
    if (frame->id == CALL_Bcast)
        nan_loop_begin(frame, NULL, buffer, count, type);
}

void check_reduction(struct frame *frame, const void *out, const void *in, int64_t count,
                     MPI_Datatype type, int root, MPI_Comm comm)
{
    const struct team *team = plain_team(frame, comm);

    if (!team)
        return;

    bool is_exclusive = frame->id >= CALL_Exscan && frame->id <= CALL_Exscan_init;
    bool has_result = is_root(team, root) && !(is_exclusive && team->facts.rank == 0);

    signature_of_collective(frame, team, root, STATE_SENDS | STATE_RECEIVES,
                            (struct data){ NULL, count, type });
    buffer_use(frame, STATE_SENDS, (struct data){ out, count, type });
    buffer_use(frame, STATE_RECEIVES, (struct data){ in, has_result ? count : 0, type });
    if (frame->id == CALL_Allreduce || frame->id == CALL_Reduce)
        nan_loop_begin(frame, out, has_result ? in : NULL, count, type);
}

static bool has_side(const struct frame *frame, const struct team *team, int root,
                     enum state_signature_role role)
{
    return is_root(team, root) ||
           !(frame->traits & (role == STATE_SENDS ? CALL_FROM_ROOT : CALL_TO_ROOT));
}

void check_shares(struct frame *frame, const void *out, int64_t out_count, MPI_Datatype out_type,
                  const void *in, int64_t in_count, MPI_Datatype in_type, int root, MPI_Comm comm)
{
    const struct team *team = plain_team(frame, comm);
    struct data sent = { out, out_count, out_type }, received = { in, in_count, in_type };

    if (team && has_side(frame, team, root, STATE_SENDS)) {
        signature_of_collective(frame, team, root, STATE_SENDS, sent);
        buffer_use(frame, STATE_SENDS, sent);
    }
    if (team && has_side(frame, team, root, STATE_RECEIVES)) {
        signature_of_collective(frame, team, root, STATE_RECEIVES, received);
        if (!(frame->traits & CALL_FROM_ROOT) && in_count <= INT32_MAX)
            received.count *= team->facts.size;
        buffer_use(frame, STATE_RECEIVES, received);
    }
}

/* With a type that differs from rank to rank, a member with no share is not bound by this one. */
void check_varied(struct frame *frame, enum state_signature_role role, const void *buffer,
                  const void *counts, size_t width, MPI_Datatype type, int root, MPI_Comm comm)
{
    const struct team *team = plain_team(frame, comm);
    bool is_pairwise = frame->id >= CALL_Alltoallv && frame->id <= CALL_Alltoallv_init;
    int shares = 0;

    if (!team || !counts || buffer == MPI_IN_PLACE || !has_side(frame, team, root, role))
        return;
    for (int i = 0; i < team->facts.size; i++)
        shares +=
            (width == sizeof(int) ? ((const int *)counts)[i] : ((const MPI_Count *)counts)[i]) > 0;
    if (is_pairwise ? shares == team->facts.size : shares > 0)
        signature_of_collective(frame, team, root, role, (struct data){ NULL, 1, type });
}

void checks_begin(struct frame *frame)
{
    errno_before = errno;
    wildcard.frame = NULL;
    buffers_follow_requests(frame, false);
}

void checks_inside(struct frame *frame)
{
    strict_collectives_meet(frame);
    errno = errno_before;
}

void checks_end(struct frame *frame, const MPI_Request *handle)
{
    int saved_errno = errno;
    bool succeeded = frame->result == MPI_SUCCESS;
    struct request *request = handle && succeeded ? request_find(HANDLE_KEY(*handle)) : NULL;

    if (wildcard.frame == frame && (frame->call->flags & STATE_CALL_WILDCARD)) {
        struct state_tally taken = { 0 };

        tally_take_back(&taken, frame->call->team, frame->call->tag);
        signature_of_message(frame->call, STATE_RECEIVES, wildcard.data, taken);
    }
    if (frame->kind == CALL_KIND_COLLECTIVE)
        nan_loop_end(frame);
    if (recorder.strict) {
        buffers_hand_over(frame, request);
        if (frame->kind == CALL_KIND_REQUEST || (frame->kind == CALL_KIND_WAIT && frame->found))
            buffers_follow_requests(frame, frame->kind == CALL_KIND_WAIT && succeeded);
        strict_collective_posted(request);
    }
    errno = saved_errno;
}
