/* views [DARRAYS [ODD]]: a correct program that writes through every kind of datatype, as filetype
 * and in memory. Reading back finds data lost unless each byte is looked for where MPI has put it.
 *
 * One argument adds distributed arrays, on which Open MPI's ROMIO crashes. A second adds what any
 * ROMIO gets wrong: types resized to a lower bound other than 0, and pairs with holes. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MEMORY = 1 << 16, COPIES = 3, TYPES_MAX = 64 };

static char memory[MEMORY];
static MPI_Datatype types[TYPES_MAX];
static int type_count, rank;

static void add_arrays(int order, bool darrays)
{
    const int sizes[] = { 7, 11, 5 }, lengths[] = { 3, 4, 2 }, starts[] = { 2, 5, 1 };
    const int ways[][3] = {
        { MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE },
        { MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC },
    };
    const int blocks[] = { MPI_DISTRIBUTE_DFLT_DARG, 4, MPI_DISTRIBUTE_DFLT_DARG };
    const int grid[] = { 2, 3, 1 };

    MPI_Type_create_subarray(3, sizes, lengths, starts, order, MPI_INT, &types[type_count++]);
    for (int way = 0; darrays && way < 2; way++)
        for (int process = 0; process < 6; process++)
            MPI_Type_create_darray(6, process, 3, sizes, ways[way], blocks, grid, order, MPI_INT,
                                   &types[type_count++]);
}

static void add_filetypes(bool darrays, bool odd_bounds)
{
    const int lengths[] = { 2, 1, 1, 3 }, places[] = { 1, 4, 6, 8 };
    const MPI_Aint bytes[] = { 8, 120, 200, 280 };
    MPI_Datatype *next = types;

    MPI_Type_vector(3, 2, 5, MPI_INT, next++);
    MPI_Type_create_hvector(2, 2, 200, types[0], next++);
    MPI_Type_contiguous(3, types[0], next++);
    MPI_Type_indexed(4, lengths, places, types[0], next++);
    MPI_Type_create_hindexed(4, (int[]){ 2, 0, 1, 3 }, bytes, MPI_INT, next++);
    MPI_Type_create_indexed_block(4, 2, places, MPI_INT, next++);
    MPI_Type_create_hindexed_block(4, 1, bytes, types[0], next++);
    MPI_Type_create_struct(4, lengths, bytes,
                           (MPI_Datatype[]){ types[0], MPI_INT, MPI_INT, types[0] }, next++);
    MPI_Type_create_indexed_block(1, 4, (int[]){ 3 }, MPI_INT, next++); /* dense, but not from 0 */
    MPI_Type_create_resized(MPI_INT, 0, 12, next++);
    MPI_Type_create_resized(types[0], odd_bounds ? -8 : 0, 80, next++);
    MPI_Type_create_resized(types[5], odd_bounds ? 4 : 0, 64, next++);
    MPI_Type_dup(types[3], next++);
    type_count = (int)(next - types);
    add_arrays(MPI_ORDER_C, darrays);
    add_arrays(MPI_ORDER_FORTRAN, darrays);
}

/* These are no filetypes: their bytes do not rise, or are no ints. */
static void add_memory_types(bool pairs)
{
    MPI_Type_vector(4, 2, -3, MPI_INT, &types[type_count++]);
    MPI_Type_indexed(3, (int[]){ 1, 1, 1 }, (int[]){ 2, 0, 1 }, MPI_INT, &types[type_count++]);
    MPI_Type_create_resized(types[0], 0, sizeof(int), &types[type_count++]);
    if (pairs) {
        MPI_Type_contiguous(2, MPI_SHORT_INT, &types[type_count++]);
        MPI_Type_contiguous(2, MPI_DOUBLE_INT, &types[type_count++]);
    }
#if MPI_VERSION >= 4
    /* MPICH 4.0's ROMIO takes types with large counts only if they have no holes. */
    const MPI_Count lengths[] = { 2, 3 };
    MPI_Type_vector_c(3, 2, 2, MPI_INT, &types[type_count++]);
    MPI_Type_create_hindexed_c(2, lengths, (MPI_Count[]){ 0, 8 }, MPI_INT, &types[type_count++]);
#endif
}

