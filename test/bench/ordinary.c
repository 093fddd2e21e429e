/* What checking ordinary files costs. Run on two ranks under the preload, so that extents are kept:
 * blocks of checked and of bare calls alternate, and the median of the pairs is printed.
 *
 *   ordinary FOLDER */
#include "measure.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAIRS = 301, LINE = 64, WRITE_SLOT = 15, FILES = 1000000 };

static char line[LINE], path[4096];
static FILE *stream;
static __typeof__(write) *writes[2], *write_now;
static void *flushes[2], **stdio_table;

static void call_write(void)
{
    write_now(fileno(stream), line, LINE);
}

static void call_fprintf(void)
{
    fprintf(stream, "%d %s\n", LINE, "atoms");
}

static void call_fwrite(void)
{
    fwrite(line, 1, LINE, stream);
}

static void call_putc(void)
{
    putc('x', stream);
}

static void measure(const char *name, void (*call)(void), int count, const char *target)
{
    double bare[PAIRS], more[PAIRS], ratios[PAIRS];

    for (int pair = 0; pair < PAIRS; pair++) {
        double times[2];
        for (int turn = 0; turn < 2; turn++) {
            int side = (pair + turn) % 2;
            write_now = writes[side];
            stdio_table[WRITE_SLOT] = flushes[side];
            double start = now();
            for (int i = 0; i < count; i++)
                call();
            times[side] = (now() - start) / count;
        }
        bare[pair] = times[0];
        more[pair] = times[1] - times[0];
        ratios[pair] = times[1] / times[0];
    }
    printf("%-26s %9.1f ns bare %+7.1f ns %7.3f x   (target %s)\n", name,
           quantile(bare, PAIRS, 0.5) * 1e9, quantile(more, PAIRS, 0.5) * 1e9,
           quantile(ratios, PAIRS, 0.5), target);
}

static long resident_kib(void)
{
    char text[128] = "0 0";
    FILE *file = fopen("/proc/self/statm", "r");

    fgets(text, sizeof text, file);
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static double time_files(void *libc, int count)
{
    __typeof__(open) *open_now = libc ? dlsym(libc, "open") : open;
    __typeof__(close) *close_now = libc ? dlsym(libc, "close") : close;
    double start = now();

    for (int i = 0; i < count; i++) {
        int file = open_now(path, O_WRONLY | O_CREAT, 0600);
        writes[!libc](file, line, LINE);
        close_now(file);
        unlink(path);
    }
    return (now() - start) / count;
}

static void measure_all(void)
{
    void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

    stdio_table = dlsym(libc, "_IO_file_jumps");
    mprotect((void *)((uintptr_t)&stdio_table[WRITE_SLOT] & -page), page, PROT_READ | PROT_WRITE);
    flushes[0] = dlsym(libc, "_IO_file_write");
    flushes[1] = stdio_table[WRITE_SLOT];
    writes[0] = dlsym(libc, "write");
    writes[1] = write;
    memset(line, 'x', LINE);
    stream = fopen(path, "w");
    unlink(path);
    measure("64 B write", call_write, 1000, "+20 ns");
    measure("fprintf", call_fprintf, 5000, "1.05");
    measure("64 B fwrite", call_fwrite, 2048, "1.05");
    measure("putc", call_putc, 65536, "1.05");
    stdio_table[WRITE_SLOT] = flushes[1];
    fclose(stream);

    double bare = time_files(libc, FILES / 10);
    time_files(NULL, FILES / 100);
    long before = resident_kib();
    double checked = time_files(NULL, FILES);
    printf("%-26s %9.1f us bare %+7.1f us; memory %+ld KiB over a million files\n",
           "open, write, close, unlink", bare * 1e6, (checked - bare) * 1e6,
           resident_kib() - before);
}

int main(int argc, char **argv)
{
    int rank;

    if (argc != 2) {
        fputs("usage: ordinary FOLDER\n", stderr);
        return 2;
    }
    snprintf(path, sizeof path, "%s/mpiwhy-bench-%d", argv[1], (int)getpid());
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        measure_all();
    MPI_Finalize();
    return 0;
}
