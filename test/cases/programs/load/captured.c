/* The jobs whose logs are kept in test/captured. The argument names one. */
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank, size, value;

static void skip(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, rank, &half);
    MPI_Comm_set_name(half, "workers");
    if (rank == 2)
        MPI_Barrier(half);
    else
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, half);
}

static void wrong_tag(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(&value, 1, MPI_INT, 0, 6, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void cycle(void)
{
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void left_early(void)
{
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void asleep(void)
{
    if (rank == 1)
        pause();
    MPI_Barrier(MPI_COMM_WORLD);
}

static void crash(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        raise(SIGSEGV);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void short_write(void)
{
    enum { BYTES = 1 << 20 };
    static char data[BYTES];
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "out.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ BYTES + BYTES / 2, RLIM_INFINITY });
    MPI_File_write_at(file, (MPI_Offset)rank * BYTES, data, BYTES, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void spawn(char *program)
{
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    int is_parent = others == MPI_COMM_NULL;
    if (is_parent)
        MPI_Comm_spawn(program, (char *[]){ "spawn", NULL }, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &others, MPI_ERRCODES_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, is_parent ? MPI_ROOT : 0, others);
    MPI_Comm_disconnect(&others);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {
        { "skip", skip },
        { "wrong-tag", wrong_tag },
        { "cycle", cycle },
        { "left-early", left_early },
        { "asleep", asleep },
        { "crash", crash },
        { "short-write", short_write },
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            jobs[i].run();
    if (strcmp(argv[1], "spawn") == 0)
        spawn(argv[0]);
    return MPI_Finalize();
}
