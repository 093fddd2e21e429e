#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "front/actions.h"
#include "stack/stack.h"
#include "support/stacks.h"
#include "support/unoptimised.h"
#include "system/signals.h"
#include "unit.h"
#include "watchdog/activity.h"
#include "watchdog/look.h"
#include "watchdog/origin.h"
#include "watchdog/thread_stack.h"

enum { WAIT_MS = 1000 };

#ifdef __SANITIZE_THREAD__
#define SKIP_UNDER_TSAN()                                                                          \
    UNIT_SKIP_IF(true, "TSan adds a thread, puts off signals, and blocks unlike libc")
#else
#define SKIP_UNDER_TSAN() ((void)0)
#endif

static struct state state;
static uint64_t frames[STACK_MAX_FRAMES];
static int never[2];
static atomic_int newest_tid;
static atomic_long rounds, interruptions;

static bool always(void)
{
    return true;
}

static enum signal_verdict hold_sampled_thread(const struct signal_seen *seen)
{
    return thread_stack_hold(seen->info, seen->context) ? SIGNAL_WAS_OURS : SIGNAL_PASS_ON;
}

static void set_up(void)
{
    signals_of_front = &front_signals;
    front_signals.watch(hold_sampled_thread);
    stack_init();
    ck_assert_int_eq(pipe(never), 0);
}

static void *enter(void *body)
{
    newest_tid = task_self();
    ((void (*)(int))body)(never[0]);
    KEEP_FRAME();
    return NULL;
}

static pid_t start(void (*body)(int))
{
    pthread_t thread;

    newest_tid = 0;
    ck_assert_int_eq(pthread_create(&thread, NULL, enter, (void *)body), 0);
    pthread_detach(thread);
    while (!newest_tid)
        usleep(200);
    return newest_tid;
}

static struct state_stack await_activity(pid_t tid, enum state_activity activity)
{
    for (;; usleep(1000)) {
        struct state_stack thread = { .tid = (uint32_t)tid };
        struct task_status status;

        ck_assert(task_read_status(tid, &status));
        activity_read(&thread, &status);
        if (thread.activity == activity)
            return thread;
    }
}

static pid_t start_blocked(void (*body)(int))
{
    return (pid_t)await_activity(start(body), STATE_ACTIVITY_SYSCALL).tid;
}

static const struct {
    void (*body)(int);
    const char *functions;
} SLEEPERS[] = {
    { unoptimised_plain, "unoptimised_inner unoptimised_plain enter" },
    { unoptimised_by_pointer, "unoptimised_inner unoptimised_by_pointer enter" },
    { unoptimised_littered, "unoptimised_inner unoptimised_littered enter" },
};

START_TEST(a_blocked_thread_is_read_where_it_lies)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    pid_t tid = start_blocked(SLEEPERS[_i].body);
    uint64_t cpu_ns = task_cpu_ns(tid);

    stacks_expect(frames, thread_stack(tid, frames, STACK_MAX_FRAMES, WAIT_MS, always),
                  SLEEPERS[_i].functions);
    ck_assert_uint_eq(task_cpu_ns(tid), cpu_ns);
}
END_TEST

static OWN_FRAME void spin(int unused)
{
    (void)unused;
    for (;;)
        rounds++;
}

static pid_t start_running(void (*body)(int))
{
    pid_t tid = start(body);

    while (!rounds)
        usleep(200);
    return tid;
}

/* On a busy machine, a thread may get no CPU time for longer than one attempt waits. */
static size_t await_stack(pid_t tid)
{
    size_t depth;

    while ((depth = thread_stack(tid, frames, STACK_MAX_FRAMES, WAIT_MS, always)) == 0)
        continue;
    return depth;
}

static void count_signal(int signal)
{
    (void)signal;
    interruptions++;
}

START_TEST(a_running_thread_leaves_the_programs_signals_alone)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    void (*handler)(int) = _i ? count_signal : SIG_DFL;

    signal(SIGURG, handler);
    stacks_expect(frames, await_stack(start_running(spin)), "spin enter");
    ck_assert(signal(SIGURG, SIG_DFL) == handler && signal(SIGWINCH, SIG_DFL) == SIG_DFL);
    ck_assert_int_eq(interruptions, 0);
}
END_TEST

