/* The C library's own file functions, past whatever else is preloaded.
 *
 * Our threads have descriptor tables of their own, so their numbers are the program's too. An I/O
 * profiler, a user-space file system or ThreadSanitizer follows descriptors by number, and would
 * take our close(3) for the program's. Code that can run on those threads therefore says
 * libc.close(3). ThreadSanitizer also takes every clone for a fork, which spoils its shared state.
 */
#ifndef MPIWHY_SYSTEM_LIBC_H
#define MPIWHY_SYSTEM_LIBC_H

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* clang-format off */
#define LIBC_FUNCTIONS(X)                                                                          \
    X(open) X(openat) X(close) X(read) X(pread) X(write) X(fstat) X(mmap) X(ioctl) X(poll)         \
    X(readlinkat) X(opendir) X(readdir) X(dirfd) X(closedir)                                       \
    X(lseek) X(fcntl) X(fstatat) X(statx) X(clone)                                                 \
    X(socket) X(bind) X(listen) X(connect) X(send) X(recvmsg) X(getsockopt) X(getsockname)
/* clang-format on */

#define LIBC_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

extern struct libc {
    LIBC_FUNCTIONS(LIBC_MEMBER)
} libc;

#endif
