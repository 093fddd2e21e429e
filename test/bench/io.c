/* What the default MPI-IO checks cost. Run on one rank under the preload: blocks of wrapped and of
 * bare calls alternate, and the median of the ratios of neighbouring blocks is printed.
 *
 *   io FOLDER */
#include "measure.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAIRS = 301, KIB = 1024, MIB = KIB * KIB, BLOCK_BYTES = 4 * MIB };

/* The functions of one side of the comparison. */
struct calls {
    __typeof__(MPI_File_write_at) *write_at;
    __typeof__(MPI_File_write) *write;
};

struct work {
    const char *name;
    int bytes;
    int at_offsets;
    double target;
};

static char data[MIB];

/* Seconds for one call. The pages exist already, which is the fastest case for the bare call. */
static double time_block(const struct calls *calls, const struct work *work, MPI_File file)
{
    int count = BLOCK_BYTES / work->bytes;

    MPI_File_seek(file, 0, MPI_SEEK_SET);
    double start = now();
    for (int i = 0; i < count; i++) {
        if (work->at_offsets)
            calls->write_at(file, (MPI_Offset)i * work->bytes, data, work->bytes, MPI_BYTE,
                            MPI_STATUS_IGNORE);
        else
            calls->write(file, data, work->bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    return (now() - start) / count;
}

static void measure(const struct calls sides[2], const struct work *work, MPI_File file)
{
    double bare[PAIRS], ratios[PAIRS];

    time_block(&sides[1], work, file);
    for (int pair = 0; pair < PAIRS; pair++) {
        double times[2];
        for (int turn = 0; turn < 2; turn++)
            times[(pair + turn) % 2] = time_block(&sides[(pair + turn) % 2], work, file);
        bare[pair] = times[0];
        ratios[pair] = times[1] / times[0];
    }
    printf("%-26s %9.2f us bare %7.3f x   (target %.2f)\n", work->name,
           quantile(bare, PAIRS, 0.5) * 1e6, quantile(ratios, PAIRS, 0.5), work->target);
}

/* From the library that holds a function that no tool wraps. */
static void *bare_function(const char *name)
{
    Dl_info library;

    if (!dladdr(dlsym(RTLD_NEXT, "PMPI_Get_version"), &library))
        return NULL;
    return dlsym(dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}

int main(int argc, char **argv)
{
    static const struct work works[] = {
        { "1 MiB MPI_File_write_at", MIB, 1, 1.02 },
        { "1 MiB MPI_File_write", MIB, 0, 1.02 },
        { "4 KiB MPI_File_write_at", 4 * KIB, 1, 1.15 },
        { "4 KiB MPI_File_write", 4 * KIB, 0, 1.15 },
    };
    const struct calls sides[2] = {
        { bare_function("PMPI_File_write_at"), bare_function("PMPI_File_write") },
        { MPI_File_write_at, MPI_File_write },
    };
    char path[4096];
    MPI_File file;

    if (argc != 2 || !sides[0].write_at || !sides[0].write) {
        fputs("usage: io FOLDER, with an MPI that is linked dynamically\n", stderr);
        return 2;
    }
    snprintf(path, sizeof path, "%s/mpiwhy-bench-%d", argv[1], (int)getpid());
    memset(data, 'x', sizeof data);
    MPI_Init(&argc, &argv);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (size_t i = 0; i < sizeof works / sizeof works[0]; i++)
        measure(sides, &works[i], file);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