static void block_signals(void)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
}

static void spin_deaf(int descriptor)
{
    block_signals();
    spin(descriptor);
}

START_TEST(a_thread_that_blocks_signals_has_no_stack)
{
    ck_assert_uint_eq(
        thread_stack(start_running(spin_deaf), frames, STACK_MAX_FRAMES, WAIT_MS, always), 0);
}
END_TEST

static OWN_FRAME void work_and_nap(int unused)
{
    struct timespec nap = { .tv_nsec = 20000 };

    for ((void)unused;; rounds++) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        interruptions += nanosleep(&nap, NULL) != 0 || ppoll(NULL, 0, &nap, NULL) != 0;
    }
}

START_TEST(no_system_call_is_interrupted)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    pid_t tid = start_running(work_and_nap);

    for (int i = 0; i < 200; i++)
        stacks_expect(frames, await_stack(tid), "work_and_nap enter");
    ck_assert_int_eq(interruptions, 0);
}
END_TEST

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t main_thread;
static char file[512];

static void lock_mutex(int unused)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
}

static void join_main(int unused)
{
    (void)unused;
    pthread_join(main_thread, NULL);
}

static void await_semaphore(int unused)
{
    sem_t semaphore;

    (void)unused;
    sem_init(&semaphore, 0, 0);
    sem_wait(&semaphore);
}

static void sleep_long(int unused)
{
    (void)unused;
    sleep(1000);
}

static void open_file(int unused)
{
    (void)unused;
    open(file, O_RDONLY);
}

static void read_file(int unused)
{
    (void)unused;
    unoptimised_plain(open(file, O_RDWR));
}

static void lock_file(int unused)
{
    (void)unused;
    flock(open(file, O_RDWR), LOCK_EX);
    flock(open(file, O_RDWR), LOCK_EX);
}

static const struct {
    void (*body)(int);
    const char *syscall;
    enum state_activity activity;
    bool waits_for_main, names_file;
} ACTIVITIES[] = {
    { spin, "", STATE_ACTIVITY_RUNNING, false, false },
    { lock_mutex, "futex", STATE_ACTIVITY_LOCK, true, false },
    { join_main, "futex", STATE_ACTIVITY_JOIN, true, false },
    { await_semaphore, "futex", STATE_ACTIVITY_WAITING, false, false },
    { sleep_long, "clock_nanosleep", STATE_ACTIVITY_SLEEPING, false, false },
    { open_file, "openat", STATE_ACTIVITY_SYSCALL, false, true },
    { read_file, "read", STATE_ACTIVITY_SYSCALL, false, true },
    { lock_file, "flock", STATE_ACTIVITY_LOCK, false, true },
};

START_TEST(the_activity_names_what_is_awaited)
{
    SKIP_UNDER_TSAN();
    snprintf(file, sizeof file, "%s/%0200d", unit_make_directory(), 7);
    ck_assert_int_eq(mkfifo(file, 0600), 0);
    main_thread = pthread_self();
    pthread_mutex_lock(&mutex);

    struct state_stack thread = await_activity(start(ACTIVITIES[_i].body), ACTIVITIES[_i].activity);
    ck_assert_str_eq(thread.syscall, ACTIVITIES[_i].syscall);
    ck_assert_int_eq(thread.waits_for, ACTIVITIES[_i].waits_for_main ? getpid() : 0);
    snprintf(file, sizeof file, "...%0*d", STATE_SYSCALL_FILE - 4, 7);
    ck_assert_str_eq(thread.file, ACTIVITIES[_i].names_file ? file : "");
}
END_TEST

static const struct state_stack *look_for(pid_t tid)
{
    look_save(look_take(&state, always), &state);
    for (uint32_t i = 0; i < STATE_COUNT(&state, stacks); i++)
        if (state.stacks[i].tid == (uint32_t)tid)
            return &state.stacks[i];
    ck_abort_msg("thread %d was not saved", tid);
    return NULL;
}

