/* scenarios FILE...: on three ranks, plays for each file the scenario that its name gives, up to
 * the first dot. Those that begin with "ok" are correct programs. */
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SLAB = 4096, RANKS = 3, WRITING = MPI_MODE_CREATE | MPI_MODE_RDWR };

static const MPI_Offset FAR = INT64_C(5) << 30;
static char slab[SLAB];
static const char *name;
static int rank;
static MPI_File file;

static void open_on(MPI_Comm comm, int mode)
{
    MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file);
}

static void put(MPI_Offset slot)
{
    MPI_File_write_at(file, slot * SLAB, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE); /* put */
}

static void reopen(MPI_Comm comm, int mode)
{
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    open_on(comm, mode);
}

static void limit_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void view_every_third_int(int column)
{
    MPI_Datatype type;
    MPI_Type_vector(SLAB / sizeof(int), 1, RANKS, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, (MPI_Offset)sizeof(int) * column, MPI_INT, type, "native",
                      MPI_INFO_NULL);
    MPI_Type_free(&type);
}

static void overlap_between_barriers(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    put(rank % 2);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void overlap_collective(void)
{
    MPI_Offset offset = (MPI_Offset)rank * SLAB - (rank == 2);
    MPI_File_write_at_all(file, offset, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void overlap_late_in_loop(void)
{
    for (int step = 0; step < 1000; step++) {
        MPI_Offset slot = rank == 1 && step == 900 ? RANKS * step : RANKS * step + rank;
        MPI_File_write_at(file, slot * 16, slab, 16, MPI_BYTE, MPI_STATUS_IGNORE);
        if (step % 300 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void overlap_wrapped_offset(void)
{
    uint32_t offset = (uint32_t)rank << 31;
    MPI_File_write_at(file, offset, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void overlap_same_view(void)
{
    view_every_third_int(rank % 2);
    MPI_File_write(file, slab, SLAB / sizeof(int), MPI_INT, MPI_STATUS_IGNORE);
}

static void overlap_still_pending(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_File_iwrite(file, slab, SLAB, MPI_BYTE, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2)
        put(0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The header is the same on all ranks, but what follows it from the same line is not. */
static void overlap_after_same_header(void)
{
    for (int i = 0; i < 2; i++)
        MPI_File_write(file, i ? slab : "header", i ? SLAB : 6, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void copies_of_header(void)
{
    for (int i = 0; i < 2; i++)
        MPI_File_write_at(file, i ? 6 + rank * SLAB : 0, i ? slab : "header", i ? SLAB : 6,
                          MPI_BYTE, MPI_STATUS_IGNORE);
}

static void copies_by_some_ranks(void)
{
    static const char same[SLAB] = "the same";

    for (int step = 0; rank != 1 && step < 100; step++)
        MPI_File_write_at(file, 2 * step * SLAB, same, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void copies_after_own_slab(void)
{
    static const char same[SLAB] = "the same";

    for (int i = 0; i < 2; i++)
        MPI_File_write_at(file, (i ? RANKS : rank) * SLAB, i ? same : slab, SLAB, MPI_BYTE,
                          MPI_STATUS_IGNORE);
}

static void atomic_overlap(void)
{
    MPI_File_set_atomicity(file, 1);
    put(0);
}

static void truncated_by_another_open(void)
{
    MPI_File other;

    put(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, name, WRITING, MPI_INFO_NULL, &other);
    MPI_File_set_size(other, 10);
    MPI_File_close(&other);
}

/* ROMIO puts these bytes elsewhere than the standard says. */
static void shifted_view(void)
{
    MPI_Datatype block, resized;

    MPI_Type_create_indexed_block(1, 2, (int[]){ 4 }, MPI_INT, &block);
    MPI_Type_create_resized(block, 8, 64, &resized);
    MPI_Type_commit(&resized);
    MPI_File_set_view(file, (MPI_Offset)rank * SLAB, MPI_INT, resized, "native", MPI_INFO_NULL);
    MPI_File_write_at(file, 0, slab, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Type_free(&resized);
    MPI_Type_free(&block);
}

/* Memory that MPI has read, and that the CPU cannot, as on a device. */
static void device_memory(void)
{
    char *device = mmap(NULL, SLAB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Datatype types[2] = { MPI_INT };
    int fd = open(name, O_RDONLY);
    char found[32];

    MPI_Type_vector(4, 1, 2, MPI_INT, &types[1]);
    MPI_Type_commit(&types[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Request request;
        MPI_Offset offset = (MPI_Offset)(i * RANKS + rank) * 32;
        mprotect(device, SLAB, PROT_READ | PROT_WRITE);
        memcpy(device, slab, SLAB);
        MPI_File_iwrite_at(file, offset, device, i ? 2 : 8, types[i], &request);
        while (pread(fd, found, sizeof found, offset) < 32 || memcmp(found, slab, 32) != 0)
            sched_yield();
        mprotect(device, SLAB, PROT_NONE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&types[1]);
    close(fd);
}

static void take_turns(MPI_Comm comm)
{
    for (int turn = 0; turn < RANKS; turn++) {
        if (turn == rank)
            put(0);
        if (comm == MPI_COMM_NULL)
            MPI_File_sync(file);
        else
            MPI_Barrier(comm);
    }
}

static void ok_barrier(void)
{
    take_turns(MPI_COMM_WORLD);
}

static void ok_sync(void)
{
    take_turns(MPI_COMM_NULL);
}

static void ok_other_communicator(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    take_turns(copy);
    MPI_Comm_free(&copy);
}

static void ok_token(void)
{
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 1)
        put(0);
    if (rank < RANKS - 1)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void ok_own_opens(void)
{
    reopen(MPI_COMM_SELF, WRITING);
    put(rank);
}

static void ok_truncate(void)
{
    put(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_set_size(file, SLAB + 10);
}

static void ok_preallocate(void)
{
    MPI_File_preallocate(file, 8 * SLAB);
    put(rank);
}

static void ok_append(void)
{
    put(rank);
    reopen(MPI_COMM_WORLD, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    MPI_File_write_ordered(file, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void ok_replaced(void)
{
    put(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && rename(name, "moved-away") == 0)
        fclose(fopen(name, "w"));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void ok_emptied_after_close(void)
{
    if (rank > 0)
        put(rank - 1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_close(&file);
    if (rank == 0)
        fclose(fopen(name, "w"));
}

static void ok_temporary(void)
{
    reopen(MPI_COMM_WORLD, WRITING | MPI_MODE_DELETE_ON_CLOSE);
    put(rank);
}

static void ok_far(void)
{
    MPI_File_set_size(file, FAR);
    reopen(MPI_COMM_WORLD, WRITING);
    MPI_File_seek(file, FAR + (MPI_Offset)rank * SLAB, MPI_SEEK_SET);
    MPI_File_write(file, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, FAR + (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void ok_nothing(void)
{
    MPI_File_write_at_all(file, FAR, slab, 0, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, FAR, slab, 0, MPI_INT, MPI_STATUS_IGNORE);
}

static void ok_external32(void)
{
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_write_at(file, (MPI_Offset)rank * 8, "abcdefghijklmnopqrstuvwxyz012345", 8, MPI_INT,
                      MPI_STATUS_IGNORE);
}

static void ok_retried(void)
{
    limit_size(SLAB + 100);
    put(rank);
    limit_size(RLIM_INFINITY);
    put(rank);
}

/* MPICH miscounts the references to a handler that files inherit, unless it is its own. */
static void ok_fatal_errors(void)
{
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < 3; i++)
        reopen(MPI_COMM_WORLD, WRITING);
    put(rank);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
}

static void skip_slab(void)
{
    put(rank == 2 ? 3 : rank);
}

static void write_two_and_a_half_slabs(void)
{
    MPI_File_write_at(file, (MPI_Offset)rank * SLAB, slab, rank == 2 ? SLAB / 2 : SLAB, MPI_BYTE,
                      MPI_STATUS_IGNORE);
    reopen(MPI_COMM_WORLD, MPI_MODE_RDONLY);
}

#include "scenarios_reading.h"

static void lose_many(void)
{
    limit_size(SLAB);
    for (int slot = 0; rank == 1 && slot <= 20000; slot++)
        put(slot);
    limit_size(RLIM_INFINITY);
}

/* 3 GiB of zeros, at an offset past 4 GiB. Nearly all of it is over the limit. */
static void lose_huge(void)
{
    enum { VALUES = 3 << 27 };
    if (rank != 1)
        return;
    void *zeros = mmap(NULL, VALUES * sizeof(double), PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    limit_size((rlim_t)FAR + (1 << 20));
    MPI_File_write_at(file, FAR, zeros, VALUES, MPI_DOUBLE, MPI_STATUS_IGNORE);
    limit_size(RLIM_INFINITY);
}

static void rank_1_writes(void)
{
    if (rank == 1)
        put(0);
}

/* Prints all that a wrapper could disturb. */
static void show_effects(void)
{
    MPI_Status status = { .MPI_TAG = 77 };
    MPI_Offset position;
    int count;

    if (rank != 0)
        return;
    errno = EXDEV;
    int result = MPI_File_write(file, slab, 100, MPI_INT, &status);
    printf("write %d errno %d\n", result, errno);
    limit_size(600);
    result = MPI_File_write(file, slab, 100, MPI_INT, &status);
    int error_number = errno;
    limit_size(RLIM_INFINITY);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_File_get_position(file, &position);
    printf("write %d errno %d count %d tag %d position %lld\n", result != MPI_SUCCESS, error_number,
           count, status.MPI_TAG, (long long)position);
    result = MPI_File_write(file, slab, 1, MPI_DATATYPE_NULL, &status);
    printf("no type %d\n", result != MPI_SUCCESS);
}

#define NAMED(function) #function, function

static const struct {
    const char *name;
    void (*play)(void);
} scenarios[] = {
    { NAMED(overlap_between_barriers) },
    { NAMED(overlap_collective) },
    { NAMED(overlap_late_in_loop) },
    { NAMED(overlap_wrapped_offset) },
    { NAMED(overlap_same_view) },
    { NAMED(overlap_still_pending) },
    { NAMED(overlap_after_same_header) },
    { NAMED(copies_of_header) },
    { NAMED(copies_by_some_ranks) },
    { NAMED(copies_after_own_slab) },
    { NAMED(shifted_view) },
    { NAMED(device_memory) },
    { NAMED(atomic_overlap) },
    { NAMED(truncated_by_another_open) },
    { NAMED(ok_barrier) },
    { NAMED(ok_sync) },
    { NAMED(ok_other_communicator) },
    { NAMED(ok_token) },
    { NAMED(ok_own_opens) },
    { NAMED(ok_truncate) },
    { NAMED(ok_preallocate) },
    { NAMED(ok_append) },
    { NAMED(ok_replaced) },
    { NAMED(ok_emptied_after_close) },
    { NAMED(ok_temporary) },
    { NAMED(ok_far) },
    { NAMED(ok_nothing) },
    { NAMED(ok_external32) },
    { NAMED(ok_retried) },
    { NAMED(ok_fatal_errors) },
    { NAMED(skip_slab) },
    { NAMED(read_ignored) },
    { NAMED(read_checked) },
    { NAMED(read_split) },
    { NAMED(read_nonblocking) },
    { NAMED(read_ordered) },
    { NAMED(read_interleaved) },
    { NAMED(read_after_loss) },
    { NAMED(open_missing) },
    { NAMED(use_missing) },
    { NAMED(write_read_only) },
    { NAMED(lose_many) },
    { NAMED(lose_huge) },
    { NAMED(rank_1_writes) },
    { NAMED(show_effects) },
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    signal(SIGXFSZ, SIG_IGN);
    memset(slab, 'a' + rank, sizeof slab);
    for (int i = 1; i < argc; i++) {
        const char *base = basename(name = argv[i]);
        size_t k = 0, length = strcspn(base, ".");
        while (strlen(scenarios[k].name) != length || strncmp(scenarios[k].name, base, length) != 0)
            if (++k == sizeof scenarios / sizeof scenarios[0])
                MPI_Abort(MPI_COMM_WORLD, 2);
        open_on(MPI_COMM_WORLD, WRITING);
        scenarios[k].play();
        if (file != MPI_FILE_NULL)
            MPI_File_close(&file);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
