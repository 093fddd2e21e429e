#include "system/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/kernel_file.h"
#include "system/libc.h"

pid_t task_self(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Not opendir, which needs the heap: a stuck thread may hold its lock. */
size_t task_list(pid_t *tids, size_t max)
{
    _Alignas(struct dirent64) char entries[4096];
    int directory = libc.open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t count = 0;
    long size;

    if (directory < 0)
        return 0;
    while ((size = syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0) {
        unsigned short length;

        for (long at = 0; at < size; at += length) {
            pid_t tid = (pid_t)strtol(entries + at + offsetof(struct dirent64, d_name), NULL, 10);

            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            if (tid > 0 && count++ < max)
                tids[count - 1] = tid;
        }
    }
    libc.close(directory);
    return size < 0 ? 0 : count;
}

bool task_exists(pid_t tid)
{
    return tid > 0 && syscall(SYS_tgkill, getpid(), tid, 0) == 0;
}

static bool read_file(pid_t tid, const char *name, char *text, size_t size)
{
    char folder[32];

    snprintf(folder, sizeof folder, "/proc/self/task/%d", tid);
    return kernel_file_read(folder, name, text, size);
}

bool task_read_status(pid_t tid, struct task_status *status)
{
    enum { FIELDS_FROM_NAME_TO_BIRTH = 20 };
    char text[1024];

    if (!read_file(tid, "stat", text, sizeof text))
        return false;
    const char *name = strchr(text, '(');
    const char *field = strrchr(text, ')');
    if (!name || !field || field < name || field[1] != ' ')
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(field - name - 1), name + 1);
    status->state = field[2];
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_BIRTH; i++)
        field = strchr(field + 1, ' ');
    status->birth = field ? strtoull(field, NULL, 10) : 0;
    return true;
}

bool task_read_wait(pid_t tid, struct task_wait *wait)
{
    char text[256];
    char *next;

    if (!read_file(tid, "syscall", text, sizeof text))
        return false;
    *wait = (struct task_wait){ .syscall = strtol(text, &next, 10) };
    if (next == text)
        return false;
    for (int i = 0; i < 6 && wait->syscall != TASK_NO_SYSCALL; i++)
        wait->arguments[i] = strtoull(next, &next, 16);
    wait->sp = strtoull(next, &next, 16);
    wait->pc = strtoull(next, &next, 16);
    return wait->pc != 0;
}

bool task_blocks_signal(pid_t tid, int signal)
{
    static const char key[] = "\nSigBlk:";
    char text[8192];
    const char *line = read_file(tid, "status", text, sizeof text) ? strstr(text, key) : NULL;

    return !line || (strtoull(line + strlen(key), NULL, 16) >> (signal - 1) & 1);
}

/* The kernel's encoding. pthread_getcpuclockid would need a pthread_t. */
clockid_t task_cpu_clock(pid_t tid, bool user_time_only)
{
    enum { USER_TIME = 1, ALL_TIME = 2, PER_THREAD = 4 };

    return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | (user_time_only ? USER_TIME : ALL_TIME));
}

uint64_t task_cpu_ns(pid_t tid)
{
    struct timespec time;

    if (clock_gettime(task_cpu_clock(tid, false), &time) != 0)
        return 0;
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}
