/* The memory watch, on made-up /proc and /sys trees. */
#include "unit.h"

#include "base/alloc.h"
#include "host/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
#define MIB (UINT64_C(1) << 20)

static const char *root;
static struct state_memory memory;

static void put(const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", root, name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static void put_resident(uint64_t bytes)
{
    char *pages = xasprintf("99999 %ld 7\n", (long)bytes / sysconf(_SC_PAGESIZE));
    put("proc/self/statm", pages);
    free(pages);
}

static void make_host(const char *groups)
{
    root = unit_make_directory();
    put("proc/meminfo", "MemTotal:  1048576 kB\nMemFree: 1 kB\nMemAvailable:  524288 kB\n");
    put("proc/vmstat", "pgfault 12\noom_kill 40\n");
    put("proc/self/cgroup", groups);
    put_resident(16 * MIB);
}

START_TEST(the_tightest_limit_above_the_rank_counts)
{
    make_host("0::/job/step/task\n");
    put("sys/fs/cgroup/job/step/task/memory.max", "max\n");
    put("sys/fs/cgroup/job/step/memory.max", "536870912\n");
    put("sys/fs/cgroup/job/memory.max", "268435456\n");
    put("sys/fs/cgroup/job/memory.current", "1048576\n");
    put("sys/fs/cgroup/job/memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n");
    memory_start(&memory, root, 0);
    ck_assert_uint_eq(memory.cgroup_limit, 256 * MIB);
    ck_assert_uint_eq(memory.cgroup_used, MIB);
    ck_assert_int_eq(memory.oom_kills_at_start, 2);
    ck_assert(!memory.oom_kills_are_hosts);
}
END_TEST

START_TEST(version_1_without_a_limit_leaves_the_host)
{
    make_host("4:memory:/user\n0::/\n");
    put("sys/fs/cgroup/memory/user/memory.limit_in_bytes", "9223372036854771712\n");
    memory_start(&memory, root, 0);
    ck_assert_uint_eq(memory.cgroup_limit, 0);
    ck_assert_uint_eq(memory.host_available, 512 * MIB);
    put("proc/vmstat", "oom_kill 41\n");
    memory_count_kills(&memory);
    ck_assert_int_eq(memory.oom_kills - memory.oom_kills_at_start, 1);
    ck_assert(memory.oom_kills_are_hosts);
}
END_TEST

START_TEST(kills_are_counted_in_the_ranks_own_group_without_a_limit_too)
{
    static const struct {
        const char *groups, *counter;
    } hosts[] = {
        { "4:memory:/job/task\n0::/\n", "sys/fs/cgroup/memory/job/task/memory.oom_control" },
        { "0::/job/task\n", "sys/fs/cgroup/job/memory.events" },
    };
    make_host(hosts[_i].groups);
    put(hosts[_i].counter, "oom_kill_disable 0\nunder_oom 0\noom_kill 12\n");
    memory_start(&memory, root, 0);
    put("proc/vmstat", "oom_kill 41\n");
    memory_tick(&memory, SECOND);
    ck_assert(memory.oom_kills == 12 && !memory.oom_kills_are_hosts);
    put(hosts[_i].counter, "oom_kill 13\noom_group_kill 7\n");
    memory_tick(&memory, 2 * SECOND);
    ck_assert_int_eq(memory.oom_kills, 13);
}
END_TEST

START_TEST(the_count_is_found_anywhere_in_a_long_table)
{
    make_host("");
    for (int before = 490; before < 520; before++) {
        char *table = xasprintf("no_oom_kill %0*d\noom_kill 1234\nnext 5\n", before - 13, 7);
        put("proc/vmstat", table);
        memory_start(&memory, root, 0);
        ck_assert_int_eq(memory.oom_kills, 1234);
        free(table);
    }
}
END_TEST

START_TEST(only_marked_changes_are_kept)
{
    make_host("");
    memory_start(&memory, root, 0);
    put_resident(17 * MIB);
    memory_tick(&memory, SECOND);
    ck_assert_uint_eq(memory.sample_count, 1);
    put_resident(40 * MIB);
    memory_tick(&memory, 2 * SECOND);
    ck_assert_uint_eq(memory.sample_count, 2);
    ck_assert_uint_eq(memory.samples[1].resident, 40 * MIB);

    put("proc/meminfo", "MemTotal: 1048576 kB\nMemAvailable: 1024 kB\n");
    memory_tick(&memory, 3 * SECOND);
    ck_assert_uint_eq(memory.host_available, MIB);
    ck_assert_uint_eq(memory.sample_count, 2);
}
END_TEST

START_TEST(nothing_readable_is_unknown)
{
    memory_start(&memory, unit_make_directory(), 0);
    memory_tick(&memory, SECOND);
    ck_assert_int_eq(memory.oom_kills_at_start, -1);
    ck_assert_uint_eq(memory.host_total + memory.resident + memory.sample_count, 0);
}
END_TEST

static void forget_memory(void)
{
    memory = (struct state_memory){ 0 };
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, forget_memory, NULL);
    tcase_add_test(tests, the_tightest_limit_above_the_rank_counts);
    tcase_add_test(tests, version_1_without_a_limit_leaves_the_host);
    tcase_add_loop_test(tests, kills_are_counted_in_the_ranks_own_group_without_a_limit_too, 0, 2);
    tcase_add_test(tests, the_count_is_found_anywhere_in_a_long_table);
    tcase_add_test(tests, only_marked_changes_are_kept);
    tcase_add_test(tests, nothing_readable_is_unknown);
}
