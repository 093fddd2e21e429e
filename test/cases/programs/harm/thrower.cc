// Throws through MPI from an error handler, cancels a thread, and then deadlocks.
#include <pthread.h>

#include <stdexcept>

#include "work.h"

struct Unwound {
    bool &flag;
    ~Unwound()
    {
        flag = true;
    }
};

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("from MPI");
}

static void *sleep_until_cancelled(void *flag)
{
    Unwound unwound{ *static_cast<bool *>(flag) };
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0;
    for (int i = 0; i < 100; i++) {
        try {
            MPI_Send(nullptr, 0, MPI_INT, 1000, 0, MPI_COMM_WORLD);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }

    bool unwound = false;
    pthread_t thread;
    pthread_create(&thread, nullptr, sleep_until_cancelled, &unwound);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    if (world_rank() == 0)
        printf("caught %d, unwound %d\n", caught, unwound);
    work("done");
    MPI_Recv(nullptr, 0, MPI_INT, 1 - world_rank(), 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
