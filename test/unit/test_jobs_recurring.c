/* Simulated sites, with and without a bad host. */
#include "site/jobs/recurring.h"
#include "unit.h"

#include <string.h>

enum { HOSTS = 64, JOBS_MAX = 4000, SITES = 200 };

static struct summary jobs[JOBS_MAX];
static size_t job_count;
static struct arena arena;

static void add(int user, int program, int first_host, int hosts, bool failed)
{
    struct summary *job = &jobs[job_count++];
    *job = (struct summary){
        .user = arena_printf(&arena, "user%d", user),
        .program = arena_printf(&arena, "program%d", program),
        .kind = failed ? "crash" : NULL,
        .failed = failed,
        .hosts = ARENA_ARRAY(&arena, struct summary_host, (size_t)hosts),
        .host_count = (size_t)hosts,
    };
    for (int i = 0; i < hosts; i++)
        job->hosts[i].name = arena_printf(&arena, "n%d", (first_host + i) % HOSTS);
}

static int below(int limit)
{
    return (int)(drand48() * limit);
}

/* Low hosts get most jobs, large jobs fail more, and each user has a rate and a corner. */
static void add_site(int count, int bad_host)
{
    for (int i = 0; i < count; i++) {
        int user = below(8), hosts = 1 << below(4);
        int first = user == 7 ? 60 + below(2) : below(1 + below(HOSTS));
        double rate = user == 7 ? 0.8 : 0.01 * user + 0.02 * hosts;
        bool is_hit = bad_host >= 0 && (bad_host - first + HOSTS) % HOSTS < hosts;
        add(user, below(2), first, hosts, drand48() < (is_hit ? 0.6 : rate));
    }
}

/* The names of the hosts found, which lasts until the next call. Starts a new site. */
static const char *found(struct recurring_host *first)
{
    static struct strbuf names;
    recurring_hosts hosts = recurring_find(jobs, job_count);
    strbuf_truncate(&names, 0);
    for (size_t i = 0; i < hosts.count; i++)
        strbuf_add(&names, hosts.items[i].name);
    if (first && hosts.count)
        *first = hosts.items[0];
    ARRAY_FREE(&hosts);
    arena_free(&arena);
    job_count = 0;
    return strbuf_text(&names);
}

START_TEST(busy_hosts_and_a_bad_program_s_hosts_are_not_named)
{
    int alarms = 0;
    srand48(1);
    for (int site = 0; site < SITES; site++) {
        add_site(1000, -1);
        alarms += *found(NULL) != '\0';
    }
    ck_assert_int_le(alarms, SITES / 50);
}

START_TEST(a_bad_host_is_named_without_its_neighbours)
{
    int right = 0;
    srand48(2);
    for (int site = 0; site < SITES / 10; site++) {
        add_site(2000, 20);
        right += strcmp(found(NULL), "n20") == 0;
    }
    ck_assert_int_ge(right, SITES / 10 - 2);
}

START_TEST(the_chance_is_that_of_fishers_test_for_each_host)
{
    struct recurring_host host = { 0 };
    for (int i = 0; i < 20; i++)
        add(0, 0, i < 10 ? 0 : 1, 1, i < 9 || i == 19);
    ck_assert_str_eq(found(&host), "n0");
    ck_assert_double_eq_tol(host.chance, 2 * 101.0 / 184756, 1e-12);
    ck_assert_double_eq_tol(host.expected, 5, 1e-9);
    ck_assert_uint_eq(host.programs, 1);
}

START_TEST(a_burst_of_one_user_s_failures_is_not_the_host_s)
{
    for (int i = 0; i < 200; i++)
        add(0, 0, i < 30 ? 0 : 1 + i % 8, 1, i < 30);
    for (int i = 0; i < 90; i++)
        add(1 + i % 2, 1, i % 9, 1, false);
    ck_assert_str_eq(found(NULL), "");
}

START_TEST(programs_that_ran_once_still_count)
{
    for (int i = 0; i < 80; i++)
        add(i, i, i % 10, 1, i % 10 == 3);
    ck_assert_str_eq(found(NULL), "n3");
}

START_TEST(deadlocks_are_no_host_s_fault)
{
    for (int i = 0; i < 80; i++) {
        add(0, 0, i % 4, 1, i % 4 == 3);
        jobs[i].kind = jobs[i].failed ? "deadlock" : NULL;
    }
    ck_assert_str_eq(found(NULL), "");
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, busy_hosts_and_a_bad_program_s_hosts_are_not_named);
    tcase_add_test(tests, a_bad_host_is_named_without_its_neighbours);
    tcase_add_test(tests, the_chance_is_that_of_fishers_test_for_each_host);
    tcase_add_test(tests, a_burst_of_one_user_s_failures_is_not_the_host_s);
    tcase_add_test(tests, programs_that_ran_once_still_count);
    tcase_add_test(tests, deadlocks_are_no_host_s_fault);
}
