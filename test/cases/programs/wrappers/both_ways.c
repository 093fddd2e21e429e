/* Each rank sends to itself. A call by another thread sends the next call of every site the long
 * way: on rank 1 one comes before each step, and on rank 0 they all come at the end. */
#include <mpi.h>
#include <pthread.h>

enum { STEPS = 80 }; /* the first 64 calls of a site go the long way in any case */

static int self;

static void *call_once(void *unused)
{
    int found;

    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    return unused;
}

static void work(int tag)
{
    double in[8], out[8] = { 0 };
    char packed[64];
    MPI_Request first, second;
    int found = 0;

    MPI_Irecv(in, 8, MPI_DOUBLE, self, tag, MPI_COMM_WORLD, &first);
    for (int i = 0; i < 6 && !found; i++) {
        if (i == 5) {
            MPI_Send(out, tag % 8, MPI_DOUBLE, self, tag, MPI_COMM_WORLD);
            /* It cannot overtake, so the test is sure to find the first message. */
            MPI_Sendrecv(out, tag % 3, MPI_INT, self, tag, packed, 8 * (1 + tag % 8), MPI_PACKED,
                         self, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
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
    MPI_Reduce(out, in, tag % 8, MPI_INT, tag % 4 ? MPI_SUM : MPI_MIN, 1, MPI_COMM_WORLD);
    MPI_Bcast(in, 1, MPI_FLOAT, 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void work_with_wildcards(int tag)
{
    static int in[3], out;
    MPI_Request requests[4];

    MPI_Irecv(&in[0], 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&in[1], 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Issend(&out, 1, MPI_INT, self, tag, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&out, 1, MPI_INT, self, tag + 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Recv(&in[2], 1, MPI_INT, self, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (tag + 1 < STEPS) /* the last ones stay on record */
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* The handle of the type is used again for one of another size. */
static void work_on_window(int tag, MPI_Win win)
{
    int out[4] = { 0 };
    MPI_Datatype type;

    MPI_Type_contiguous(1 + tag % 4, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Put(out, 1, type, self, 0, 1, type, win);
    MPI_Type_free(&type);
    MPI_Put(out, 2, MPI_INT, self, 4, 2, MPI_INT, win);
    MPI_Win_flush(self, win);
}

static void call_in_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, call_once, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    MPI_Win win;
    int provided, *memory;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &self);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_lock_all(0, win);
    for (int step = 0; step < STEPS; step++) {
        if (self)
            call_in_thread();
        work(10 * step + step % 3);
        work_with_wildcards(step);
        work_on_window(step, win);
    }
    for (int step = 0; !self && step < STEPS; step++)
        call_in_thread();
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
