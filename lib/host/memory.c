#include "host/memory.h"

#include "format/oom_kills.h"
#include "system/kernel_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define SAMPLE_EVERY_NS UINT64_C(1000000000)

enum { MARKED_CHANGE = 8 /* an eighth */, FOLDER_MAX = 400 };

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
    size_t mount_length;
    char counter[OOM_KILLS_PATH];
    uint64_t sampled_ns;
    uint64_t sampled_peak;
    uint64_t last_resident;
} watch;

static uint64_t known(int64_t number)
{
    return number < 0 ? 0 : number;
}

/* Walks up from the rank's group, since a scheduler sets the limit on the job's. */
static void find_limit(struct state_memory *memory)
{
    char folder[FOLDER_MAX];
    memcpy(folder, watch.own_group, sizeof folder);
    uint64_t tightest = memory->host_total;
    while (strlen(folder) >= watch.mount_length) {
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
        watch.mount_length = strlen(root) + strlen(versions[i].mount);
        find_limit(memory);
        return;
    }
}

void memory_count_kills(struct state_memory *memory)
{
    int kills = oom_kills_read(watch.counter);
    if (kills >= 0)
        memory->oom_kills = kills;
}

const char *memory_kill_counter(void)
{
    return watch.counter;
}

static bool try_counter(const char *folder, const char *name)
{
    snprintf(watch.counter, sizeof watch.counter, "%s/%s", folder, name);
    return oom_kills_read(watch.counter) >= 0;
}

/* The kernel counts a kill in the victim's nearest group that controls memory, whoever's limit was
 * reached. Version 2 also counts it in those above, where the rank's neighbours see it. The host's
 * count comes last, since it takes in other jobs. */
static void choose_counter(struct state_memory *memory)
{
    char folder[FOLDER_MAX];
    bool counts_upwards = watch.version == &versions[1];

    memcpy(folder, counts_upwards && memory->cgroup_limit ? watch.limiting_group : watch.own_group,
           sizeof folder);
    for (; watch.version && strlen(folder) >= watch.mount_length; *strrchr(folder, '/') = '\0')
        if (try_counter(folder, watch.version->events))
            return;
    try_counter(watch.proc, "vmstat");
    memory->oom_kills_are_hosts = true;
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

void memory_tick(struct state_memory *memory, uint64_t now_ns)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        memory->peak = (uint64_t)usage.ru_maxrss * 1024;
    if (now_ns - watch.sampled_ns < SAMPLE_EVERY_NS &&
        !differs_markedly(watch.sampled_peak, memory->peak))
        return;

    take_sample(memory, now_ns);
    memory_count_kills(memory);
}
