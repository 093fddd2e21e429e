/* The C library's functions that the front also exports, as they would be without it. */
#ifndef MPIWHY_FRONT_NEXT_H
#define MPIWHY_FRONT_NEXT_H

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

typedef void jump_function(jmp_buf target, int value);

/* clang-format off */
#define NEXT_FUNCTIONS(X)                                                                          \
    X(write) X(pwrite) X(writev) X(pwritev) X(pwritev2) X(sendfile) X(copy_file_range) X(read)     \
    X(pread) X(fread) X(lseek) X(fsync) X(fdatasync) X(ftruncate) X(fallocate)                     \
    X(posix_fallocate) X(flock) X(lockf) X(fcntl) X(open) X(openat) X(creat) X(fopen) X(freopen)   \
    X(close) X(dup2) X(dup3) X(unlink) X(remove) X(unlinkat) X(rename) X(renameat) X(renameat2)    \
    X(sigaction) X(signal) X(sysv_signal) X(sigaltstack) X(pthread_create) X(_exit) X(quick_exit)
/* clang-format on */

#define NEXT_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct next_functions {
    NEXT_FUNCTIONS(NEXT_MEMBER)
    size_t (*__fread_chk)(void *items, size_t room, size_t size, size_t count, FILE *stream);
    int (*siginterrupt)(int signal, int interrupts);
    int (*thrd_create)(pthread_t *thread, int (*run)(void *), void *argument);
    jump_function *longjmp, *_longjmp, *siglongjmp, *__longjmp_chk;
};

/* Async-signal-safe once the library's constructors have run. Other libraries' may run earlier. */
const struct next_functions *next(void);

#endif
