/* Correct. Each kind of callback ends in an MPI call, which at -O2 is a jump. Rank 0 makes the same
 * calls plainly. */
#include "expect.h"

static int barriers;

static int meet(void)
{
    barriers++;
    return MPI_Barrier(MPI_COMM_WORLD);
}

static int on_copy(MPI_Comm comm, int key, void *context, void *in, void *out, int *copied)
{
    *copied = 0;
    return meet();
}

static int on_delete(MPI_Comm comm, int key, void *value, void *context)
{
    return meet();
}

static int on_window_delete(MPI_Win win, int key, void *value, void *context)
{
    return meet();
}

static int on_type_delete(MPI_Datatype type, int key, void *value, void *context)
{
    return meet();
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
    meet();
}

static void on_file_error(MPI_File *file, int *code, ...)
{
    meet();
}

static void reduce(void *in, void *out, int *count, MPI_Datatype *type)
{
    meet();
}

static int on_query(void *context, MPI_Status *status)
{
    MPI_Status_set_cancelled(status, 0);
    return meet();
}

static int on_free(void *context)
{
    return meet();
}

static int on_cancel(void *context, int complete)
{
    return meet();
}

static void call_back(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Datatype type;
    MPI_Status status;
    MPI_Comm copy;
    MPI_File file;
    MPI_Win win;
    MPI_Op op;
    int key, in = 0, out = 0, *cell;

    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm, &cell, &win);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_window_delete, &key, NULL);
    MPI_Win_set_attr(win, key, NULL);
    MPI_Win_free(&win);

    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_free(&copy);

    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, on_type_delete, &key, NULL);
    MPI_Type_set_attr(type, key, NULL);
    MPI_Type_free(&type);

    MPI_Op_create(reduce, 1, &op);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, op);

    MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);

    MPI_File_create_errhandler(on_file_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_File_delete("absent", MPI_INFO_NULL);

    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Send(&in, 1, MPI_INT, 77, 0, comm);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    enum { CALLBACKS = 10 };
    MPI_Comm own;
    int rank, key;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        while (barriers < CALLBACKS + 1)
            meet();
    } else {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        call_back(own);
        EXPECT(barriers == CALLBACKS);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    MPI_Finalize();
    return 0;
}
