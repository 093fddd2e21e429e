/* Correct. Uses a session and partitioned communication, which are not recorded. Rank 1 keeps rank
 * 0 waiting until the file that the argument names is there. */
#include <unistd.h>

#include "expect.h"

#ifdef MPI_SESSION_NULL
static void hold_back(int rank, const char *signal_file)
{
    while (rank == 1 && unlink(signal_file) != 0)
        usleep(10000);
}

int main(int argc, char **argv)
{
    MPI_Session session;
    MPI_Request request;
    MPI_Group all;
    MPI_Comm comm;
    int rank, data[2] = { 0 };

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    if (rank == 0)
        MPI_Precv_init(data, 2, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Psend_init(data, 2, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    hold_back(rank, argv[1]);
    if (rank == 1) {
        data[1] = 5;
        MPI_Pready_range(0, 1, request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(data[1] == 5);
    MPI_Request_free(&request);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
    MPI_Finalize();
    return 0;
}
#else
int main(void)
{
    return 77;
}
#endif