static MPI_File open_own(const char *name, int mode)
{
    char path[64];
    MPI_File file;

    snprintf(path, sizeof path, "%s.%d", name, rank);
    MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_RDWR | mode, MPI_INFO_NULL,
                  &file);
    return file;
}

static void write_ints(MPI_File file, int count)
{
    MPI_File_write(file, memory + rand() % 1000 * 4, count, MPI_INT, MPI_STATUS_IGNORE);
}

static void move_pointer_every_way(MPI_File file, int ints)
{
    MPI_Request request;
    int read[2];

    write_ints(file, 1);
    write_ints(file, COPIES * ints);
    MPI_File_write_at(file, 1, memory, ints, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_all(file, memory + 8, ints + 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite(file, memory + 16, 3, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_seek(file, 2, MPI_SEEK_SET);
    MPI_File_read(file, read, 2, MPI_INT, MPI_STATUS_IGNORE);
    write_ints(file, ints);
    MPI_File_seek(file, -3, MPI_SEEK_CUR);
    write_ints(file, 2);
    MPI_File_seek(file, 0, MPI_SEEK_END);
    write_ints(file, 2);
}

static void write_through_views(int filetype_count)
{
    MPI_File file = open_own("views", 0);
    int size;

    for (int i = 0; i < filetype_count; i++) {
        MPI_Type_size(types[i], &size);
        MPI_File_set_size(file, 0);
        MPI_File_set_view(file, 20, MPI_INT, types[i], "native", MPI_INFO_NULL);
        move_pointer_every_way(file, size / (int)sizeof(int));
    }
    MPI_File_set_view(file, 0, types[0], types[1], "native", MPI_INFO_NULL); /* an etype's holes */
    MPI_File_write_at(file, 3, memory, 2, types[0], MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void append_from_memory(void)
{
    MPI_File file = open_own("views", MPI_MODE_APPEND);
    MPI_Request request;

    for (int i = 0; i < type_count; i++)
        MPI_File_write(file, memory + MEMORY / 2, COPIES, types[i], MPI_STATUS_IGNORE);
    MPI_File_iwrite(file, memory, COPIES, types[1], &request);
    MPI_Type_free(&types[1]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* To walk this view up to the pointer would take a minute for each write. */
static void write_far_into_a_cyclic_view(void)
{
    MPI_File file = open_own("cyclic", MPI_MODE_DELETE_ON_CLOSE);
    MPI_Datatype cyclic;

    MPI_Type_create_resized(MPI_INT, 0, 8, &cyclic);
    MPI_Type_commit(&cyclic);
    MPI_File_set_view(file, 0, MPI_INT, cyclic, "native", MPI_INFO_NULL);
    MPI_File_seek(file, (MPI_Offset)1 << 36, MPI_SEEK_SET);
    for (int i = 0; i < 20; i++)
        write_ints(file, 10);
    MPI_File_close(&file);
    MPI_Type_free(&cyclic);
}

static void write_past_2_gib_of_one_filetype(void)
{
    enum { GIB = 1 << 28 }; /* in ints */
    MPI_File file = open_own("huge", MPI_MODE_DELETE_ON_CLOSE);
    MPI_Datatype records;

    MPI_Type_vector(3, GIB, GIB + 1, MPI_INT, &records);
    MPI_Type_commit(&records);
    MPI_File_set_view(file, 0, MPI_INT, records, "native", MPI_INFO_NULL);
    MPI_File_write_at(file, (MPI_Offset)5 * GIB / 2, memory, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&records);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < MEMORY; i++)
        memory[i] = (char)(1 + rand() % 255);
    add_filetypes(argc > 1, argc > 2);
    int filetype_count = type_count;
    add_memory_types(argc > 2);
    for (int i = 0; i < type_count; i++)
        MPI_Type_commit(&types[i]);
    write_through_views(filetype_count);
    append_from_memory();
    write_far_into_a_cyclic_view();
    write_past_2_gib_of_one_filetype();
    MPI_Finalize();
    return 0;
}
