/* Prints, past any preload, what the kernel knows of its handlers, threads and libraries: before
 * MPI_Init and after it. With an argument it then loses data and crashes. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void print_lines_with(const char *path, const char *word)
{
    FILE *file = fopen(path, "r");
    for (char line[4096]; fgets(line, sizeof line, file);)
        if (strstr(line, word))
            fputs(line, stdout);
    fclose(file);
}

static void *print_signal_stack(void *unused)
{
    stack_t stack;
    syscall(SYS_sigaltstack, NULL, &stack);
    printf("signal stack: %zu\n", stack.ss_size);
    return unused;
}

static void print_traces(void)
{
    print_lines_with("/proc/self/status", "Threads");
    print_lines_with("/proc/self/status", "SigCgt");
    print_lines_with("/proc/self/maps", "/mpiwhy/backend");
    print_signal_stack(NULL);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    print_traces();
    MPI_Init(&argc, &argv);
    print_traces();
    pthread_create(&thread, NULL, print_signal_stack, NULL);
    pthread_join(thread, NULL);
    fflush(stdout);
    if (argc > 1) {
        FILE *full = fopen("/dev/full", "w");
        fputs("lost", full);
        fclose(full);
        raise(SIGFPE);
    }
    MPI_Finalize();
    return 0;
}
