/* Each rank sends to itself. A second thread shuts the short way through a call: on rank 1 it comes
 * before the work, and on rank 0 after it. */
#include <mpi.h>
#include <pthread.h>

enum { STEPS = 80 }; /* the first 64 calls of a site go the long way in any case */

static int self;

static void *call_once(void *unused)
{
    MPI_Barrier(MPI_COMM_SELF);
    return unused;
}

static void work(int tag)
{
    double in[8], out[8] = { 0 };
    MPI_Request first, second;
    int found = 0;

    MPI_Irecv(in, 8, MPI_DOUBLE, self, tag, MPI_COMM_WORLD, &first);
    for (int i = 0; i < 6 && !found; i++) {
        if (i == 5)
            MPI_Send(out, tag % 8, MPI_DOUBLE, self, tag, MPI_COMM_WORLD);
        MPI_Test(&first, &found, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&first, MPI_STATUS_IGNORE);
    for (int i = 0; i < 5; i++)
        MPI_Iprobe(self, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Isend(out, 3, MPI_INT, self, tag + 1, MPI_COMM_WORLD, &second);
    MPI_Recv(in, 4, MPI_INT, self, tag + 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&second, MPI_STATUS_IGNORE);
    MPI_Send(out, 1, MPI_INT, self, -5 - tag, MPI_COMM_WORLD); /* refused */
    MPI_Allreduce(out, in, 1 + tag % 8, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int step = 0; step <= STEPS; step++) {
        if (step == (self ? 0 : STEPS)) {
            pthread_create(&thread, NULL, call_once, NULL);
            pthread_join(thread, NULL);
        }
        if (step < STEPS)
            work(10 * step + step % 3);
    }
    MPI_Finalize();
    return 0;
}
