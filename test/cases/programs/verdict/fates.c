/* fates FATE: a job that ends, or fails to, in the way named. The last rank is the one at fault. */
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *fate;
static sigjmp_buf recovery;
static int *volatile nowhere;

static int is(const char *name)
{
    return strcmp(fate, name) == 0;
}

static void finalize_at_exit(void)
{
    MPI_Finalize();
}

static void recover(int signal)
{
    (void)signal;
    siglongjmp(recovery, 1);
}

static void leave_with_success(int signal)
{
    (void)signal;
    _exit(0);
}

static void write_results(const char *path)
{
    static char results[1 << 20];
    FILE *file = fopen(path, "w");
    fwrite(results, 1, sizeof results, file); /* loses data */
    fclose(file);
}

static void meet_fate(int is_last)
{
    if (is("crash") && is_last)
        *nowhere = 1; /* crashes */
    if (is("all-abort") || (is("abort") && is_last))
        MPI_Abort(MPI_COMM_WORLD, 7); /* aborts */
    if (is("exit") && is_last)
        exit(3);
    if (is("sigkill") && is_last)
        raise(SIGKILL);
    if (is("two-exits")) {
        usleep(is_last ? 0 : 80000);
        exit(is_last ? 3 : 4);
    }
}

int main(int argc, char **argv)
{
    int rank, size, value = 0;
    fate = argv[1];
    if (is("finalize-at-exit"))
        atexit(finalize_at_exit);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("started");
        fflush(stdout);
    }
    meet_fate(rank == size - 1);
    if (is("spawn")) {
        MPI_Comm children;
        MPI_Comm_spawn(argv[0], (char *[]){ "crash", NULL }, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &children, MPI_ERRCODES_IGNORE);
        MPI_Barrier(children);
    }
    if (is("survive")) {
        signal(SIGSEGV, recover);
        if (!sigsetjmp(recovery, 1))
            *nowhere = 2;
    }
    if (is("deadlock") && argc > 2)
        signal(SIGTERM, leave_with_success);
    if (is("deadlock"))
        MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (is("slow") && rank == size - 1 && access("go", F_OK) != 0)
        usleep(10000);
    while (is("work")) {
        usleep(10000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (is("lose")) {
        char path[64];
        snprintf(path, sizeof path, "small/results.%d", rank);
        write_results(path);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (!is("finalize-at-exit"))
        MPI_Finalize();
    return is("failed-exit") ? 5 : 0;
}
