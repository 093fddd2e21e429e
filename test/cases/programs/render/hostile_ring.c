/* Writes a file past its size limit, and steps until the file "hang" exists. Then all ranks but the
 * last wait for their neighbour in a ring. Every name that a program can choose is hostile. */
#include <mpi.h>
#include <mpiwhy.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define HOSTILE "<img src=x onerror=x()>\"'&amp;\\N\033[2J\n\xff"

enum { SLAB = 200 * 1000, FILE_LIMIT = 512 * 1024 };

static void step_until_told(void)
{
    /* Any sooner, and the hang would be taken for a result of the failed write. */
    double earliest = MPI_Wtime() + 2.5;
    int told = 0;
    for (long step = 0; !told; step++) {
        int seen = MPI_Wtime() > earliest && access("hang", F_OK) == 0;
        mpiwhy_phase("solve", step);
        MPI_Allreduce(&seen, &told, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
        usleep(10 * 1000);
    }
}

static void write_slab(int rank)
{
    static char slab[SLAB];
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, HOSTILE, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ FILE_LIMIT, FILE_LIMIT });
    MPI_File_write_at(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void receive_halo(int from, MPI_Comm ring)
{
    int halo;
    MPI_Recv(&halo, 1, MPI_INT, from, 7, ring, MPI_STATUS_IGNORE); /* </pre><script>x()</script> */
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm ring;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &ring);
    MPI_Comm_set_name(ring, HOSTILE);
    write_slab(rank);
    step_until_told();
    mpiwhy_phase("<b>halo</b>", MPIWHY_NO_STEP);
    if (rank < size - 1)
        receive_halo((rank + 1) % (size - 1), ring);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
