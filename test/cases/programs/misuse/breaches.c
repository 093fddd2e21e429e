/* Breaches of MPI's rules that MPI lets pass, and correct code that looks like them. Two ranks run
 * the scenarios that the arguments name. A comment that starts with "at:" names a line. */
#include <mpi.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, other;
static int ints[64], more_ints[64];
static float floats[64];
static double doubles[64];

struct particle {
    int id;
    float mass;
};

static MPI_Datatype particle_type(MPI_Datatype second)
{
    MPI_Datatype type;

    MPI_Type_create_struct(2, (int[]){ 1, 1 }, (MPI_Aint[]){ 0, offsetof(struct particle, mass) },
                           (MPI_Datatype[]){ MPI_INT, second }, &type);
    MPI_Type_commit(&type);
    return type;
}

static void any_type(MPI_Datatype type, int count)
{
    if (rank == 0)
        MPI_Send(ints, count, type, 1, 0, WORLD);
    else
        MPI_Recv(ints, 4, count ? type : MPI_FLOAT, 0, 0, WORLD, IGNORE);
}

static void right_types(void)
{
    MPI_Datatype column;
    MPI_Request requests[2];

    for (int i = 0; i < 100; i++)
        any_type(i % 3 ? MPI_INT : MPI_DOUBLE, i % 5);
    MPI_Type_vector(4, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    if (rank == 0) {
        MPI_Send(ints, 1, column, 1, 1, WORLD);
        MPI_Send(ints, 2, MPI_2INT, 1, 1, WORLD);
        MPI_Send(doubles, 8, MPI_BYTE, 1, 1, WORLD);
        MPI_Send(floats, 4, MPI_FLOAT, 1, 1, WORLD);
        MPI_Send(ints, 4, MPI_INT, 1, 2, WORLD);
        MPI_Send(floats, 4, MPI_FLOAT, 1, 2, WORLD);
    } else {
        MPI_Recv(ints, 4, MPI_INT, 0, 1, WORLD, IGNORE);
        MPI_Recv(ints, 4, MPI_INT, 0, 1, WORLD, IGNORE);
        MPI_Recv(doubles, 1, MPI_DOUBLE, 0, 1, WORLD, IGNORE);
        MPI_Recv(floats, 16, MPI_PACKED, 0, 1, WORLD, IGNORE);
        MPI_Irecv(ints, 4, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[0]);
        MPI_Irecv(floats, 4, MPI_FLOAT, 0, 2, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Bcast(ints, rank ? 4 : 1, rank ? MPI_INT : column, 0, WORLD);
    MPI_Gather(ints, 1, MPI_INT, more_ints, 1, rank ? MPI_FLOAT : MPI_INT, 0, WORLD);
    MPI_Type_free(&column);
}

static void cancelled_receive(void)
{
    MPI_Request request;

    MPI_Irecv(floats, 4, MPI_FLOAT, other, 3, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(ints, 4, MPI_INT, other, 3, more_ints, 4, MPI_INT, other, 3, WORLD, IGNORE);
}

/* The two ends take the tags in another order, and many calls follow. */
static void halo_types(void)
{
    MPI_Request requests[4];

    for (int step = 0; step < 200; step++) {
        MPI_Irecv(floats, 4, MPI_FLOAT, other, 1, WORLD, &requests[0]); /* at: halo receive */
        MPI_Irecv(doubles, 4, MPI_DOUBLE, other, 2, WORLD, &requests[1]);
        MPI_Isend(doubles + 8, 4, MPI_DOUBLE, other, 2, WORLD, &requests[2]);
        MPI_Isend(ints, 4, MPI_INT, other, 1, WORLD, &requests[3]); /* at: halo send */
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
}

static void struct_types(void)
{
    MPI_Datatype type = particle_type(rank ? MPI_INT : MPI_FLOAT);

    if (rank == 0)
        MPI_Send(ints, 3, type, 1, 7, WORLD); /* at: struct send */
    else
        MPI_Recv(ints, 3, type, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
    MPI_Type_free(&type);
}

static void reduced_types(void)
{
    MPI_Datatype type = rank ? MPI_FLOAT : MPI_INT;

    MPI_Allreduce(ints, more_ints, 2, type, MPI_SUM, WORLD); /* at: reduction */
}

static void persistent_types(void)
{
    MPI_Request request;

    if (rank == 0)
        MPI_Send_init(doubles, 2, MPI_DOUBLE, 1, 8, WORLD, &request); /* at: persistent send */
    else
        MPI_Recv_init(ints, 2, MPI_LONG, 0, 8, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

static void *ping(void *unused)
{
    MPI_Barrier(WORLD); /* at: other thread */
    return unused;
}

static void thread_in_turn(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, ping, NULL);
    pthread_join(thread, NULL);
    MPI_Barrier(WORLD);
}

/* The thread's call comes and goes while the main thread is held in MPI, by its own callback. */
static void *probe(void *unused)
{
    int flag;

    MPI_Iprobe(0, 99, MPI_COMM_SELF, &flag, IGNORE); /* at: second call */
    return unused;
}

static int run_thread(MPI_Comm comm, int key, void *value, void *context)
{
    pthread_t thread;

    (void)comm, (void)key, (void)value, (void)context;
    pthread_create(&thread, NULL, probe, NULL);
    pthread_join(thread, NULL);
    return MPI_SUCCESS;
}

static void threads_at_once(void)
{
    MPI_Comm comm;
    int key;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_thread, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm); /* at: first call */
}

static void *serve(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF, IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF, IGNORE);
    return unused;
}

static int stop_server(MPI_Comm comm, int key, void *thread, void *context)
{
    (void)comm, (void)key, (void)context;
    MPI_Send(NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF);
    pthread_join(*(pthread_t *)thread, NULL);
    return MPI_SUCCESS;
}

/* A library's thread may stay in MPI until its callback in MPI_Finalize stops it. */
static void server_thread(void)
{
    static pthread_t thread;
    int key;

    pthread_create(&thread, NULL, serve, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_server, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &thread);
    MPI_Ssend(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Barrier(WORLD);
}

static void right_buffers(void)
{
    MPI_Datatype column;
    MPI_Request requests[4];

    MPI_Type_vector(8, 1, 8, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Recv_init(ints, 1, column, other, 1, WORLD, &requests[0]);
    MPI_Send_init(ints + 2, 1, column, other, 1, WORLD, &requests[1]);
    for (int step = 0, done; step < 3; step++) {
        ints[2]++;
        MPI_Startall(2, requests);
        MPI_Irecv(ints + 1, 1, column, other, 2, WORLD, &requests[2]);
        MPI_Isend(ints + 2, 1, column, other, 2, WORLD, &requests[3]);
        ints[3]++;
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        do
            MPI_Test(&requests[3], &done, IGNORE);
        while (!done);
        ints[2]++;
        MPI_Iallreduce(MPI_IN_PLACE, ints, 4, MPI_INT, MPI_SUM, WORLD, &requests[2]);
        do
            MPI_Test(&requests[2], &done, IGNORE);
        while (!done);
        MPI_Ibcast(ints, 4, MPI_INT, 0, WORLD, &requests[2]);
        MPI_Wait(&requests[2], IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Type_free(&column);
}

static void wrong_buffers(void)
{
    MPI_Request requests[3];

    MPI_Isend(ints, 8, MPI_INT, other, 1, WORLD, &requests[0]); /* at: changed send */
    ints[7]++;
    MPI_Irecv(more_ints, 8, MPI_INT, other, 1, WORLD, &requests[1]);
    MPI_Irecv(more_ints + 7, 8, MPI_INT, other, 2, WORLD, &requests[2]); /* at: overlap */
    MPI_Send(ints + 8, 8, MPI_INT, other, 2, WORLD);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void changed_reduction(void)
{
    MPI_Request request;

    MPI_Iallreduce(doubles, doubles + 1, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request); /* at: sum */
    doubles[0]++;
    MPI_Wait(&request, IGNORE);
}

static MPI_Win new_window(void)
{
    MPI_Win window;
    int *base;

    MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    return window;
}

static void right_accesses(void)
{
    MPI_Win window = new_window();

    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(ints, 2, MPI_INT, 0, 2 * rank, 2, MPI_INT, window);
    MPI_Accumulate(ints, 1, MPI_INT, 0, 7, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Get(ints, 4, MPI_INT, 0, 0, 4, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    for (int step = 0; step < 2; step++) {
        MPI_Get(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush_local(0, window);
        ints[0]++;
        MPI_Put(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void wrong_accesses(void)
{
    MPI_Win window = new_window();

    MPI_Put(ints, 1, MPI_INT, other, 0, 1, MPI_INT, window); /* at: no epoch */
    MPI_Win_fence(0, window);
    MPI_Put(ints, 2, MPI_INT, 0, rank, 2, MPI_INT, window); /* at: conflict */
    MPI_Win_fence(0, window);
    MPI_Put(ints, 2, MPI_INT, other, 7, 2, MPI_INT, window); /* at: past the end */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void leaves_objects(void)
{
    MPI_Datatype type;
    MPI_Group group;
    MPI_Comm comm;

    for (int step = 0; step < 20; step++) {
        MPI_Type_contiguous(step + 1, MPI_INT, &type); /* at: left type */
        MPI_Comm_group(WORLD, &group);
        MPI_Group_free(&group);
    }
    MPI_Comm_dup(WORLD, &comm); /* at: left communicator */
}

static void leaks_communicators(void)
{
    for (MPI_Comm kept, freed;;) {
        MPI_Comm_dup(MPI_COMM_SELF, &kept); /* at: leak */
        MPI_Comm_split(MPI_COMM_SELF, 0, 0, &freed);
        MPI_Comm_free(&freed);
    }
}

static void leaks_requests(void)
{
    for (MPI_Request request;;)
        MPI_Recv_init(ints, 1, MPI_INT, other, 0, WORLD, &request); /* at: request leak */
}

/* Ends only if the root's MPI_Wait returns before the other rank has begun the broadcast. */
static void early_wait(void)
{
    MPI_Request request;

    if (rank == 1)
        MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Ibcast(more_ints, 1, MPI_INT, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE); /* at: early wait */
    if (rank == 0)
        MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) { #name, name },
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        /* clang-format off */
        SCENARIO(right_types) SCENARIO(cancelled_receive) SCENARIO(halo_types)
        SCENARIO(struct_types) SCENARIO(reduced_types) SCENARIO(persistent_types)
        SCENARIO(thread_in_turn) SCENARIO(threads_at_once) SCENARIO(right_buffers)
        SCENARIO(wrong_buffers) SCENARIO(changed_reduction) SCENARIO(right_accesses)
        SCENARIO(wrong_accesses) SCENARIO(leaves_objects) SCENARIO(leaks_communicators)
        SCENARIO(leaks_requests) SCENARIO(early_wait) SCENARIO(server_thread)
        /* clang-format on */
    };
    int level = strcmp(argv[1], "funneled") == 0   ? MPI_THREAD_FUNNELED
                : strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE
                                                   : MPI_THREAD_SERIALIZED;

    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    for (int i = 1; i < argc; i++)
        for (size_t n = 0; n < sizeof scenarios / sizeof *scenarios; n++)
            if (strcmp(argv[i], scenarios[n].name) == 0)
                scenarios[n].run();
    MPI_Finalize();
    return 0;
}
