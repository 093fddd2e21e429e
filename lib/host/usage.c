#include "host/usage.h"

#include "host/traffic.h"
#include "record/tables/log.h"
#include "system/keep_errno.h"
#include "system/kernel_file.h"
#include "system/mounts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct times {
    int64_t elapsed_ms;
    int64_t cpu_ms, queued_ms; /* 0 where the kernel does not count them */
};

static char task[48];
static struct times at_start;

static struct times times_now(void)
{
    char text[96], *rest;
    struct times times = { .elapsed_ms = log_now().elapsed_ms };

    kernel_file_read(task, "schedstat", text, sizeof text);
    times.cpu_ms = strtoll(text, &rest, 10) / 1000000;
    times.queued_ms = strtoll(rest, NULL, 10) / 1000000;
    return times;
}

void usage_start(void)
{
    KEEP_ERRNO;
    snprintf(task, sizeof task, "/proc/self/task/%ld", syscall(SYS_gettid));
    at_start = times_now();
}

void usage_log(void)
{
    KEEP_ERRNO;
    struct times now = times_now();
    struct event event;
    struct mount mount;
    char folder[PATH_MAX];

    event_begin(&event, EVENT_usage);
    event_add_int(&event, FIELD_ms, now.elapsed_ms - at_start.elapsed_ms);
    if (now.cpu_ms > 0) {
        event_add_int(&event, FIELD_cpu_ms, now.cpu_ms - at_start.cpu_ms);
        event_add_int(&event, FIELD_queued_ms, now.queued_ms - at_start.queued_ms);
    }
    if (syscall(SYS_getcwd, folder, sizeof folder) > 0 && mount_find(folder, &mount))
        event_add_text(&event, FIELD_fs, mount.type);
    traffic_describe(&event);
    log_append(&event);
}
