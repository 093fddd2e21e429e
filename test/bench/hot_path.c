/* What a preload adds to MPI's shortest calls. Two ranks alternate blocks of calls that go through
 * the preload with blocks that go straight to the library, and rank 0 prints the medians.
 *
 *   hot_path FORTRAN_COPY [WORD]     only the rows with WORD in their name
 *
 * Fortran's bindings call the C functions by name, so the bare ones are those of a copy of the
 * binding library that is bound straight to MPI. */
#include "measure.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 301, WINDOW = 64, MANY = 10000, NEVER_SENT = 99 };

/* clang-format off */
#define C_CALLS(X)                                                                                 \
    X(Send) X(Recv) X(Allreduce) X(Isend) X(Irecv) X(Waitall) X(Test) X(Iprobe) X(Waitany)         \
    X(Testany) X(Cancel) X(Barrier)
/* clang-format on */
#define FORTRAN_CALLS(X) X(send) X(recv) X(allreduce) X(isend) X(irecv) X(waitall)

typedef void fortran_call(void *, void *, void *, void *, void *, void *, void *, void *);

#define C_POINTER(Name) __typeof__(MPI_##Name) *(Name);
#define FORTRAN_POINTER(name) fortran_call *(name);
struct calls {
    C_CALLS(C_POINTER)
    FORTRAN_CALLS(FORTRAN_POINTER)
};

static struct calls bare, wrapped;
static int rank, peer;
static MPI_Fint world, doubles, sum, one = 1, tag, error, statuses[WINDOW * 8];
static double out, in[MANY];
static MPI_Request requests[MANY];

static void ping_pong(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        if (rank == 0)
            mpi->Send(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        mpi->Recv(in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            mpi->Send(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    }
}

static void fortran_ping_pong(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        if (rank == 0)
            mpi->send(&out, &one, &doubles, &peer, &tag, &world, &error, NULL);
        mpi->recv(in, &one, &doubles, &peer, &tag, &world, statuses, &error);
        if (rank == 1)
            mpi->send(&out, &one, &doubles, &peer, &tag, &world, &error, NULL);
    }
}

static void allreduce(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++)
        mpi->Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* With no other rank to wait for, what a call path adds is not lost in the noise. */
static __attribute__((noinline)) void descend(const struct calls *mpi, int depth, int turn)
{
    if (depth == 0) {
        mpi->Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    } else if (turn & 1) {
        descend(mpi, depth - 1, turn >> 1);
        __asm__ volatile("nop");
    } else {
        descend(mpi, depth - 1, turn >> 1);
    }
    __asm__ volatile("");
}

static void shallow_path(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++)
        descend(mpi, 0, 0);
}

static void deep_paths(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++)
        descend(mpi, 12, i % 4);
}

static void fortran_allreduce(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++)
        mpi->allreduce(&out, in, &one, &doubles, &sum, &world, &error, NULL);
}

/* Rank 0 sends a window of messages, and waits to hear that they have arrived. */
static void window(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        for (int j = 0; j < WINDOW; j++) {
            if (rank == 0)
                mpi->Isend(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[j]);
            else
                mpi->Irecv(&in[j], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[j]);
        }
        mpi->Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        bare.Barrier(MPI_COMM_WORLD);
    }
}

static void fortran_window(const struct calls *mpi, int rounds)
{
    MPI_Fint handles[WINDOW], count = WINDOW;

    for (int i = 0; i < rounds; i++) {
        for (int j = 0; j < WINDOW; j++) {
            if (rank == 0)
                mpi->isend(&out, &one, &doubles, &peer, &tag, &world, &handles[j], &error);
            else
                mpi->irecv(&in[j], &one, &doubles, &peer, &tag, &world, &handles[j], &error);
        }
        mpi->waitall(&count, handles, statuses, &error, NULL, NULL, NULL, NULL);
        bare.Barrier(MPI_COMM_WORLD);
    }
}

static void empty_test(const struct calls *mpi, int rounds)
{
    for (int i = 0, flag; i < rounds; i++)
        mpi->Test(&requests[0], &flag, MPI_STATUS_IGNORE);
}

