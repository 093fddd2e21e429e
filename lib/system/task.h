/* What the kernel tells about this process's threads. May change errno. */
#ifndef MPIWHY_SYSTEM_TASK_H
#define MPIWHY_SYSTEM_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

enum { TASK_NAME_MAX = 16, TASK_NO_SYSCALL = -1 };

struct task_status {
    char name[TASK_NAME_MAX];
    char state;     /* R, S, D, T, t or Z */
    uint64_t birth; /* tells it from a later thread with the same id */
};

struct task_wait {
    long syscall; /* or TASK_NO_SYSCALL */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Async-signal-safe. */
pid_t task_self(void);

/* Stores up to `max` ids, oldest first, and returns how many there are: 0 if that is unknown. */
size_t task_list(pid_t *tids, size_t max);

bool task_exists(pid_t tid);
bool task_read_status(pid_t tid, struct task_status *status);

/* False unless the thread is blocked. */
bool task_read_wait(pid_t tid, struct task_wait *wait);

/* Also true when it cannot be told. */
bool task_blocks_signal(pid_t tid, int signal);

clockid_t task_cpu_clock(pid_t tid, bool user_time_only);

/* 0 if the thread is gone. */
uint64_t task_cpu_ns(pid_t tid);

#endif
