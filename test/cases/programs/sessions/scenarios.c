/* Sessions and partitioned messages. Runs the scenario that the first argument names; only those
 * that say so call MPI_Init. A comment such as "@ name" marks a line that a report must show. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef MPI_SESSION_NULL
enum { PARTITIONS = 4, COUNT = 8, THREADS = 3 };

static MPI_Session session;
static MPI_Comm comm;
static MPI_Request request;
static int rank, size, data[2 * PARTITIONS * COUNT];
static const char *go_file;

static void expect(int condition)
{
    if (!condition)
        abort();
}

static MPI_Group group_of_all(MPI_Session from)
{
    MPI_Group all;

    MPI_Group_from_session_pset(from, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &size);
    return all;
}

static MPI_Group every_other(int first)
{
    MPI_Group all = group_of_all(session), some;
    int range[1][3] = { { first, size - 1, 2 } };

    MPI_Group_range_incl(all, 1, range, &some);
    MPI_Group_free(&all);
    return some;
}

static MPI_Comm comm_of(MPI_Group members, const char *tag)
{
    MPI_Comm made;

    MPI_Comm_create_from_group(members, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, /* @ make */
                               &made);
    MPI_Group_free(&members);
    return made;
}

static void begin(void)
{
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session); /* @ begin */
    comm = comm_of(group_of_all(session), "all");
}

static void end(void)
{
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session); /* @ end */
}

static void sum(MPI_Comm among)
{
    int total = 1, members;

    MPI_Comm_size(among, &members);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, among); /* @ sum */
    expect(total == members);
}

static void receive(int from, int tag)
{
    MPI_Recv(data, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE); /* @ receive */
}

static void talk(void)
{
    MPI_Sendrecv_replace(data, 1, MPI_INT, (rank + 1) % size, 3, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                         MPI_STATUS_IGNORE);
    sum(comm);
}

static void only_a_session(void)
{
    begin();
    talk();

    MPI_Comm half = comm_of(every_other(rank % 2), "half");

    sum(half);
    MPI_Comm_free(&half);
    end();
}

static void bridge(void)
{
    MPI_Comm across;

    begin();

    MPI_Group own = every_other(rank % 2), other = every_other(1 - rank % 2);

    MPI_Intercomm_create_from_groups(own, 0, other, 0, "bridge", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &across);
    MPI_Barrier(across);
    MPI_Comm_free(&across);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
    end();
}

static void session_inside_world(void)
{
    MPI_Init(NULL, NULL);
    only_a_session();
    sum(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void session_around_world(void)
{
    begin();
    MPI_Init(NULL, NULL);
    sum(MPI_COMM_WORLD);
    MPI_Finalize();
    talk();
    end();
}

static int end_in_callback(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    end();
    return MPI_SUCCESS;
}

static void ended_by_finalize(void)
{
    int key;

    MPI_Init(NULL, NULL);
    begin();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_in_callback, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Finalize();
}

static void one_after_another(void)
{
    only_a_session();
    only_a_session();
}

static void *use_briefly(void *unused)
{
    MPI_Session own;

    for (int i = 0; i < 20; i++) {
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &own);
        MPI_Session_finalize(&own);
    }
    return unused;
}

static void sessions_in_threads(void)
{
    pthread_t threads[THREADS];
    int provided;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, use_briefly, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Finalize();
}

static void await_go(void)
{
    while (rank == 1 && access(go_file, F_OK) != 0)
        usleep(10000);
}

static void late_for_the_second(void)
{
    only_a_session();
    await_go();
    only_a_session();
}

static void not_finalized(void)
{
    begin();
    talk();
    exit(0);
}

static void session_outlives_world(void)
{
    MPI_Init(NULL, NULL);
    begin();
    MPI_Finalize();
}

static void bad_rank(void)
{
    begin();
    if (rank == 1)
        receive(size, 0);
    sum(comm);
}

static void receives_first(void)
{
    begin();
    receive(1 - rank, 0);
}

static void hangs_in_the_second(void)
{
    only_a_session();
    receives_first();
}

static void leaves_early(void)
{
    begin();
    if (rank == 0)
        sum(comm);
    end();
}

static void member_stays_away(void)
{
    begin();
    if (rank == 0)
        comm_of(every_other(0), "even");
    receive(0, 0);
}

static void tags_differ(void)
{
    begin();
    comm_of(group_of_all(session), rank ? "solver" : "Solver2");
}

/* Open MPI's partitioned messages need MPI_COMM_WORLD. */
static void begin_in_world(void)
{
    MPI_Init(NULL, NULL);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
}

/* Rank 0 sends. */
static void make_request(int count, int tag)
{
    if (rank == 0)
        MPI_Psend_init(data, PARTITIONS, count, MPI_INT, 1, tag, comm, /* @ Psend_init */
                       MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, PARTITIONS, count, MPI_INT, 0, tag, comm, /* @ Precv_init */
                       MPI_INFO_NULL, &request);
}

static void start_with(int ready)
{
    MPI_Start(&request);
    for (int i = 0; rank == 0 && i < ready; i++)
        MPI_Pready(i, request);
}

static void await_request(void)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* @ wait */
}

