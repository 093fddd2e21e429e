#include "watchdog/activity.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/textbuf.h"
#include "record/tables/log.h"
#include "stack/peek.h"
#include "system/mounts.h"

/* Where a system call names its file. */
enum naming { NO_FILE, DESCRIPTOR, PATH, SECOND_PATH, POLL_SET };

struct known_call {
    long number;
    const char *name;
    enum naming naming;
};

/* clang-format off */
#define CALL(name, naming) { SYS_##name, #name, naming }
#define ON_FD(name) CALL(name, DESCRIPTOR)
#define BARE(name) CALL(name, NO_FILE)

static const struct known_call known_calls[] = {
    ON_FD(read), ON_FD(write), ON_FD(pread64), ON_FD(pwrite64), ON_FD(readv), ON_FD(writev),
    ON_FD(preadv), ON_FD(pwritev), ON_FD(preadv2), ON_FD(pwritev2), ON_FD(sendfile), ON_FD(splice),
    ON_FD(fsync), ON_FD(fdatasync), ON_FD(syncfs), ON_FD(ftruncate), ON_FD(fallocate), ON_FD(lseek),
    ON_FD(fstat), ON_FD(fstatfs), ON_FD(getdents64), ON_FD(ioctl), ON_FD(flock), ON_FD(fcntl),
    ON_FD(connect), ON_FD(accept), ON_FD(accept4), ON_FD(recvfrom), ON_FD(recvmsg), ON_FD(sendto),
    ON_FD(sendmsg),
    CALL(truncate, PATH), CALL(statfs, PATH), CALL(chdir, PATH), CALL(execve, PATH),
    CALL(getxattr, PATH), CALL(openat, SECOND_PATH), CALL(newfstatat, SECOND_PATH),
    CALL(statx, SECOND_PATH), CALL(unlinkat, SECOND_PATH), CALL(mkdirat, SECOND_PATH),
    CALL(renameat2, SECOND_PATH), CALL(faccessat, SECOND_PATH), CALL(readlinkat, SECOND_PATH),
    CALL(ppoll, POLL_SET),
    BARE(close), BARE(sync), BARE(msync), BARE(mmap), BARE(munmap), BARE(futex), BARE(nanosleep),
    BARE(clock_nanosleep), BARE(pselect6), BARE(epoll_pwait), BARE(wait4), BARE(waitid),
    BARE(clone), BARE(rt_sigsuspend), BARE(rt_sigtimedwait), BARE(semop), BARE(semtimedop),
    BARE(msgrcv), BARE(io_getevents), BARE(restart_syscall),
#ifdef SYS_open /* newer processors have none of the old calls */
    CALL(open, PATH), CALL(creat, PATH), CALL(stat, PATH), CALL(lstat, PATH), CALL(access, PATH),
    CALL(unlink, PATH), CALL(rename, PATH), CALL(mkdir, PATH), CALL(readlink, PATH),
    CALL(poll, POLL_SET), BARE(select), BARE(epoll_wait), BARE(pause), BARE(vfork),
#endif
};
/* clang-format on */

static const struct known_call *find_call(long number)
{
    for (size_t i = 0; i < sizeof known_calls / sizeof *known_calls; i++)
        if (known_calls[i].number == number)
            return &known_calls[i];
    return NULL;
}

