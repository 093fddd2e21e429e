#include "record/store/join.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "format/link.h"
#include "format/textbuf.h"
#include "system/futex.h"
#include "system/libc.h"

enum { TRIES_MAX = 2000, CHILD_STACK_BYTES = 64 * 1024 };

struct start {
    const char *program;
    int listener;
    int error;
};

static _Alignas(64) char child_stacks[2][CHILD_STACK_BYTES];

/* The keeper gets the socket as its standard input, and closes whatever else it inherits. Of the
 * environment it needs only the path on which its libraries may be. */
__attribute__((no_sanitize("thread"))) static int become_keeper(void *argument)
{
    static const char PATH[] = "LD_LIBRARY_PATH=";
    struct start *start = argument;
    const char *arguments[] = { start->program, NULL };
    char *variables[] = { NULL, NULL };

    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, PATH, sizeof PATH - 1) == 0)
            variables[0] = *variable;
    syscall(SYS_setsid); /* launchers kill a rank's whole process group */
    syscall(SYS_dup3, start->listener, STDIN_FILENO, 0);
    syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    syscall(SYS_close, STDERR_FILENO); /* else the loader would complain once for each rank */
    syscall(SYS_execve, start->program, arguments, variables);
    start->error = errno;
    return 1;
}

static int start_and_leave(void *argument)
{
    struct start *start = argument;

    if (libc.clone(become_keeper, child_stacks[1] + CHILD_STACK_BYTES,
                   CLONE_VM | CLONE_VFORK | SIGCHLD, start) < 0)
        start->error = errno;
    return start->error;
}

/* Before glibc 2.25, a child that shares memory overwrites the id that glibc keeps for its parent's
 * thread, which can then no longer unlock its own mutexes. */
static int memory_sharing(void)
{
    return strverscmp(gnu_get_libc_version(), "2.25") < 0 ? 0 : CLONE_VM;
}

/* As a grandchild, and through a child with no exit signal, so that the program gets no SIGCHLD
 * and its wait() finds nobody. */
static int start_keeper(const char *program, int listener)
{
    struct start start = { program, listener, 0 };
    sigset_t all, before;
    int status = 0;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = libc.clone(start_and_leave, child_stacks[0] + CHILD_STACK_BYTES,
                             memory_sharing() | CLONE_VFORK, &start);
    if (child < 0)
        start.error = errno;
    else if (syscall(SYS_wait4, child, &status, __WALL, NULL) == child && WIFEXITED(status))
        start.error = WEXITSTATUS(status);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return start.error;
}

/* A name in the kernel's abstract namespace needs no storage, and leaves nothing behind. */
static struct sockaddr_un socket_address(const struct join *join)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct textbuf name = textbuf_on(address.sun_path + 1, sizeof address.sun_path - 1);

    textbuf_add(&name, "mpiwhy.");
    textbuf_add_digits(&name, join->key, 16, 16);
    textbuf_add(&name, ".");
    textbuf_add_int(&name, join->name);
    return address;
}

static int new_socket(void)
{
    return libc.socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* The rank that gets the name starts the keeper. EAGAIN if another was quicker. */
static int connect_or_start(const struct join *join, int connection)
{
    struct sockaddr_un address = socket_address(join);

    if (libc.connect(connection, (const struct sockaddr *)&address, sizeof address) == 0)
        return 0;
    if (errno != ECONNREFUSED)
        return errno;
    int listener = new_socket();
    if (listener < 0)
        return errno;
    bool is_connected =
        libc.bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
        libc.listen(listener, SOMAXCONN) == 0 &&
        libc.connect(connection, (const struct sockaddr *)&address, sizeof address) == 0;
    int error = is_connected ? start_keeper(join->program, listener) : errno;
    libc.close(listener);
    return error == EADDRINUSE ? EAGAIN : error;
}

static bool is_our_users(int connection)
{
    struct ucred owner;
    socklen_t length = sizeof owner;

    return libc.getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &owner, &length) == 0 &&
           owner.uid == geteuid();
}

static int await_reply(struct join *join, int connection)
{
    struct pollfd ready = { .fd = connection, .events = POLLIN };
    struct link_reply reply;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec part = { &reply, sizeof reply };
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control
    };
    int64_t deadline = monotonic_ms() + join->patience_ms;

    for (int64_t left; !ready.revents && (left = deadline - monotonic_ms()) > 0;)
        libc.poll(&ready, 1, (int)left);
    if (!ready.revents)
        return 0;
    if (libc.recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != sizeof reply)
        return ECONNRESET;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&join->file, CMSG_DATA(rights), sizeof(int));
    join->offset = reply.offset;
    return reply.is_taken ? EEXIST : 0;
}

/* EEXIST if this name's keeper is not for us. */
static int try_name(struct join *join)
{
    int connection = new_socket();
    if (connection < 0)
        return errno;
    int error = connect_or_start(join, connection);

    if (!error && !is_our_users(connection))
        error = EEXIST;
    if (!error && libc.send(connection, &join->segment, sizeof join->segment, MSG_NOSIGNAL) < 0)
        error = errno;
    if (!error)
        error = await_reply(join, connection);
    libc.close(connection);
    return error;
}

bool join_keeper_listens(const struct join *join)
{
    struct sockaddr_un address = socket_address(join);
    int connection = new_socket();
    bool is_refused =
        libc.connect(connection, (const struct sockaddr *)&address, sizeof address) != 0 &&
        errno == ECONNREFUSED;

    libc.close(connection);
    return !is_refused;
}

int join_keeper(struct join *join)
{
    join->file = -1;
    int error = try_name(join);

    for (int tries = 0; tries < TRIES_MAX && (error == EAGAIN || error == EEXIST); tries++) {
        if (error == EEXIST)
            join->name++;
        else
            nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
        error = try_name(join);
    }
    return error;
}
