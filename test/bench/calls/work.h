/* The rows of the benchmark of calls. */
#ifndef MPIWHY_BENCH_CALLS_WORK_H
#define MPIWHY_BENCH_CALLS_WORK_H

#include <mpi.h>
#include <stdbool.h>

/* clang-format off */
#define C_CALLS(X)                                                                                 \
    X(Send) X(Recv) X(Sendrecv) X(Isend) X(Irecv) X(Iprobe) X(Mprobe) X(Mrecv) X(Cancel)           \
    X(Wait) X(Waitall) X(Waitany) X(Test) X(Testany) X(Testall) X(Testsome)                        \
    X(Send_init) X(Recv_init) X(Startall) X(Request_free) X(Type_vector) X(Type_commit)            \
    X(Type_free) X(Barrier) X(Bcast) X(Allreduce) X(Iallreduce) X(Allgather) X(Alltoallv)          \
    X(Put) X(Fetch_and_op) X(Win_flush) X(Win_lock) X(Win_unlock)
/* clang-format on */
#define FORTRAN_CALLS(X) X(send) X(recv) X(allreduce) X(isend) X(irecv) X(waitall)

typedef void fortran_call(void *, void *, void *, void *, void *, void *, void *, void *);

#define C_POINTER(Name) __typeof__(MPI_##Name) *(Name);
#define FORTRAN_POINTER(name) fortran_call *(name);
struct calls {
    C_CALLS(C_POINTER)
    FORTRAN_CALLS(FORTRAN_POINTER)
};

struct work {
    const char *name;
    void (*run)(const struct calls *mpi, const struct work *work);
    int rounds;  /* in a block; times are given for one */
    int size;    /* of its arrays, or whatever else it has several of */
    int pending; /* receives that stay posted in `requests` meanwhile */
};

enum { MANY = 10000, NEVER_SENT = 99 };

extern struct calls bare;
extern int rank, peer;
extern double out, in[MANY];
extern MPI_Request requests[2 * MANY];

/* Each list ends with a row that has no name. The last is for one rank, with threads. */
extern const struct work message_works[], collective_works[], request_works[], thread_works[];

#endif
