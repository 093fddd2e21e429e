/* Leaves MPI calls by longjmp in the way that its argument names. It then prints "left" and makes
 * no call until the file "go" exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "expect.h"

static sigjmp_buf way_out, way_back;
static uintptr_t recorder_start, recorder_size;
static volatile sig_atomic_t jumps;

static void pause_for_test(void)
{
    puts("left");
    fflush(stdout);
    while (access("go", F_OK) != 0)
        usleep(1000);
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
    siglongjmp(way_out, 1);
}

static void fail(void)
{
    MPI_Recv(NULL, 0, MPI_INT, 77, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int fail_in_callback(MPI_Comm comm, int key, void *value, void *context)
{
    fail();
    return MPI_SUCCESS;
}

static int recover_in_callback(MPI_Comm comm, int key, void *value, void *context)
{
    if (!sigsetjmp(way_out, 1))
        fail();
    pause_for_test();
    return MPI_SUCCESS;
}

static void free_with(MPI_Comm_delete_attr_function *callback)
{
    MPI_Comm copy;
    int key;

    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
}

/* Its first jump stays in the handler, and so in the call. */
static void on_signal(int number)
{
    if (!sigsetjmp(way_back, 0))
        siglongjmp(way_back, 1);
    if (number == SIGUSR1)
        siglongjmp(way_out, 1);
    pause_for_test();
}

static int raise_in_callback(void *number, MPI_Status *status)
{
    MPI_Status_set_cancelled(status, 0);
    raise((int)(intptr_t)number);
    return MPI_SUCCESS;
}

static int do_nothing()
{
    return MPI_SUCCESS;
}

/* The signal's stack lies above the call's. */
static void signal_in_wait(int number)
{
    char room[1 << 16];
    stack_t stack = { .ss_sp = room, .ss_size = sizeof room };
    MPI_Request request;
    MPI_Status status;

    sigaltstack(&stack, NULL);
    sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK }, NULL);
    MPI_Grequest_start(raise_in_callback, do_nothing, do_nothing, (void *)(intptr_t)number,
                       &request);
    MPI_Grequest_complete(request);
    if (!sigsetjmp(way_out, 1))
        MPI_Wait(&request, &status);
    sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

static int find_recorder(struct dl_phdr_info *object, size_t size, void *unused)
{
    for (int i = 0; strstr(object->dlpi_name, "/backend-") && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_flags & PF_X) {
            recorder_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            recorder_size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

/* Only out of the recorder's own code, since MPI's would not survive it. */
static void on_timer(int number, siginfo_t *info, void *context)
{
#ifdef __x86_64__
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.pc;
#endif

    if (address - recorder_start < recorder_size) {
        jumps++;
        siglongjmp(way_out, 1);
    }
}

static void tear_edits(void)
{
    enum { REQUESTS = 4, JUMPS = 1000 };
    static MPI_Request requests[REQUESTS];
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
    struct itimerspec often = { { 0, 50000 }, { 0, 50000 } };
    int goal = jumps + JUMPS, done;
    timer_t timer;

    for (int i = 0; i < REQUESTS; i++)
        requests[i] = MPI_REQUEST_NULL;
    event._sigev_un._tid = gettid();
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    if (!sigsetjmp(way_out, 1))
        timer_settime(timer, 0, &often, NULL);
    while (jumps < goal) {
        for (int i = 0; i < REQUESTS; i++) {
            if (requests[i] == MPI_REQUEST_NULL)
                MPI_Irecv(NULL, 0, MPI_INT, 0, i % 2 ? i : MPI_ANY_TAG, MPI_COMM_SELF,
                          &requests[i]);
            MPI_Request_get_status(requests[i], &done, MPI_STATUS_IGNORE);
            if (!done)
                MPI_Cancel(&requests[i]);
        }
        MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
    }
    timer_delete(timer);
}

static void *meet(void *unused)
{
    MPI_Barrier(MPI_COMM_SELF);
    return unused;
}

/* The second round is under the lock, which the last thread must then get. */
static void tear_edits_with_threads(void)
{
    pthread_t thread;

    dl_iterate_phdr(find_recorder, NULL);
    EXPECT(recorder_size > 0);
    sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO },
              NULL);
    for (int round = 0; round < 2; round++) {
        tear_edits();
        pthread_create(&thread, NULL, meet, NULL);
        pthread_join(thread, NULL);
    }
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (!strcmp(argv[1], "edits"))
        tear_edits_with_threads();
    else if (!strcmp(argv[1], "signal"))
        signal_in_wait(SIGUSR1);
    else if (!strcmp(argv[1], "within-signal"))
        signal_in_wait(SIGUSR2);
    else if (!strcmp(argv[1], "within-callback"))
        free_with(recover_in_callback);
    else if (!sigsetjmp(way_out, 1))
        !strcmp(argv[1], "two-calls") ? free_with(fail_in_callback) : fail();
    pause_for_test();
    MPI_Bcast(&level, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
