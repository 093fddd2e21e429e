#include "wrap/collectives.h"

static bool is_root(const struct team *team, int root)
{
    return is_inter(team) ? root == MPI_ROOT : root == team->facts.rank;
}

/* With no elements the datatype is not looked at, as some programs pass none. */
static void note_amount(struct frame *frame, int64_t count, MPI_Datatype type)
{
    if (count != 0)
        frame_amount(frame, count, type);
}

void collective_led(struct frame *frame, int root, MPI_Comm comm)
{
    collective_enter(frame, collective_root(frame, root, comm), false, 0);
    frame->team->creations++;
}

void collective_shares(struct frame *frame, int64_t root_count, MPI_Datatype root_type,
                       int64_t count, MPI_Datatype type, int root, MPI_Comm comm)
{
    struct team *team = collective_root(frame, root, comm);

    if (team != &team_unknown && is_root(team, root))
        note_amount(frame, root_count, root_type);
    else if (team != &team_unknown && root != MPI_PROC_NULL)
        note_amount(frame, count, type);
    collective_enter(frame, team, true, 0);
}

void collective_own_share(struct frame *frame, const void *buffer, int64_t count, MPI_Datatype type,
                          int root, MPI_Comm comm)
{
    struct team *team = collective_root(frame, root, comm);

    if (root >= 0 && buffer != MPI_IN_PLACE)
        note_amount(frame, count, type);
    collective_enter(frame, team, false, 0);
}

void collective_exchange(struct frame *frame, const void *out, int64_t out_count,
                         MPI_Datatype out_type, int64_t in_count, MPI_Datatype in_type,
                         MPI_Comm comm)
{
    struct team *team = team_of(frame, HANDLE_KEY(comm));
    uint64_t difference = 0;

    if (out == MPI_IN_PLACE) {
        note_amount(frame, in_count, in_type);
    } else {
        note_amount(frame, out_count, out_type);
        difference = (in_count > 0 ? type_bytes(in_count, in_type) : 0) - frame->call->bytes;
    }
    if (difference && !is_inter(team))
        frame->call->flags |= STATE_CALL_SIDES_DIFFER;
    collective_enter(frame, team, true, difference << 8);
}

void collective_varied(struct frame *frame, const void *out, int64_t count, MPI_Datatype type,
                       MPI_Comm comm)
{
    if (out != MPI_IN_PLACE)
        note_amount(frame, count, type);
    collective_begin(frame, comm);
}

static int64_t sum_counts(const void *counts, size_t width, int members)
{
    uint64_t sum = 0;

    for (int i = 0; counts && i < members; i++)
        sum += (uint64_t)(width == sizeof(int) ? ((const int *)counts)[i]
                                               : ((const MPI_Count *)counts)[i]);
    return (int64_t)sum;
}

void collective_summed(struct frame *frame, const void *counts, size_t width, MPI_Datatype type,
                       MPI_Comm comm)
{
    struct team *team = team_of(frame, HANDLE_KEY(comm));

    note_amount(frame, sum_counts(counts, width, team->facts.size), type);
    collective_enter(frame, team, true, 0);
}

void collective_dealt(struct frame *frame, const void *out, const void *out_counts,
                      MPI_Datatype out_type, const void *in_counts, MPI_Datatype in_type,
                      size_t width, MPI_Comm comm)
{
    struct team *team = team_of(frame, HANDLE_KEY(comm));
    int members = is_inter(team) ? team->facts.remote_size : team->facts.size;

    if (out == MPI_IN_PLACE)
        note_amount(frame, sum_counts(in_counts, width, members), in_type);
    else
        note_amount(frame, sum_counts(out_counts, width, members), out_type);
    frame_collective(frame, team, 0);
}
