/* The probe of `mpiwhy doctor`: every rank exchanges a small and a large message with every other.
 * It is compiled where it is used, for the MPI that is in question. It makes no collective call, so
 * that a wait always has two ends that can be named. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RANKS = 4096,
    NAME_BYTES = MPI_MAX_PROCESSOR_NAME,
    LARGE_BYTES = 1 << 20, /* past every eager limit and packet size */
    LARGE_AT_ONCE = 16,
    SMALL_TAG = 1,
    LARGE_TAG = 2,
};

static int rank, size;
static char hosts[MOST_RANKS][NAME_BYTES];
static char outgoing[LARGE_BYTES], incoming[LARGE_AT_ONCE][LARGE_BYTES];
static MPI_Request requests[2 * MOST_RANKS];
static MPI_Status statuses[2 * MOST_RANKS];

/* All at once, so that one broken pair does not hide another. */
static void exchange_host_names(void)
{
    int length, count = 0;
    MPI_Get_processor_name(hosts[rank], &length);
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size, to = (rank + step) % size;
        MPI_Irecv(hosts[from], NAME_BYTES, MPI_CHAR, from, SMALL_TAG, MPI_COMM_WORLD,
                  &requests[count++]);
        MPI_Isend(hosts[rank], NAME_BYTES, MPI_CHAR, to, SMALL_TAG, MPI_COMM_WORLD,
                  &requests[count++]);
    }
    MPI_Waitall(count, requests, statuses);
}

static void exchange_large_messages(int first_step, int steps)
{
    int count = 0;
    for (int i = 0; i < steps; i++) {
        int from = (rank + size - first_step - i) % size, to = (rank + first_step + i) % size;
        memset(incoming[i], 0, LARGE_BYTES);
        MPI_Irecv(incoming[i], LARGE_BYTES, MPI_CHAR, from, LARGE_TAG, MPI_COMM_WORLD,
                  &requests[count++]);
        MPI_Isend(outgoing, LARGE_BYTES, MPI_CHAR, to, LARGE_TAG, MPI_COMM_WORLD,
                  &requests[count++]);
    }
    MPI_Waitall(count, requests, statuses);
    for (int i = 0; i < steps; i++) {
        if (memcmp(incoming[i], outgoing, LARGE_BYTES) != 0) {
            fprintf(stderr, "probe: a message from %s to %s arrived damaged\n",
                    hosts[(rank + size - first_step - i) % size], hosts[rank]);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

static int count_hosts(void)
{
    int count = 0;
    for (int i = 0; i < size; i++) {
        int first = 0;
        while (strcmp(hosts[first], hosts[i]) != 0)
            first++;
        count += first == i;
    }
    return count;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > MOST_RANKS) {
        if (rank == 0)
            fprintf(stderr, "probe: at most %d ranks; start one on each host\n", MOST_RANKS);
        MPI_Finalize();
        return EXIT_FAILURE;
    }
    for (int i = 0; i < LARGE_BYTES; i++)
        outgoing[i] = (char)(i % 127 + 1);

    exchange_host_names();
    for (int step = 1; step < size; step += LARGE_AT_ONCE)
        exchange_large_messages(step, size - step < LARGE_AT_ONCE ? size - step : LARGE_AT_ONCE);
    MPI_Finalize();

    if (rank == 0)
        printf("probe: ranks %d, hosts %d, pairs %d; each pair exchanged a small and a large "
               "message\n",
               size, count_hosts(), size * (size - 1) / 2);
    return EXIT_SUCCESS;
}
