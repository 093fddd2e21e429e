/* One process, which ends in the way that the first argument names. */
#define _GNU_SOURCE
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *way;
static int *volatile nowhere;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void crash(void)
{
    *nowhere = 1; /* at: crash */
}

static int use_stack(void)
{
    volatile char array[3 << 20];
    for (size_t i = sizeof array; i-- > 0;)
        array[i] = 1; /* at: overflow */
    return array[0];
}

static void exit_quietly(int number)
{
    _exit(number);
}

static void open_page(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

/* As a garbage collector does: in every thread at once, or in one besides the first. */
static void fault_by_design(int in_all)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = open_page, .sa_flags = SA_SIGINFO },
              NULL);
#pragma omp parallel num_threads(4)
    for (int i = 0; i < (in_all ? 2000 : 3 * (omp_get_thread_num() == 1)); i++) {
        volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap((void *)page, 1);
    }
}

static void finalize(void)
{
    MPI_Finalize();
}

static void *print_until_the_end(void *unused)
{
    for (;;) {
        usleep(1000);
        write(STDOUT_FILENO, ".", 1);
    }
    return unused;
}

static void end_while_running(int number)
{
    static char small[8192];
    int ends[2];
    pthread_t thread;
    if (is("raise"))
        raise(number); /* at: raise */
    if (is("pipe") && pipe(ends) == 0 && close(ends[0]) == 0)
        write(ends[1], "x", 1); /* at: pipe */
    if (is("collector") || is("late-handler") || is("after-other-thread"))
        fault_by_design(!is("after-other-thread"));
    if (is("late-handler") || is("after-other-thread") || is("small-stack")) {
        if (is("small-stack"))
            sigaltstack(&(stack_t){ .ss_sp = small, .ss_size = sizeof small }, NULL);
        sigaction(SIGSEGV,
                  &(struct sigaction){ .sa_handler = exit_quietly, .sa_flags = SA_ONSTACK }, NULL);
        crash();
    }
    if (is("late-default")) {
        signal(SIGSEGV, SIG_DFL);
        crash();
    }
    if (is("openmp")) {
        pthread_t first = pthread_self();
#pragma omp parallel num_threads(2)
        if (!pthread_equal(first, pthread_self()))
            use_stack();
    }
    if (is("busy-thread") && pthread_create(&thread, NULL, print_until_the_end, NULL) == 0)
        pthread_join(thread, NULL);
    if (is("exit-handler"))
        exit(6); /* at: exit-handler */
}

int main(int argc, char **argv)
{
    char command[4096];
    way = argv[1];
    if (is("before-init"))
        crash();
    if (is("exit-in-early-handler")) {
        /* NOLINTNEXTLINE(bugprone-signal-handler): programs do this */
        signal(SIGSEGV, exit);
        crash();
    }
    if (is("handled-before-init")) {
        signal(SIGSEGV, exit_quietly);
        return use_stack();
    }
    if (is("exit-handler"))
        atexit(finalize);
    MPI_Init(&argc, &argv);
    snprintf(command, sizeof command, "%s before-init", argv[0]);
    if (is("child-crashes"))
        system(command); /* NOLINT(cert-env33-c) */
    end_while_running(argc > 2 ? atoi(argv[2]) : 0);
    MPI_Finalize(); /* at: finalize */
    if (is("exit"))
        exit(3); /* at: exit */
    if (is("_exit"))
        _exit(4); /* at: _exit */
    if (is("quick_exit"))
        quick_exit(5); /* at: quick_exit */
    if (is("after-finalize"))
        crash();
    return is("return") ? 7 : 256;
}
