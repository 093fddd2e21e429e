/* Stands in for a language binding. Its file name decides which kind it is taken for. */
#include <alloca.h>
#include <mpi.h>
#include <string.h>

void binding_init(void);
void binding_post(int tag);
void binding_post_with_room(int tag, size_t bytes);
void binding_hang(void);

static int value;

void binding_init(void)
{
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
}

void binding_post(int tag)
{
    MPI_Request request;

    MPI_Irecv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &request);
}

void binding_post_with_room(int tag, size_t bytes)
{
    MPI_Irecv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, memset(alloca(bytes), 0, bytes));
}

void binding_hang(void)
{
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
