/* mpiwhy-keeper. The first rank on a host starts it, with a listening socket as standard input. */
#include "keeper/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static size_t page_bytes;

/* A launcher waits for the end of the rank's pipes, and notices its death by its sockets. */
static void close_inherited(void)
{
    DIR *descriptors = opendir("/proc/self/fd");

    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(descriptors))
            close(descriptor);
    }
    if (descriptors)
        closedir(descriptors);
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
}

/* Somebody has truncated the host's file. The records in it then lack their magic. */
static void on_bus_error(int signal, siginfo_t *info, void *context)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;

    (void)context;
    if (info->si_code > 0 && mmap(page, page_bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        _exit(128 + signal);
}

static void on_wake(int signal)
{
    (void)signal;
}

/* Signals for the job, such as a scheduler's SIGTERM, are what the keeper has to outlive. */
static void take_signals(void)
{
    sigset_t all;

    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
              NULL);
    signal(LINK_WAKE_SIGNAL, on_wake);
    signal(SIGCHLD, SIG_DFL);
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* The rank's core and its limit on file size are meant for the program. */
static void leave_the_ranks_bounds(void)
{
    cpu_set_t everywhere;
    struct rlimit size;

    memset(&everywhere, 0xff, sizeof everywhere);
    sched_setaffinity(0, sizeof everywhere, &everywhere);
    if (getrlimit(RLIMIT_FSIZE, &size) == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size.rlim_max, size.rlim_max });
}

int main(void)
{
    int is_listening = 0;
    socklen_t length = sizeof is_listening;

    getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &length);
    if (!is_listening || chdir("/") != 0) {
        fputs("mpiwhy-keeper is started by the ranks of a job; see mpiwhy(7)\n", stderr);
        return 2;
    }
    close_inherited();
    take_signals();
    leave_the_ranks_bounds();
    keeper_run(STDIN_FILENO);
    return 0;
}
