/* Rows of sends, receives and one-sided accesses, each of 8 bytes. */
#include "work.h"

enum { WINDOW = 64, COMMUNICATORS = 1000 };

static inline void bounce(const struct calls *mpi, MPI_Datatype type, int source, int tag,
                          MPI_Comm comm)
{
    if (rank == 0)
        mpi->Send(&out, 1, type, peer, 0, comm);
    mpi->Recv(in, 1, type, source, tag, comm, MPI_STATUS_IGNORE);
    if (rank == 1)
        mpi->Send(&out, 1, type, peer, 0, comm);
}

static void ping_pong(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        bounce(mpi, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
}

static void wildcards(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        bounce(mpi, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);
}

/* With a size, the type is made anew for each round. */
static void derived_type(const struct calls *mpi, const struct work *work)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;

    for (int i = 0; i < work->rounds; i++) {
        if (type == MPI_DATATYPE_NULL) {
            mpi->Type_vector(2, 1, 1, MPI_INT, &type);
            mpi->Type_commit(&type);
        }
        bounce(mpi, type, peer, 0, MPI_COMM_WORLD);
        if (work->size || i + 1 == work->rounds)
            mpi->Type_free(&type);
    }
}

static void communicators(const struct calls *mpi, const struct work *work)
{
    static MPI_Comm comms[COMMUNICATORS];
    static int made;

    for (; made < COMMUNICATORS; made++)
        MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comms[made]);
    for (int i = 0; i < work->rounds; i++)
        bounce(mpi, MPI_DOUBLE, peer, 0, comms[i % COMMUNICATORS]);
}

static void matched_probe(const struct calls *mpi, const struct work *work)
{
    MPI_Message message;

    for (int i = 0; i < work->rounds; i++) {
        if (rank == 0)
            mpi->Send(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        mpi->Mprobe(peer, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        mpi->Mrecv(in, 1, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
        if (rank == 1)
            mpi->Send(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    }
}

static void sendrecv(const struct calls *mpi, const struct work *work)
{
    for (int i = 0; i < work->rounds; i++)
        mpi->Sendrecv(&out, 1, MPI_DOUBLE, peer, 0, in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE);
}

/* Rank 0 sends a window of messages, and waits to hear that they have arrived. */
static inline void send_windows(const struct calls *mpi, int rounds, int source)
{
    for (int i = 0; i < rounds; i++) {
        for (int j = 0; j < WINDOW; j++) {
            if (rank == 0)
                mpi->Isend(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[j]);
            else
                mpi->Irecv(&in[j], 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, &requests[j]);
        }
        mpi->Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        bare.Barrier(MPI_COMM_WORLD);
    }
}

static void window(const struct calls *mpi, const struct work *work)
{
    send_windows(mpi, work->rounds, peer);
}

static void wildcard_window(const struct calls *mpi, const struct work *work)
{
    send_windows(mpi, work->rounds, MPI_ANY_SOURCE);
}

static void persistent_window(const struct calls *mpi, const struct work *work)
{
    for (int j = 0; j < WINDOW; j++) {
        if (rank == 0)
            mpi->Send_init(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[j]);
        else
            mpi->Recv_init(&in[j], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[j]);
    }
    for (int i = 0; i < work->rounds; i++) {
        mpi->Startall(WINDOW, requests);
        mpi->Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        bare.Barrier(MPI_COMM_WORLD);
    }
    for (int j = 0; j < WINDOW; j++)
        mpi->Request_free(&requests[j]);
}

static struct {
    MPI_Fint world, doubles, one, tag, error, statuses[WINDOW * 8];
} f = { .one = 1 };

static void start_fortran(void)
{
    f.world = MPI_Comm_c2f(MPI_COMM_WORLD);
    f.doubles = MPI_Type_c2f(MPI_DOUBLE_PRECISION);
}

static void fortran_ping_pong(const struct calls *mpi, const struct work *work)
{
    start_fortran();
    for (int i = 0; i < work->rounds; i++) {
        if (rank == 0)
            mpi->send(&out, &f.one, &f.doubles, &peer, &f.tag, &f.world, &f.error, NULL);
        mpi->recv(in, &f.one, &f.doubles, &peer, &f.tag, &f.world, f.statuses, &f.error);
        if (rank == 1)
            mpi->send(&out, &f.one, &f.doubles, &peer, &f.tag, &f.world, &f.error, NULL);
    }
}

static void fortran_window(const struct calls *mpi, const struct work *work)
{
    MPI_Fint handles[WINDOW], count = WINDOW;

    start_fortran();
    for (int i = 0; i < work->rounds; i++) {
        for (int j = 0; j < WINDOW; j++)
            (rank == 0 ? mpi->isend : mpi->irecv)(rank == 0 ? &out : &in[j], &f.one, &f.doubles,
                                                  &peer, &f.tag, &f.world, &handles[j], &f.error);
        mpi->waitall(&count, handles, f.statuses, &f.error, NULL, NULL, NULL, NULL);
        bare.Barrier(MPI_COMM_WORLD);
    }
}

static MPI_Win shared_window(void)
{
    static MPI_Win win;
    double *memory;

    if (!win)
        MPI_Win_allocate(sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                         &win);
    return win;
}

static void put_and_flush(const struct calls *mpi, const struct work *work)
{
    MPI_Win win = shared_window();

    mpi->Win_lock(MPI_LOCK_SHARED, peer, 0, win);
    for (int i = 0; i < work->rounds; i++) {
        mpi->Put(&out, 1, MPI_DOUBLE, peer, 0, 1, MPI_DOUBLE, win);
        mpi->Win_flush(peer, win);
    }
    mpi->Win_unlock(peer, win);
}

static void locked_fetch(const struct calls *mpi, const struct work *work)
{
    MPI_Win win = shared_window();

    for (int i = 0; i < work->rounds; i++) {
        mpi->Win_lock(MPI_LOCK_SHARED, peer, 0, win);
        mpi->Fetch_and_op(&out, in, MPI_DOUBLE, peer, 0, MPI_SUM, win);
        mpi->Win_unlock(peer, win);
    }
}

const struct work message_works[] = {
    { "ping-pong", ping_pong, 1000, 0, 0 },
    { "ping-pong, Fortran", fortran_ping_pong, 1000, 0, 0 },
    { "ping-pong, wildcards", wildcards, 1000, 0, 0 },
    { "ping-pong, derived type", derived_type, 1000, 0, 0 },
    { "ping-pong, a new type each time", derived_type, 1000, 1, 0 },
    { "ping-pong, Mprobe and Mrecv", matched_probe, 1000, 0, 0 },
    { "Sendrecv", sendrecv, 1000, 0, 0 },
    { "window of 64", window, 100, 0, 0 },
    { "window of 64, Fortran", fortran_window, 100, 0, 0 },
    { "window of 64, wildcards", wildcard_window, 100, 0, 0 },
    { "window of 64, persistent", persistent_window, 100, 0, 0 },
    { "Put and Win_flush", put_and_flush, 5000, 0, 0 },
    { "Win_lock, Fetch_and_op, Win_unlock", locked_fetch, 2000, 0, 0 },
    { "ping-pong, 1,000 communicators", communicators, COMMUNICATORS, 0, 0 },
    { 0 },
};
