#include "host/memory.h"

#include "system/kernel_file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define SAMPLE_EVERY_NS UINT64_C(1000000000)

enum { MARKED_CHANGE = 8 /* an eighth */, NEARLY_FULL_PERCENT = 90, FOLDER_MAX = 400 };

struct cgroup_version {
    const char *line; /* what precedes the group's path in /proc/self/cgroup */
    const char *mount;
    const char *limit;
    const char *used;
    const char *events;
};

/* Version 1 first: where both are mounted, it has the memory controller. */
static const struct cgroup_version versions[] = {
    { ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
      "memory.oom_control" },
    { "0::", "/sys/fs/cgroup", "memory.max", "memory.current", "memory.events" },
};

static struct {
    char proc[FOLDER_MAX];
    const struct cgroup_version *version;
    char own_group[FOLDER_MAX];
    char limiting_group[FOLDER_MAX];
    const char *counting_group; /* NULL: the host's count is used */
    uint64_t sampled_ns;
    uint64_t sampled_peak;
    uint64_t last_resident;
    bool was_short;
} watch;

static uint64_t known(int64_t number)
{
    return number < 0 ? 0 : number;
}

/* Walks up from the rank's group, since a scheduler sets the limit on the job's. */
static void find_limit(struct state_memory *memory, size_t mount_length)
{
    char folder[FOLDER_MAX];
    memcpy(folder, watch.own_group, sizeof folder);
    uint64_t tightest = memory->host_total;
    while (strlen(folder) >= mount_length) {
        uint64_t limit = known(kernel_file_number(folder, watch.version->limit));
        if (limit && limit < tightest) {
            memory->cgroup_limit = tightest = limit;
            memcpy(watch.limiting_group, folder, sizeof folder);
        }
        *strrchr(folder, '/') = '\0';
    }
}

static void find_group(struct state_memory *memory, const char *root)
{
    char groups[2048];
    kernel_file_read(watch.proc, "self/cgroup", groups, sizeof groups);
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        const char *path = strstr(groups, versions[i].line);
        if (!path)
            continue;
        path += strlen(versions[i].line);
        watch.version = &versions[i];
        snprintf(watch.own_group, FOLDER_MAX, "%s%s%.*s", root, versions[i].mount,
                 (int)strcspn(path, "\n"), path);
        find_limit(memory, strlen(root) + strlen(versions[i].mount));
        return;
    }
}

static int64_t group_kills(const char *group)
{
    char events[256];
    kernel_file_read(group, watch.version->events, events, sizeof events);
    return kernel_text_number(events, "oom_kill ");
}

static int64_t host_kills(void)
{
    static char table[8192]; /* too much for a handler's stack */
    static atomic_flag in_use = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&in_use))
        return -1;
    kernel_file_read(watch.proc, "vmstat", table, sizeof table);
    int64_t kills = kernel_text_number(table, "oom_kill ");
    atomic_flag_clear(&in_use);
    return kills;
}

void memory_count_kills(struct state_memory *memory)
{
    int64_t kills = watch.counting_group ? group_kills(watch.counting_group) : host_kills();
    if (kills >= 0)
        memory->oom_kills = (int32_t)kills;
}

/* Version 2 counts a kill in every group above the victim's, version 1 only in that one. */
static void choose_counter(struct state_memory *memory)
{
    bool counts_upwards = watch.version == &versions[1];
    const char *group = counts_upwards ? watch.limiting_group : watch.own_group;
    bool shared = counts_upwards || strcmp(watch.own_group, watch.limiting_group) == 0;
    if (memory->cgroup_limit && shared && group_kills(group) >= 0)
        watch.counting_group = group;
    memory->oom_kills_are_hosts = !watch.counting_group;
}

static uint64_t read_resident(void)
{
    char pages[128];
    kernel_file_read(watch.proc, "self/statm", pages, sizeof pages);
    return known(kernel_text_number(pages, " ")) * sysconf(_SC_PAGESIZE);
}

static void read_host(struct state_memory *memory)
{
    char table[256];
    kernel_file_read(watch.proc, "meminfo", table, sizeof table);
    memory->host_total = known(kernel_text_number(table, "MemTotal:")) * 1024;
    memory->host_available = known(kernel_text_number(table, "MemAvailable:")) * 1024;
}

static bool differs_markedly(uint64_t before, uint64_t after)
{
    return after > before + before / MARKED_CHANGE || after < before - before / MARKED_CHANGE;
}

static void take_sample(struct state_memory *memory, uint64_t now_ns)
{
    uint64_t resident = read_resident();
    if (differs_markedly(watch.last_resident, resident)) {
        memory->samples[memory->sample_count % STATE_MEMORY_SAMPLES] =
            (struct state_memory_sample){ now_ns, resident };
        memory->sample_count++;
        watch.last_resident = resident;
    }
    memory->resident = resident;
    read_host(memory);
    if (memory->cgroup_limit)
        memory->cgroup_used = known(kernel_file_number(watch.limiting_group, watch.version->used));
    watch.sampled_ns = now_ns;
    watch.sampled_peak = memory->peak;
}

void memory_start(struct state_memory *memory, const char *root, uint64_t now_ns)
{
    memset(&watch, 0, sizeof watch);
    snprintf(watch.proc, sizeof watch.proc, "%s/proc", root);
    read_host(memory);
    find_group(memory, root);
    choose_counter(memory);
    memory->oom_kills = -1;
    memory_count_kills(memory);
    memory->oom_kills_at_start = memory->oom_kills;
    take_sample(memory, now_ns);
    memory->resident_at_start = memory->resident;
}

static bool is_short(const struct state_memory *memory)
{
    uint64_t host_used = memory->host_total - memory->host_available;
    return host_used / NEARLY_FULL_PERCENT > memory->host_total / 100 ||
           memory->cgroup_used / NEARLY_FULL_PERCENT > memory->cgroup_limit / 100;
}

void memory_tick(struct state_memory *memory, uint64_t now_ns)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        memory->peak = (uint64_t)usage.ru_maxrss * 1024;
    if (now_ns - watch.sampled_ns < SAMPLE_EVERY_NS &&
        !differs_markedly(watch.sampled_peak, memory->peak))
        return;

    take_sample(memory, now_ns);
    watch.was_short |= is_short(memory);
    /* The host's table is slow to read, so it waits until a kill is plausible. */
    if (watch.counting_group || watch.was_short)
        memory_count_kills(memory);
}
