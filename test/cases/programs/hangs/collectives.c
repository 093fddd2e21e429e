/* Mistakes with collectives, and differences between ranks that are legal. */
#include "scenario.h"

enum { LARGE = 1 << 18 };

static int in[LARGE], out[LARGE];

static void sum(MPI_Comm comm, MPI_Op op)
{
    MPI_Allreduce(out, in, 1, MPI_INT, op, comm); /* @ sum */
}

/* Even ranks on one side, odd ranks on the other. */
static MPI_Comm make_bridge(void)
{
    MPI_Comm half, bridge;
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &bridge); /* @ make_bridge */
    return bridge;
}

static void skipped_late(void)
{
    for (int step = 0; step < 600; step++) {
        if (rank != 2 || step != 520)
            sum(WORLD, MPI_SUM);
        MPI_Barrier(WORLD); /* @ skipped_late */
    }
}

static void wrong_root(void)
{
    MPI_Bcast(in, LARGE, MPI_INT, rank == 1 ? 1 : 0, WORLD); /* @ wrong_root */
    MPI_Barrier(WORLD);
}

static void empty_rank_reduces_nothing(void)
{
    MPI_Allreduce(out, in, rank == 1 ? 0 : 4, MPI_INT, MPI_SUM, WORLD); /* @ reduces_nothing */
}

static void nonblocking_on_one_rank(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Ibarrier(WORLD, &request); /* @ nonblocking_on_one_rank */
    else
        MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void wrong_operator(void)
{
    sum(WORLD, rank == 1 ? MPI_MAX : MPI_SUM);
    MPI_Barrier(WORLD);
}

static void wrong_operator_long_ago(void)
{
    for (int step = 1; step <= 1000; step++)
        sum(WORLD, rank == 1 && step == 100 ? MPI_MAX : MPI_SUM);
}

static void mismatch_in_a_row(void)
{
    MPI_Comm row;
    MPI_Comm_split(WORLD, rank > 0, -rank, &row);
    if (rank == 3)
        MPI_Barrier(row); /* @ mismatch_in_a_row */
    else
        sum(row, MPI_SUM);
    MPI_Barrier(WORLD);
}

static void communicators_crossed(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    sum(rank == 0 ? copy : WORLD, MPI_SUM);
    sum(rank == 0 ? WORLD : copy, MPI_SUM);
}

static void one_step_fewer(void)
{
    for (int step = 0; step < (rank == 1 ? 9 : 10); step++)
        sum(WORLD, MPI_SUM);
}

static void broadcast_then_send(int count)
{
    if (rank == 1)
        MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(in, count, MPI_INT, 0, WORLD); /* @ broadcast_then_send */
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
}

static void large_broadcast_first(void)
{
    broadcast_then_send(LARGE);
}

static void small_broadcast_first(void)
{
    broadcast_then_send(1);
}

static void bridge_without_root(void)
{
    MPI_Comm bridge = make_bridge();
    MPI_Bcast(in, 1, MPI_INT, rank % 2 ? 0 : MPI_PROC_NULL, bridge); /* @ bridge_without_root */
}

static void bridge_barrier_skipped(void)
{
    MPI_Comm bridge = make_bridge();
    if (rank != 3)
        MPI_Barrier(bridge); /* @ bridge_barrier_skipped */
    MPI_Barrier(WORLD);
}

static void half_a_bridge(void)
{
    MPI_Comm half;
    if (rank % 2)
        make_bridge();
    else
        MPI_Comm_split(WORLD, 0, rank, &half);
    MPI_Barrier(WORLD);
}

static void neighbour_skips(void)
{
    MPI_Comm ring;
    int periodic = 1;
    MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &ring);
    if (rank != 1)
        MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring); /* @ neighbour_skips */
}

static void file_opened_by_one(void)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    if (rank == 0)
        MPI_File_open(WORLD, "one.dat", mode, MPI_INFO_NULL, &file); /* @ file_opened_by_one */
    MPI_Barrier(WORLD);
}

static MPI_File open_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "all.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}

static void one_write_more(void)
{
    MPI_File file = open_file();
    if (rank == 0)
        MPI_File_write_all(file, out, 1, MPI_INT, MPI_STATUS_IGNORE); /* @ one_write_more */
    MPI_File_close(&file);
}

/* The receives fill the table of requests, which has no bearing on a collective. */
static void sizes_differ_amid_requests(void)
{
    static MPI_Request requests[5000];
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        MPI_Irecv(in + 9 + i, 1, MPI_INT, (rank + 1) % size, 0, WORLD, &requests[i]);
    MPI_Allreduce(out, in, rank == 1 ? 0 : 4, MPI_INT, MPI_SUM, WORLD); /* @ amid_requests */
}

static void keep_larger(void *a, void *b, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        if (((int *)a)[i] > ((int *)b)[i])
            ((int *)b)[i] = ((int *)a)[i];
}

static void legal_differences(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Bcast(in, rank ? 2 : 4, rank ? pair : MPI_INT, 0, WORLD);
    MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 2 : 77, MPI_INT, in, rank ? 55 : 1, pair, 0,
               WORLD);
    MPI_Reduce(rank ? out : MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 0, WORLD);
    int counts[] = { 0, 1, 2, 3 }, starts[] = { 0, 0, 1, 3 };
    MPI_Allgatherv(out, rank, MPI_INT, in, counts, starts, MPI_INT, WORLD);
    MPI_Scatterv(out, counts, starts, MPI_INT, in, rank, MPI_INT, 1, WORLD);

    /* As PnetCDF joins a collective on a rank that has no data. */
    MPI_File file = open_file();
    if (rank == 0) {
        MPI_File_write_at_all(file, 0, out, 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_all(file, in, 0, MPI_INT, MPI_STATUS_IGNORE);
    } else {
        MPI_File_write_all(file, out, 0, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at_all(file, 0, in, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);

    MPI_Op ops[2];
    MPI_Op_create(keep_larger, 1, &ops[0]);
    MPI_Op_create(keep_larger, 1, &ops[1]);
    sum(WORLD, ops[rank % 2]);

    MPI_Comm bridge = make_bridge();
    int root = rank % 2 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(in, 3, MPI_INT, root, bridge);
    MPI_Gather(out, 2, MPI_INT, in, 1, pair, root, bridge);
    MPI_Allgather(out, 1 + rank % 2, MPI_INT, in, 2 - rank % 2, MPI_INT, bridge);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(skipped_late),
        SCENARIO(wrong_root),
        SCENARIO(empty_rank_reduces_nothing),
        SCENARIO(nonblocking_on_one_rank),
        SCENARIO(wrong_operator),
        SCENARIO(wrong_operator_long_ago),
        SCENARIO(mismatch_in_a_row),
        SCENARIO(communicators_crossed),
        SCENARIO(one_step_fewer),
        SCENARIO(large_broadcast_first),
        SCENARIO(small_broadcast_first),
        SCENARIO(bridge_without_root),
        SCENARIO(bridge_barrier_skipped),
        SCENARIO(half_a_bridge),
        SCENARIO(neighbour_skips),
        SCENARIO(file_opened_by_one),
        SCENARIO(one_write_more),
        SCENARIO(sizes_differ_amid_requests),
        SCENARIO(legal_differences),
        { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
