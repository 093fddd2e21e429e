/* matrix FOLDER NAME...: writes one file for each name, and prints "NAME whole" or "NAME differs"
 * after reading it back without MPI. No return code or count is checked, as in most programs.
 *
 * A name is CALL[+OPTION...].SUFFIX, such as iwrite_at+strided.tail; faultfs reads the suffix.
 *   strided  the ranks' blocks are interleaved through a view
 *   derived  the data in memory has gaps
 *   sized    MPI_File_set_size comes first
 *   sync     MPI_File_sync comes last
 *   limit    RLIMIT_FSIZE is LIMIT while the file is open */
#define _GNU_SOURCE

#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { VALUES = 16384, SLAB = VALUES * sizeof(int), BLOCK = 1024, LIMIT = 96 * 1024 };

struct write {
    MPI_File file;
    MPI_Offset offset;
    const int *data;
    int count;
    MPI_Datatype type;
};

static int rank, size;

static bool has(const char *name, const char *word)
{
    return strstr(name, word) != NULL;
}

static bool calls(const char *name, const char *call)
{
    return strcspn(name, "+.") == strlen(call) && strncmp(name, call, strlen(call)) == 0;
}

/* The same in every slab, since a shared pointer may put the slabs in any order. */
static int value_at(int index)
{
    return 0x40404040 | (index % VALUES * 0x01010101 + index % VALUES / 256);
}

/* Each nonblocking write is completed in another way. */
static void complete(MPI_Request *request)
{
    static int turn;
    int done = 0, index;

    switch (turn++ % 8) {
    case 0:
        MPI_Wait(request, MPI_STATUS_IGNORE);
        break;
    case 1:
        MPI_Waitall(1, request, MPI_STATUSES_IGNORE);
        break;
    case 2:
        MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE);
        break;
    case 3:
        MPI_Waitsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
        break;
    case 4:
        while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            continue;
        break;
    case 5:
        while (MPI_Testall(1, request, &done, MPI_STATUSES_IGNORE) == MPI_SUCCESS && !done)
            continue;
        break;
    case 6:
        while (MPI_Testany(1, request, &index, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            continue;
        break;
    default:
        while (MPI_Testsome(1, request, &done, &index, MPI_STATUSES_IGNORE) == MPI_SUCCESS && !done)
            continue;
    }
}

static void write_nonblocking(const char *name, struct write w)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (calls(name, "iwrite"))
        MPI_File_iwrite(w.file, w.data, w.count, w.type, &request);
    else if (calls(name, "iwrite_at"))
        MPI_File_iwrite_at(w.file, w.offset, w.data, w.count, w.type, &request);
    else if (calls(name, "iwrite_all"))
        MPI_File_iwrite_all(w.file, w.data, w.count, w.type, &request);
    else if (calls(name, "iwrite_at_all"))
        MPI_File_iwrite_at_all(w.file, w.offset, w.data, w.count, w.type, &request);
    else if (calls(name, "iwrite_shared"))
        MPI_File_iwrite_shared(w.file, w.data, w.count, w.type, &request);
    complete(&request);
}

static void write_split(const char *name, struct write w)
{
    if (calls(name, "write_all_begin")) {
        MPI_File_write_all_begin(w.file, w.data, w.count, w.type);
        MPI_File_write_all_end(w.file, w.data, MPI_STATUS_IGNORE);
    } else if (calls(name, "write_at_all_begin")) {
        MPI_File_write_at_all_begin(w.file, w.offset, w.data, w.count, w.type);
        MPI_File_write_at_all_end(w.file, w.data, MPI_STATUS_IGNORE);
    } else if (calls(name, "write_ordered_begin")) {
        MPI_File_write_ordered_begin(w.file, w.data, w.count, w.type);
        MPI_File_write_ordered_end(w.file, w.data, MPI_STATUS_IGNORE);
    }
}

static void write_blocking(const char *name, struct write w)
{
    if (calls(name, "write"))
        MPI_File_write(w.file, w.data, w.count, w.type, MPI_STATUS_IGNORE);
    else if (calls(name, "write_at"))
        MPI_File_write_at(w.file, w.offset, w.data, w.count, w.type, MPI_STATUS_IGNORE);
    else if (calls(name, "write_all"))
        MPI_File_write_all(w.file, w.data, w.count, w.type, MPI_STATUS_IGNORE);
    else if (calls(name, "write_at_all"))
        MPI_File_write_at_all(w.file, w.offset, w.data, w.count, w.type, MPI_STATUS_IGNORE);
    else if (calls(name, "write_shared"))
        MPI_File_write_shared(w.file, w.data, w.count, w.type, MPI_STATUS_IGNORE);
    else if (calls(name, "write_ordered"))
        MPI_File_write_ordered(w.file, w.data, w.count, w.type, MPI_STATUS_IGNORE);
}

/* Returns the offset of this rank's slab in the view. */
static MPI_Offset set_view(const char *name, MPI_File file)
{
    if (!has(name, "+strided")) {
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
        return (MPI_Offset)rank * VALUES;
    }
    MPI_Datatype blocks;
    MPI_Type_vector(VALUES / BLOCK, BLOCK, BLOCK * size, MPI_INT, &blocks);
    MPI_Type_commit(&blocks);
    MPI_Offset start = (MPI_Offset)sizeof(int) * BLOCK * rank;
    MPI_File_set_view(file, start, MPI_INT, blocks, "native", MPI_INFO_NULL);
    MPI_Type_free(&blocks);
    return 0;
}

static void write_slab(const char *name, MPI_File file)
{
    static int data[2 * VALUES];
    struct write w = { file, set_view(name, file), data, VALUES, MPI_INT };
    int spacing = has(name, "+derived") ? 2 : 1;

    for (int i = 0; i < VALUES; i++) {
        int block = i / BLOCK, in_file = has(name, "+strided") ? block * size + rank : block;
        data[block * spacing * BLOCK + i % BLOCK] = value_at(in_file * BLOCK + i % BLOCK);
    }
    if (spacing > 1) {
        MPI_Type_vector(VALUES / BLOCK, BLOCK, spacing * BLOCK, MPI_INT, &w.type);
        MPI_Type_commit(&w.type);
        w.count = 1;
    }
    MPI_File_seek(file, w.offset, MPI_SEEK_SET);
    if (name[0] == 'i')
        write_nonblocking(name, w);
    else if (has(name, "_begin"))
        write_split(name, w);
    else
        write_blocking(name, w);
    if (spacing > 1)
        MPI_Type_free(&w.type);
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void write_file(const char *name)
{
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (has(name, "+sized"))
        MPI_File_set_size(file, (MPI_Offset)size * SLAB);
    if (has(name, "+limit"))
        limit_file_size(LIMIT);
    write_slab(name, file);
    if (has(name, "+sync"))
        MPI_File_sync(file);
    MPI_File_close(&file);
    limit_file_size(RLIM_INFINITY);
}

static bool is_whole(const char *name)
{
    FILE *file = fopen(name, "rb");
    int value, index = 0;

    if (!file)
        return false;
    while (fread(&value, sizeof value, 1, file) == 1 && value == value_at(index))
        index++;
    fclose(file);
    return index == size * VALUES;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2 || chdir(argv[1]) != 0)
        MPI_Abort(MPI_COMM_WORLD, 2);
    for (int i = 2; i < argc; i++) {
        errno = ENOSPC; /* stale, so no reason for a finding */
        write_file(argv[i]);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            printf("%s %s\n", argv[i], is_whole(argv[i]) ? "whole" : "differs");
            fflush(stdout);
            unlink(argv[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