static void empty_iprobe(const struct calls *mpi, int rounds)
{
    for (int i = 0, flag; i < rounds; i++)
        mpi->Iprobe(peer, NEVER_SENT, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void empty_testany(const struct calls *mpi, int rounds)
{
    for (int i = 0, index, flag; i < rounds; i++)
        mpi->Testany(MANY, requests, &index, &flag, MPI_STATUS_IGNORE);
}

/* Each round, one more request is complete, at a place that moves through the array. */
static void waitany(const struct calls *mpi, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        int index = (int)((i + 0.5) * MANY / rounds);
        MPI_Request pending = requests[index];

        mpi->Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[index]);
        mpi->Recv(in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        mpi->Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        requests[index] = pending;
    }
}

static const struct work {
    const char *name;
    void (*run)(const struct calls *mpi, int rounds);
    int rounds;
    int pending; /* receives that stay posted meanwhile */
} works[] = {
    { "ping-pong", ping_pong, 2000, 0 },
    { "allreduce", allreduce, 2000, 0 },
    { "lone allreduce, 1 path", shallow_path, 2000, 0 },
    { "lone allreduce, 4 deep paths", deep_paths, 2000, 0 },
    { "64 Isend or Irecv + Waitall", window, 100, 0 },
    { "Fortran ping-pong", fortran_ping_pong, 2000, 0 },
    { "Fortran allreduce", fortran_allreduce, 2000, 0 },
    { "Fortran 64 + Waitall", fortran_window, 100, 0 },
    { "empty Test", empty_test, 10000, 1 },
    { "empty Iprobe", empty_iprobe, 10000, 0 },
    { "Testany over 10,000", empty_testany, 20, MANY },
    { "Waitany over 10,000", waitany, 20, MANY },
};

static double time_block(const struct work *work, const struct calls *mpi)
{
    bare.Barrier(MPI_COMM_WORLD);

    double start = now();

    work->run(mpi, work->rounds);
    return (now() - start) * 1e9 / work->rounds;
}

static void measure(const struct work *work)
{
    double plain[BLOCKS], ratio[BLOCKS], added[BLOCKS];

    for (int i = 0; i < work->pending; i++)
        wrapped.Irecv(&in[i], 1, MPI_DOUBLE, peer, NEVER_SENT, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < BLOCKS; i++) {
        double first = time_block(work, i % 2 ? &bare : &wrapped);
        double second = time_block(work, i % 2 ? &wrapped : &bare);

        plain[i] = i % 2 ? first : second;
        added[i] = (i % 2 ? second : first) - plain[i];
        ratio[i] = 1 + added[i] / plain[i];
    }
    for (int i = 0; i < work->pending; i++)
        wrapped.Cancel(&requests[i]);
    wrapped.Waitall(work->pending, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        printf("%-28s %9.0f %9.1f %7.3f   %.3f-%.3f\n", work->name, quantile(plain, BLOCKS, 0.5),
               quantile(added, BLOCKS, 0.5), quantile(ratio, BLOCKS, 0.5),
               quantile(ratio, BLOCKS, 0.25), quantile(ratio, BLOCKS, 0.75));
}

static void *find(void *library, const char *name)
{
    void *found = dlsym(library, name);

    if (!found) {
        fprintf(stderr, "hot_path: %s\n", dlerror());
        exit(2);
    }
    return found;
}

static void find_calls(const char *fortran_copy)
{
    void *library = dlopen(fortran_copy, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);

    if (!library) {
        fprintf(stderr, "hot_path: %s\n", dlerror());
        exit(2);
    }
#define FIND_C(Name)                                                                               \
    *(void **)&bare.Name = find(library, "PMPI_" #Name);                                           \
    *(void **)&wrapped.Name = find(RTLD_DEFAULT, "MPI_" #Name);
#define FIND_FORTRAN(name)                                                                         \
    *(void **)&bare.name = find(library, "mpi_" #name "_");                                        \
    *(void **)&wrapped.name = find(RTLD_DEFAULT, "mpi_" #name "_");
    C_CALLS(FIND_C)
    FORTRAN_CALLS(FIND_FORTRAN)
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: hot_path FORTRAN_COPY [WORD]\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    world = MPI_Comm_c2f(MPI_COMM_WORLD);
    doubles = MPI_Type_c2f(MPI_DOUBLE_PRECISION);
    sum = MPI_Op_c2f(MPI_SUM);
    find_calls(argv[1]);
    if (rank == 0)
        printf("%-28s %9s %9s %7s   %s\n", "", "bare ns", "added ns", "ratio", "quartiles");
    for (size_t i = 0; i < sizeof works / sizeof *works; i++)
        if (argc < 3 || strstr(works[i].name, argv[2]))
            measure(&works[i]);
    MPI_Finalize();
    return 0;
}
