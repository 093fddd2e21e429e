/* gated [DEED]: works, waits for the file "go", and works again. DEED is something inconsiderate
 * that it does on the way. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "work.h"

enum { DESCRIPTORS = 256 };

static const char *deed = "";

static int asked(const char *name)
{
    return strcmp(deed, name) == 0;
}

static void limit(int resource, rlim_t value)
{
    if (setrlimit(resource, &(struct rlimit){ value, value }) != 0)
        abort();
}

static void use_up_descriptors(void)
{
    limit(RLIMIT_NOFILE, DESCRIPTORS);
    while (dup(STDIN_FILENO) >= 0)
        continue;
}

/* Whoever writes to a descriptor that they used to own now writes to "precious". */
static void replace_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        close(fd);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        open("precious", O_WRONLY | O_CREAT, 0600);
}

static struct sigaction before_second;
static volatile sig_atomic_t first_calls, second_calls;

static void first_handler(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_code > 0)
        abort();
    first_calls++;
}

static void second_handler(int signal, siginfo_t *info, void *context)
{
    second_calls++;
    before_second.sa_sigaction(signal, info, context);
}

static void take_sigbus(void (*handler)(int, siginfo_t *, void *), struct sigaction *before)
{
    struct sigaction now = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };
    sigaction(SIGBUS, &now, before);
}

/* Needs no descriptor. */
static void await_file(const char *path)
{
    while (access(path, F_OK) != 0) {
        if (!asked("spin"))
            usleep(10000);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        deed = argv[1];
    char *gate = NULL;
    if (asprintf(&gate, "%s/go", getcwd(NULL, 0)) < 0)
        abort();
    if (asked("limit-size-first"))
        limit(RLIMIT_FSIZE, 16384);

    MPI_Init(&argc, &argv);
    if (asked("limit-size"))
        limit(RLIMIT_FSIZE, 1);
    if (asked("wander") && chdir("elsewhere") != 0)
        abort();
    if (asked("take-sigbus")) {
        take_sigbus(first_handler, NULL);
        take_sigbus(second_handler, &before_second);
    }
    work("before");
    if (asked("use-up-descriptors"))
        use_up_descriptors();
    await_file(gate);
    work("after");
    if (asked("take-sigbus") && (raise(SIGBUS) != 0 || first_calls != 1 || second_calls != 1))
        abort();
    int second = getpid();
    if (asked("first-ends-last"))
        MPI_Bcast(&second, 1, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Finalize();

    char living[32]; /* which a zombie no longer has */
    snprintf(living, sizeof living, "/proc/%d/exe", second);
    while (second != getpid() && access(living, F_OK) == 0)
        usleep(10000);
    if (asked("replace-descriptors"))
        replace_descriptors();
    return 0;
}