START_TEST(threads_made_in_init_are_mpis)
{
    SKIP_UNDER_TSAN();
    origin_init_begins();
    pid_t made_in_init = start_blocked(unoptimised_plain);
    origin_init_ended();
    pid_t made_later = start_blocked(unoptimised_plain);

    ck_assert(look_for(made_in_init)->flags & STATE_STACK_MPI_OWN);
    ck_assert(!(look_for(made_later)->flags & STATE_STACK_MPI_OWN));
    ck_assert_uint_eq(state.watch.threads - state.watch.program_threads, 1);

    state.threads[1].tid = (uint32_t)made_in_init;
    STATE_COUNT(&state, threads) = 2;
    ck_assert(!(look_for(made_in_init)->flags & STATE_STACK_MPI_OWN));
}
END_TEST

START_TEST(a_thread_that_the_program_may_have_made_is_the_programs)
{
    start_blocked(unoptimised_plain);
    origin_init_begins();
    pid_t made_in_init = start_blocked(unoptimised_plain);
    origin_init_ended();

    ck_assert(!(look_for(made_in_init)->flags & STATE_STACK_MPI_OWN));
    ck_assert_uint_eq(state.watch.threads, state.watch.program_threads);
}
END_TEST

START_TEST(the_odd_one_out_is_saved_from_a_crowd)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    for (int i = 0; i < STATE_STACKS + 8; i++)
        start_blocked(unoptimised_plain);
    pid_t odd = start_blocked(unoptimised_by_pointer);

    ck_assert_uint_gt(look_for(odd)->depth, 0);
    ck_assert_uint_eq(STATE_COUNT(&state, stacks), STATE_STACKS);
    ck_assert_uint_eq(state.watch.program_threads, STATE_STACKS + 9);
}
END_TEST

static OWN_FRAME void block_twice(int descriptor)
{
    unoptimised_plain(descriptor);
    rounds++;
    unoptimised_by_pointer(descriptor);
    KEEP_FRAME();
}

START_TEST(looks_tell_how_much_of_a_stack_is_steady)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    pid_t tid = start_blocked(block_twice);

    look_for(tid);
    const struct state_stack *thread = look_for(tid);
    ck_assert_uint_eq(thread->looks, 2);
    ck_assert_uint_eq(thread->steady, thread->depth);
    ck_assert_uint_eq(thread->cpu_ms, 0);

    ck_assert_int_eq(write(never[1], "", 1), 1);
    while (!rounds)
        usleep(200);
    await_activity(tid, STATE_ACTIVITY_SYSCALL);
    thread = look_for(tid);
    stacks_expect(thread->frames + thread->depth - thread->steady - 1, 2, "block_twice enter");
}
END_TEST

static OWN_FRAME void block_then_spin_deaf(int descriptor)
{
    block_signals();
    unoptimised_plain(descriptor);
    spin(descriptor);
}

START_TEST(a_thread_that_is_missed_keeps_its_earlier_stack)
{
    SKIP_UNDER_TSAN();
    SKIP_WITHOUT_STACKS();
    pid_t tid = start_blocked(block_then_spin_deaf);

    look_for(tid);
    ck_assert_int_eq(write(never[1], "", 1), 1);
    while (!rounds)
        usleep(200);
    const struct state_stack *thread = look_for(tid);
    ck_assert_uint_eq(thread->looks, 1);
    stacks_expect(thread->frames, thread->depth, "unoptimised_plain block_then_spin_deaf");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_thread_that_the_program_may_have_made_is_the_programs);
    tcase_add_test(tests, a_thread_that_blocks_signals_has_no_stack);
    tcase_add_test(tests, threads_made_in_init_are_mpis);
    tcase_add_loop_test(tests, the_activity_names_what_is_awaited, 0, UNIT_COUNT(ACTIVITIES));
    tcase_add_loop_test(tests, a_blocked_thread_is_read_where_it_lies, 0, UNIT_COUNT(SLEEPERS));
    tcase_add_loop_test(tests, a_running_thread_leaves_the_programs_signals_alone, 0, 2);
    tcase_add_test(tests, no_system_call_is_interrupted);
    tcase_add_test(tests, the_odd_one_out_is_saved_from_a_crowd);
    tcase_add_test(tests, looks_tell_how_much_of_a_stack_is_steady);
    tcase_add_test(tests, a_thread_that_is_missed_keeps_its_earlier_stack);
}
