/* Stands for an I/O profiler, which follows descriptors by number. Prints every call that it gets
 * from one of mpiwhy's threads, whose numbers mean other files, and the first from the program. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The headers would clash with the definitions below. */
long syscall(long number, ...);

static void say(const char *line)
{
    syscall(SYS_write, 2, line, strlen(line));
}

static void follow(const char *complaint)
{
    static atomic_flag has_followed = ATOMIC_FLAG_INIT;
    char thread[16] = "";

    prctl(PR_GET_NAME, thread);
    if (strncmp(thread, "mpiwhy-", strlen("mpiwhy-")) == 0)
        say(complaint);
    else if (!atomic_flag_test_and_set(&has_followed))
        say("following the program\n");
}

#define FOLLOW(name)                                                                               \
    long name(long a, long b, long c, long d, long e, long f)                                      \
    {                                                                                              \
        follow("misled by " #name "\n");                                                           \
        return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f);                    \
    }

FOLLOW(open)
FOLLOW(openat)
FOLLOW(close)
FOLLOW(read)
FOLLOW(pread)
FOLLOW(write)
FOLLOW(pwrite)
FOLLOW(lseek)
FOLLOW(fcntl)
FOLLOW(ioctl)
FOLLOW(fstat)
FOLLOW(ftruncate)
FOLLOW(posix_fallocate)
FOLLOW(renameat)
FOLLOW(opendir)
FOLLOW(closedir)
FOLLOW(socket)
FOLLOW(getsockopt)
