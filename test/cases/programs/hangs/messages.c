/* Mistakes with messages. */
#include "scenario.h"

enum { LARGE = 1 << 18, MANY = 2000 };

static int in[LARGE], out[LARGE];

static void receive(int source, int tag)
{
    MPI_Recv(in, LARGE, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE); /* @ receive */
}

static void old_stray_tag(void)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 41, WORLD); /* @ old_stray_tag */
    for (int step = 0; step < 1000; step++)
        MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 100 + step, in, 1, MPI_INT, 1 - rank, 100 + step,
                     WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        receive(0, 42);
    MPI_Barrier(WORLD);
}

static void tags_off_by_many(void)
{
    for (int step = 0; step < 200; step++)
        if (rank == 0)
            MPI_Send(out, 1, MPI_INT, 1, 1000 + step, WORLD); /* @ tags_off_by_many */
        else
            receive(0, step);
}

static void wrong_communicator(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "halo");
    if (rank == 0)
        MPI_Send(out, LARGE, MPI_INT, 1, 3, copy); /* @ wrong_communicator */
    else
        receive(0, 3);
}

static void wrong_source(void)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 3, WORLD); /* @ wrong_source */
    if (rank == 1)
        receive(2, 3);
    MPI_Barrier(WORLD);
}

static void wrong_destination(void)
{
    if (rank == 0)
        MPI_Send(out, LARGE, MPI_INT, 2, 3, WORLD); /* @ wrong_destination */
    if (rank == 1)
        receive(0, 3);
}

static void probe_for_wrong_tag(void)
{
    if (rank == 0)
        MPI_Probe(MPI_ANY_SOURCE, 8, WORLD, MPI_STATUS_IGNORE); /* @ probe_for_wrong_tag */
    else
        MPI_Ssend(out, 1, MPI_INT, 0, 9, WORLD);
}

static void one_sender_skips(void)
{
    for (int source = 1; rank == 0 && source < size; source++)
        receive(source, 0);
    if (rank != 0 && rank != 2)
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void send_first(int count)
{
    MPI_Send(out, count, MPI_INT, (rank + 1) % size, 0, WORLD); /* @ send_first */
    receive((rank + size - 1) % size, 0);
}

static void large_sends_first(void)
{
    send_first(LARGE);
}

static void small_sends_first(void)
{
    send_first(1);
}

static void wait_before_receiving(void)
{
    MPI_Request requests[2];
    MPI_Isend(out, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(out, LARGE, MPI_INT, 1 - rank, 1, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* @ wait_before_receiving */
    receive(1 - rank, 0);
    receive(1 - rank, 1);
}

static void halo_with_a_gap(void)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    for (int step = 0; step < 50; step++) {
        MPI_Request requests[4] = { [3] = MPI_REQUEST_NULL };
        MPI_Irecv(in, 1, MPI_INT, left, 1, WORLD, &requests[0]);
        MPI_Irecv(in + 1, 1, MPI_INT, right, 2, WORLD, &requests[1]);
        MPI_Isend(out, 1, MPI_INT, left, 2, WORLD, &requests[2]);
        if (rank != 1 || step != 30)
            MPI_Isend(out, 1, MPI_INT, right, 1, WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); /* @ halo_with_a_gap */
        MPI_Barrier(WORLD);
    }
}

static void never_started(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Send_init(out, 1, MPI_INT, 1, 5, WORLD, &request); /* @ never_started */
    } else {
        MPI_Recv_init(in, 1, MPI_INT, 0, 5, WORLD, &request);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

static void one_result_too_many(void)
{
    for (int i = 0; rank == 0 && i < size; i++)
        receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
    if (rank != 0)
        MPI_Send(out, 1, MPI_INT, 0, rank, WORLD);
}

static void wildcards_outnumber_sends(void)
{
    MPI_Request requests[3];
    for (int i = 0; rank == 0 && i < 3; i++)
        MPI_Irecv(in + i, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[i]);
    if (rank == 0)
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE); /* @ wildcards_outnumber_sends */
    else
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void cancelled_too_soon(void)
{
    MPI_Request request;
    if (rank == 1) {
        MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Ssend(out, 1, MPI_INT, 1, 0, WORLD); /* @ cancelled_too_soon */
    MPI_Barrier(WORLD);
}

static void receive_from_self(void)
{
    if (rank == 1)
        receive(rank, 0);
    MPI_Barrier(WORLD);
}

static void polls_in_a_circle(void)
{
    int found = 0;
    MPI_Request requests[2];
    MPI_Irecv(in, 1, MPI_INT, 1 - rank, 1, WORLD, &requests[0]);
    MPI_Irecv(in + 1, 1, MPI_INT, 1 - rank, 2, WORLD, &requests[1]);
    for (int i = 0; !found; i = 1 - i)
        MPI_Test(&requests[i], &found, MPI_STATUS_IGNORE); /* @ polls_in_a_circle */
}

static void more_requests_than_fit(void)
{
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(in + i, 1, MPI_INT, 1 - rank, i, WORLD, &requests[i]);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE); /* @ more_requests_than_fit */
}

static void claimed_before_a_barrier(void)
{
    MPI_Message first, second;
    MPI_Status status;
    int found = 0;
    if (rank == 0) {
        MPI_Ssend(out, 1, MPI_INT, 1, 4, WORLD);
        MPI_Ssend(out, 1, MPI_INT, 1, 4, WORLD);
    } else {
        MPI_Mprobe(0, 4, WORLD, &first, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 1, MPI_INT, &first, MPI_STATUS_IGNORE);
        while (!found)
            MPI_Improbe(MPI_ANY_SOURCE, 4, WORLD, &found, &second, &status); /* @ claimed */
    }
    MPI_Barrier(WORLD);
}

static void leftovers(void)
{
    MPI_Message message;
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 6, WORLD);
    else
        MPI_Mprobe(0, 6, WORLD, &message, MPI_STATUS_IGNORE); /* @ unreceived_claim */
    MPI_Request request;
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 7, WORLD); /* @ unreceived */
    else
        MPI_Irecv(in, 1, MPI_INT, 0, 8, WORLD, &request); /* @ uncompleted */
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(old_stray_tag),
        SCENARIO(tags_off_by_many),
        SCENARIO(wrong_communicator),
        SCENARIO(wrong_source),
        SCENARIO(wrong_destination),
        SCENARIO(probe_for_wrong_tag),
        SCENARIO(one_sender_skips),
        SCENARIO(large_sends_first),
        SCENARIO(small_sends_first),
        SCENARIO(wait_before_receiving),
        SCENARIO(halo_with_a_gap),
        SCENARIO(never_started),
        SCENARIO(one_result_too_many),
        SCENARIO(wildcards_outnumber_sends),
        SCENARIO(cancelled_too_soon),
        SCENARIO(receive_from_self),
        SCENARIO(polls_in_a_circle),
        SCENARIO(more_requests_than_fit),
        SCENARIO(leftovers),
        SCENARIO(claimed_before_a_barrier),
        { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
