/* A library that is an MPI of no known family, or with -DPROGRAM a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                 long k, long l);

#ifdef PROGRAM
int main(int argc, char **argv)
{
    printf("%d ", MPI_Init(&argc, &argv));
    printf("%d\n", MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
    return 0;
}
#else
int MPI_Init(int *argc, char ***argv)
{
    return argv ? *argc : 0;
}

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                 long k, long l)
{
    return (int)(a + b + c + d + e + f + g + h + i + j + k + 100 * l);
}
#endif