static void poll_partitions(void)
{
    for (int arrived = 0; arrived < PARTITIONS;) {
        arrived = 0;
        for (int i = 0, flag; i < PARTITIONS; i++) {
            MPI_Parrived(request, i, &flag); /* @ poll */
            arrived += flag;
        }
    }
}

static void partitioned(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    for (int round = 1; round <= 3; round++) {
        data[COUNT] = rank == 0 ? round : 0;
        start_with(1);
        if (rank == 0) {
            MPI_Pready_list(1, (int[]){ 3 }, request);
            MPI_Pready_range(1, 2, request);
        } else {
            poll_partitions();
        }
        await_request();
        expect(data[COUNT] == round);
    }
    MPI_Request_free(&request);
    MPI_Finalize();
}

static void partition_is_late(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(PARTITIONS - 1);
    while (rank == 0 && access(go_file, F_OK) != 0)
        usleep(10000);
    if (rank == 0)
        MPI_Pready(PARTITIONS - 1, request);
    await_request();
    MPI_Request_free(&request);
    MPI_Finalize();
}

static void last_not_ready(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(PARTITIONS - 1);
    await_request();
}

static void not_ready_the_second_time(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(PARTITIONS);
    await_request();
    start_with(PARTITIONS - 1);
    await_request();
    MPI_Request_free(&request);
    MPI_Finalize();
}

static void ready_after_the_answer(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(2);
    if (rank == 0)
        receive(1, 0);
    poll_partitions();
}

static void ready_twice(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(2);
    if (rank == 0)
        MPI_Pready(1, request); /* @ twice */
    await_request();
}

static void one_too_far(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(0);
    if (rank == 0)
        MPI_Pready_range(1, PARTITIONS, request); /* @ range */
    await_request();
}

static void ready_before_start(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    if (rank == 0)
        MPI_Pready(0, request); /* @ early */
    MPI_Barrier(comm);
    MPI_Finalize();
}

static void freed_while_active(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(2);
    if (rank == 0)
        MPI_Request_free(&request); /* @ free */
    await_request();
    MPI_Barrier(comm);
}

static void not_started_again(void)
{
    begin_in_world();
    make_request(COUNT, 5);
    start_with(PARTITIONS);
    await_request();
    if (rank == 1)
        start_with(0);
    await_request();
    MPI_Barrier(comm);
}

static void partition_tags_differ(void)
{
    begin_in_world();
    make_request(COUNT, 5 + rank);
    start_with(PARTITIONS);
    await_request();
    MPI_Barrier(comm);
}

static void ordinary_send(void)
{
    begin_in_world();
    if (rank == 0) {
        MPI_Send(data, PARTITIONS * COUNT, MPI_INT, 1, 5, comm);
    } else {
        make_request(COUNT, 5);
        start_with(0);
        await_request();
    }
    MPI_Barrier(comm);
}

static void sizes_differ(void)
{
    begin_in_world();
    make_request(rank == 0 ? 2 * COUNT : COUNT, 5);
    MPI_Barrier(comm);
    start_with(PARTITIONS);
    await_request();
    MPI_Request_free(&request);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
#define RUN(scenario)                                                                              \
    if (argc > 2 && strcmp(argv[1], #scenario) == 0)                                               \
    return go_file = argv[2], scenario(), 0
    RUN(only_a_session);
    RUN(bridge);
    RUN(session_inside_world);
    RUN(session_around_world);
    RUN(ended_by_finalize);
    RUN(one_after_another);
    RUN(sessions_in_threads);
    RUN(late_for_the_second);
    RUN(not_finalized);
    RUN(session_outlives_world);
    RUN(bad_rank);
    RUN(receives_first);
    RUN(hangs_in_the_second);
    RUN(leaves_early);
    RUN(member_stays_away);
    RUN(tags_differ);
    RUN(partitioned);
    RUN(partition_is_late);
    RUN(last_not_ready);
    RUN(not_ready_the_second_time);
    RUN(ready_after_the_answer);
    RUN(ready_twice);
    RUN(one_too_far);
    RUN(ready_before_start);
    RUN(freed_while_active);
    RUN(not_started_again);
    RUN(partition_tags_differ);
    RUN(ordinary_send);
    RUN(sizes_differ);
    return 2;
}
#else
int main(void)
{
    puts("no sessions");
    return 77;
}
#endif
