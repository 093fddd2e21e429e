/* Mistakes with the synchronisation of windows. */
#include "scenario.h"

static MPI_Win window;

static void make_window(void)
{
    int *memory;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
}

static MPI_Group other_rank(void)
{
    MPI_Group all, other;
    int number = 1 - rank;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &number, &other);
    return other;
}

static void lock_and_write(int target)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window); /* @ lock_and_write */
    MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_flush(target, window);
}

static void locks_crossed(void)
{
    make_window();
    lock_and_write(rank);
    MPI_Barrier(WORLD);
    lock_and_write(1 - rank);
}

static void lock_all_never_released(void)
{
    make_window();
    if (rank == 0) {
        int value;
        MPI_Win_lock_all(0, window); /* @ lock_all_never_released */
        MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_flush_all(window);
    }
    MPI_Barrier(WORLD);
    if (rank == 1)
        lock_and_write(1);
    MPI_Barrier(WORLD);
}

static void fence_left_out(void)
{
    make_window();
    MPI_Win_fence(0, window);
    if (rank != 1)
        MPI_Win_fence(0, window); /* @ fence_left_out */
    MPI_Barrier(WORLD);
}

static void wait_before_complete(void)
{
    make_window();
    MPI_Win_post(other_rank(), 0, window);
    MPI_Win_start(other_rank(), 0, window);
    MPI_Win_wait(window); /* @ wait_before_complete */
    MPI_Win_complete(window);
}

static void start_before_post(void)
{
    make_window();
    MPI_Win_start(other_rank(), 0, window);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_post(other_rank(), 0, window);
    MPI_Win_wait(window);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(locks_crossed),        SCENARIO(lock_all_never_released), SCENARIO(fence_left_out),
        SCENARIO(wait_before_complete), SCENARIO(start_before_post),       { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
