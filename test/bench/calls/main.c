/* What a preload adds to MPI's shortest calls. The ranks alternate blocks of calls that go through
 * the preload with blocks that go straight to the library, and rank 0 prints the medians: the
 * bare time, the added time, and their ratio.
 *
 *   calls FORTRAN_COPY [PATTERN]     only the rows whose name matches the extended expression
 *
 * Two ranks make most rows. One rank makes those with threads.
 *
 * Fortran's bindings call the C functions by name, so the bare ones are those of a copy of the
 * binding library that is bound straight to MPI. */
#include "../measure.h"
#include "work.h"

#include <dlfcn.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

/* A row ends after SECONDS, if it has its fewest samples by then. */
enum { SAMPLES_MIN = 7, SAMPLES_MAX = 301, WARM_UP_BLOCKS = 3 };
#define SECONDS 0.5

struct calls bare;
int rank, peer;
double out, in[MANY];
MPI_Request requests[2 * MANY];
static struct calls wrapped;

static double time_block(const struct work *work, const struct calls *mpi)
{
    bare.Barrier(MPI_COMM_WORLD);

    double start = now();

    work->run(mpi, work);
    return (now() - start) * 1e9 / work->rounds;
}

static bool goes_on(int samples, double start)
{
    int more = samples < SAMPLES_MIN || (samples < SAMPLES_MAX && now() - start < SECONDS);

    bare.Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return more;
}

static void measure(const struct work *work)
{
    double plain[SAMPLES_MAX], ratio[SAMPLES_MAX], added[SAMPLES_MAX];
    int n = 0;

    for (int i = 0; i < work->pending; i++)
        wrapped.Irecv(&in[i % MANY], 1, MPI_DOUBLE, peer, NEVER_SENT, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < WARM_UP_BLOCKS; i++)
        time_block(work, &wrapped);
    for (double start = now(); goes_on(n, start); n++) {
        /* In this order, so that neither a drift nor a block's place favours one side. */
        double first = time_block(work, &wrapped);
        double between = time_block(work, &bare) + time_block(work, &bare);

        plain[n] = between / 2;
        added[n] = (first + time_block(work, &wrapped)) / 2 - plain[n];
        ratio[n] = 1 + added[n] / plain[n];
    }
    for (int i = 0; i < work->pending; i++)
        wrapped.Cancel(&requests[i]);
    wrapped.Waitall(work->pending, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        printf("%s\t%f\t%f\t%f\n", work->name, quantile(plain, n, 0.5), quantile(added, n, 0.5),
               quantile(ratio, n, 0.5));
    fflush(stdout);
}

static void measure_all(const struct work *works, const regex_t *wanted)
{
    for (; works->name; works++)
        if (regexec(wanted, works->name, 0, NULL, 0) == 0)
            measure(works);
}

static void *found_or_exit(void *found)
{
    if (!found) {
        fprintf(stderr, "calls: %s\n", dlerror());
        exit(2);
    }
    return found;
}

static void find_calls(const char *fortran_copy)
{
    void *library = found_or_exit(dlopen(fortran_copy, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND));

#define FIND_C(Name)                                                                               \
    *(void **)&bare.Name = found_or_exit(dlsym(library, "PMPI_" #Name));                           \
    *(void **)&wrapped.Name = found_or_exit(dlsym(RTLD_DEFAULT, "MPI_" #Name));
#define FIND_FORTRAN(name)                                                                         \
    *(void **)&bare.name = found_or_exit(dlsym(library, "mpi_" #name "_"));                        \
    *(void **)&wrapped.name = found_or_exit(dlsym(RTLD_DEFAULT, "mpi_" #name "_"));
    C_CALLS(FIND_C)
    FORTRAN_CALLS(FIND_FORTRAN)
}

int main(int argc, char **argv)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    bool is_alone = !size || strcmp(size, "1") == 0;
    regex_t wanted;
    int level;

    if (argc < 2 || regcomp(&wanted, argc > 2 ? argv[2] : "", REG_EXTENDED | REG_NOSUB) != 0) {
        fprintf(stderr, "usage: calls FORTRAN_COPY [PATTERN]\n");
        return 2;
    }
    MPI_Init_thread(&argc, &argv, is_alone ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = is_alone ? 0 : 1 - rank;
    find_calls(argv[1]);
    if (is_alone) {
        measure_all(thread_works, &wanted);
    } else {
        measure_all(message_works, &wanted);
        measure_all(collective_works, &wanted);
        measure_all(request_works, &wanted);
    }
    regfree(&wanted);
    MPI_Finalize();
    return 0;
}
