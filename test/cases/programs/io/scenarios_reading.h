/* The scenarios of scenarios.c that read, or use a file that they cannot. */

static void read_ignored(void)
{
    write_two_and_a_half_slabs();
    MPI_File_read_at(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void read_checked(void)
{
    MPI_Status status;
    write_two_and_a_half_slabs();
    MPI_File_read_at(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE, &status);
}

static void read_split(void)
{
    write_two_and_a_half_slabs();
    MPI_File_read_at_all_begin(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE);
    MPI_File_read_at_all_end(file, slab, MPI_STATUS_IGNORE);
}

static void read_nonblocking(void)
{
    MPI_Request request;
    write_two_and_a_half_slabs();
    MPI_File_iread_at(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void read_ordered(void)
{
    write_two_and_a_half_slabs();
    MPI_File_read_ordered(file, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

/* Every MPI that was tried claims the full count here. */
static void read_interleaved(void)
{
    MPI_Status status;
    int count;
    write_two_and_a_half_slabs();
    view_every_third_int(rank);
    MPI_File_read_all(file, slab, SLAB / sizeof(int), MPI_INT, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    if (rank == 0)
        printf("interleaved count %s\n", count == SLAB ? "full" : "short");
}

static void read_after_loss(void)
{
    limit_size(2 * SLAB + 100);
    put(rank);
    limit_size(RLIM_INFINITY);
    reopen(MPI_COMM_WORLD, MPI_MODE_RDONLY);
    MPI_File_read_at(file, (MPI_Offset)rank * SLAB, slab, SLAB, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void open_missing(void)
{
    MPI_File_close(&file);
    if (rank == 0)
        MPI_File_delete(name, MPI_INFO_NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    open_on(MPI_COMM_WORLD, MPI_MODE_WRONLY);
    file = MPI_FILE_NULL;
}

static void use_missing(void)
{
    open_missing();
    put(rank);
}

static void write_read_only(void)
{
    reopen(MPI_COMM_WORLD, MPI_MODE_RDONLY);
    if (rank == 1)
        put(rank);
}
