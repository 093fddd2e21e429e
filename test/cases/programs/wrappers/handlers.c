/* Correct. What a program can see of error handlers is as MPI would have it. */
#include <setjmp.h>

#include "expect.h"

static jmp_buf way_out;

static void leave_by_jump(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    longjmp(way_out, 1);
}

static void expect_handler(MPI_Comm comm, MPI_Errhandler expected)
{
    MPI_Errhandler handler;

    MPI_Comm_get_errhandler(comm, &handler);
    EXPECT(handler == expected);
    MPI_Errhandler_free(&handler);
}

static void reopen_with_fatal_errors(void)
{
    MPI_Errhandler handler;
    MPI_File file;

    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < 4; i++) {
        MPI_File_open(MPI_COMM_WORLD, "empty", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
        MPI_File_get_errhandler(file, &handler);
        EXPECT(handler == MPI_ERRORS_ARE_FATAL);
        MPI_File_close(&file);
    }
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    MPI_Comm copy;
    MPI_Win win;
    int *cell, error_class;

    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int i = 0; i < 10; i++) {
        expect_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        expect_handler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
        expect_handler(copy, MPI_ERRORS_ARE_FATAL);
    }
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    MPI_Win_get_errhandler(win, &handler);
    EXPECT(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_free(&win);
    reopen_with_fatal_errors();

    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++) {
        MPI_Error_class(MPI_Send(&i, 1, MPI_INT, 77, 0, copy), &error_class);
        EXPECT(error_class == MPI_ERR_RANK);
        MPI_Error_class(MPI_Send(&i, 1, MPI_INT, 0, -5, copy), &error_class);
        EXPECT(error_class == MPI_ERR_TAG);
        MPI_Error_class(MPI_Send(&i, 1, MPI_DATATYPE_NULL, 0, 0, copy), &error_class);
        EXPECT(error_class == MPI_ERR_TYPE);
    }

    MPI_Comm_create_errhandler(leave_by_jump, &handler);
    MPI_Comm_set_errhandler(copy, handler);
    if (!setjmp(way_out))
        MPI_Send(cell, 1, MPI_INT, 77, 0, copy);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