static void name_descriptor(pid_t tid, int descriptor, char path[PATH_MAX])
{
    char link[64];

    snprintf(link, sizeof link, "/proc/self/task/%d/fd/%d", tid, descriptor);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

static void log_mount(const struct state_stack *thread, const char *path)
{
    static char logged[sizeof thread->file];
    struct mount mount;
    struct event event;

    if (path[0] != '/' || strncmp(path, "/dev/", 5) == 0 || strcmp(logged, thread->file) == 0 ||
        !mount_find(path, &mount))
        return;
    memcpy(logged, thread->file, sizeof logged);
    event_begin(&event, EVENT_mount);
    event_add_text(&event, FIELD_file, thread->file);
    event_add_text(&event, FIELD_mount, mount.folder);
    event_add_text(&event, FIELD_source, mount.source);
    event_add_text(&event, FIELD_fs, mount.type);
    log_append(&event);
}

/* The file's own folder may not answer, so links stay as they are. */
static void make_absolute(char path[PATH_MAX])
{
    char folder[PATH_MAX];
    ssize_t length = path[0] && path[0] != '/' ? readlink("/proc/self/cwd", folder, PATH_MAX) : 0;
    size_t rest = strlen(path) + 1;

    if (length > 1 && (size_t)length + rest < PATH_MAX) {
        memmove(path + length + 1, path, rest);
        memcpy(path, folder, (size_t)length);
        path[length] = '/';
    }
}

static void name_file(struct state_stack *thread, enum naming naming, const uint64_t *arguments)
{
    char path[PATH_MAX] = "";
    int descriptor = (int)arguments[0];

    if (naming == PATH || naming == SECOND_PATH)
        peek_string(arguments[naming == SECOND_PATH], path, sizeof path);
    /* fstat is newfstatat with an empty path. */
    if (naming == DESCRIPTOR || (naming == SECOND_PATH && !path[0]) ||
        (naming == POLL_SET && arguments[1] == 1 &&
         peek(arguments[0], &descriptor, sizeof descriptor))) {
        name_descriptor((pid_t)thread->tid, descriptor, path);
        thread->flags |= descriptor == STDIN_FILENO ? STATE_STACK_STANDARD_INPUT : 0;
    }
    file_path_store(thread->file, sizeof thread->file, path);
    if (naming == PATH || (naming == SECOND_PATH && descriptor == AT_FDCWD))
        make_absolute(path);
    log_mount(thread, path);
}

/* libc's locks are all futexes. A mutex gives itself away by naming a live thread as its owner,
 * and pthread_join by waiting for a live thread's id to be cleared. */
static enum state_activity read_futex(const uint64_t *arguments, uint32_t *waits_for)
{
    enum { CONTENDED = 2 };
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)arguments[2];
    pthread_mutex_t mutex;

    if (peek(arguments[0], &mutex, sizeof mutex)) {
        bool names_owner = operation == FUTEX_LOCK_PI || (value & FUTEX_WAITERS);
        pid_t owner = mutex.__data.__owner;
        bool is_held = names_owner ? (mutex.__data.__lock & FUTEX_TID_MASK) == owner
                                   : value == CONTENDED && mutex.__data.__nusers > 0;

        if (is_held && task_exists(owner)) {
            *waits_for = (uint32_t)owner;
            return STATE_ACTIVITY_LOCK;
        }
    }
    if (!(arguments[1] & FUTEX_PRIVATE_FLAG) && value > CONTENDED && task_exists((pid_t)value)) {
        *waits_for = value;
        return STATE_ACTIVITY_JOIN;
    }
    return STATE_ACTIVITY_WAITING;
}

static enum state_activity classify(const struct task_wait *wait, uint32_t *waits_for)
{
    int command = (int)wait->arguments[1];

    switch (wait->syscall) {
    case SYS_futex:
        return read_futex(wait->arguments, waits_for);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return STATE_ACTIVITY_SLEEPING;
    case SYS_flock:
        return STATE_ACTIVITY_LOCK;
    case SYS_fcntl:
        return command == F_SETLKW || command == F_OFD_SETLKW ? STATE_ACTIVITY_LOCK
                                                              : STATE_ACTIVITY_SYSCALL;
    default:
        return STATE_ACTIVITY_SYSCALL;
    }
}

void activity_read(struct state_stack *thread, const struct task_status *status)
{
    struct task_wait wait;

    if (status->state == 'D')
        thread->flags |= STATE_STACK_UNINTERRUPTIBLE;
    if (status->state == 'T' || status->state == 't') {
        thread->activity = STATE_ACTIVITY_STOPPED;
    } else if (!task_read_wait((pid_t)thread->tid, &wait)) {
        thread->activity = status->state == 'R' ? STATE_ACTIVITY_RUNNING : STATE_ACTIVITY_UNKNOWN;
    } else if (wait.syscall == TASK_NO_SYSCALL) {
        thread->activity = STATE_ACTIVITY_PAGING;
    } else {
        const struct known_call *call = find_call(wait.syscall);

        thread->activity = classify(&wait, &thread->waits_for);
        if (wait.syscall == SYS_futex && wait.arguments[3])
            thread->flags |= STATE_STACK_TIMED;
        if (call) {
            snprintf(thread->syscall, sizeof thread->syscall, "%s", call->name);
            name_file(thread, call->naming, wait.arguments);
        } else {
            snprintf(thread->syscall, sizeof thread->syscall, "syscall_%d", (int)wait.syscall);
        }
    }
}

const char *activity_name(enum state_activity activity)
{
    static const char *const names[STATE_ACTIVITIES] = {
        [STATE_ACTIVITY_UNKNOWN] = "unknown", [STATE_ACTIVITY_RUNNING] = "running",
        [STATE_ACTIVITY_SYSCALL] = "blocked", [STATE_ACTIVITY_SLEEPING] = "sleeping",
        [STATE_ACTIVITY_LOCK] = "locked-out", [STATE_ACTIVITY_JOIN] = "joining",
        [STATE_ACTIVITY_WAITING] = "waiting", [STATE_ACTIVITY_PAGING] = "paging",
        [STATE_ACTIVITY_STOPPED] = "stopped",
    };

    return names[activity];
}
