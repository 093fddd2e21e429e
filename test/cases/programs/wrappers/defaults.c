/* Prints what becomes of errors as handlers change, which must be the same without us. With an
 * argument, it ends by the handler that the argument names. */
#include <string.h>

#include "expect.h"

static void on_error(MPI_Comm *comm, int *code, ...)
{
    printf("handler of %s\n", *comm == MPI_COMM_WORLD  ? "world"
                              : *comm == MPI_COMM_SELF ? "self"
                                                       : "another");
}

static int refuse_copy(MPI_Comm comm, int key, void *context, void *in, void *out, int *copied)
{
    return 12345;
}

static void show(int code)
{
    int error_class;

    MPI_Error_class(code, &error_class);
    printf("class %d\n", error_class);
}

static void show_handler(MPI_Comm comm)
{
    MPI_Errhandler handler;

    MPI_Comm_get_errhandler(comm, &handler);
    printf("fatal %d, returns %d\n", handler == MPI_ERRORS_ARE_FATAL, handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
}

static int fail_on(MPI_Comm comm)
{
    return MPI_Send(NULL, 0, MPI_INT, 77, 0, comm);
}

static void end_by(const char *how)
{
    MPI_File file;

    if (!strcmp(how, "default"))
        fail_on(MPI_COMM_WORLD);
    if (!strcmp(how, "deep")) {
        int rank, values[4] = { 0 };

        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Bcast(values, rank ? 1 : 4, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (!strcmp(how, "file")) {
        MPI_File_open(MPI_COMM_SELF, "empty", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
        MPI_File_write(file, NULL, -1, MPI_INT, MPI_STATUS_IGNORE);
    }
#if defined(MPI_ERRORS_ABORT) && (!defined(MPICH) || MPICH_NUMVERSION >= 40100000)
    MPI_Errhandler handler;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    EXPECT(handler == MPI_ERRORS_ABORT);
    fail_on(MPI_COMM_WORLD);
#endif
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    MPI_Comm of_world, of_self, refused;
    int level, key;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    if (argc > 1) {
        end_by(argv[1]);
        return MPI_Finalize();
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &of_world);
    MPI_Comm_dup(MPI_COMM_SELF, &of_self);
    MPI_Comm_create_errhandler(on_error, &handler);
    for (int round = 0; round < 2; round++) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, round ? MPI_ERRORS_RETURN : handler);
        show_handler(MPI_COMM_WORLD);
        show_handler(MPI_COMM_SELF);
        show_handler(of_world);
        show(fail_on(MPI_COMM_WORLD));
#ifdef MPICH
        show(fail_on(of_world));
        show(fail_on(of_self));
        show(fail_on(MPI_COMM_SELF));
        show(fail_on(MPI_COMM_NULL));
#endif
    }
    for (int round = 0; round < 2; round++) {
        MPI_Comm_set_errhandler(MPI_COMM_SELF, round ? handler : MPI_ERRORS_RETURN);
        show_handler(MPI_COMM_SELF);
        show(fail_on(MPI_COMM_NULL));
#if defined(MPICH) && MPICH_NUMVERSION >= 40200000
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        show(fail_on(of_world));
#endif
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
#ifdef MPICH
    show(MPI_Send(&key, 1, (MPI_Datatype)MPI_COMM_WORLD, 0, 0, MPI_COMM_WORLD));
#else
    MPI_Comm_set_errhandler(of_world, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(of_world, key, NULL);
    printf("code %d\n", MPI_Comm_dup(of_world, &refused));
#endif
    MPI_Finalize();
    return 0;
}
