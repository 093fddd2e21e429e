/* Links MPI, and never starts it. */
#include <mpi.h>

int main(void)
{
    int major, minor;
    return MPI_Get_version(&major, &minor);
}
