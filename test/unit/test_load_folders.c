/* Real folders, made by the library's own writer. Also run under ThreadSanitizer. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "load/load.h"
#include "model/job.h"
#include "support/folders.h"
#include "unit.h"

static struct arena arena;
static struct strbuf error;
static struct job *job;
static const char *top;

static void set_up(void)
{
    top = arena_strdup(&arena, unit_make_directory());
    ck_assert_int_eq(chdir(top), 0);
}

static void tear_down(void)
{
    job_destroy(job);
    strbuf_free(&error);
    arena_free(&arena);
}

static void load_paths(const char *wanted, const char *const *paths)
{
    struct load_request request = { .paths = paths, .job = wanted };
    while (paths[request.path_count])
        request.path_count++;
    job_destroy(job);
    strbuf_truncate(&error, 0);
    job = load_job(&request, &error);
    ck_assert_int_eq(job == NULL, error.length > 0);
}

#define LOAD(wanted, ...) load_paths(wanted, (const char *[]){ __VA_ARGS__, NULL })
#define ASSERT_SAYS(text, part) ck_assert_msg(strstr(text, part), "it says: %s", text)

static const char *write_ranks(struct folder_spec spec, int first, int last)
{
    return arena_strdup(&arena, folder_write(spec, first, last));
}

static const char *in(const char *folder, const char *name)
{
    return arena_printf(&arena, "%s/%s", folder, name);
}

/* One letter for each rank: both files, state, log or none. */
static const char *census(size_t index)
{
    const struct world *world = job->worlds.items[index];
    char *letters = arena_alloc(&arena, (size_t)world->size + 1, 1);
    for (int i = 0; i < world->size; i++)
        letters[i] = "-slb"[2 * world->ranks[i].has_log + (world->ranks[i].life != RANK_NO_STATE)];
    return letters;
}

START_TEST(the_newest_job_is_loaded_unless_another_is_named)
{
    const char *old = write_ranks((struct folder_spec){ "logs", "9", 1, 2, .started = 10 }, 0, 1);
    write_ranks((struct folder_spec){ "logs", "10", 2, 3, .started = 20 }, 0, 2);
    LOAD(NULL, "logs/");
    ck_assert_str_eq(job->id, "10");
    LOAD("9", "logs");
    ck_assert_str_eq(job->id, "9");
    LOAD(in(old, ""), "logs");
    ck_assert_str_eq(job->id, "9");
    LOAD(NULL, old);
    ck_assert_str_eq(job->id, "9");
    LOAD("1", "logs");
    ck_assert_str_eq(error.text, "no logs of job 1 in logs");

    struct job_summary *jobs = NULL;
    struct load_request request = { .paths = (const char *[]){ "." }, .path_count = 1 };
    ck_assert_uint_eq(load_list_jobs(&request, &arena, &jobs), 2);
    ck_assert(jobs[0].size == 3 && jobs[0].started == 20 && !strcmp(jobs[1].id, "9"));
}

START_TEST(two_launches_with_one_identity_stay_apart)
{
    write_ranks((struct folder_spec){ "logs", "a", 1, 2, .started = 10 }, 0, 1);
    write_ranks((struct folder_spec){ "logs", "a", 1, 2, .started = 20 }, 0, 0);
    LOAD(NULL, "logs");
    ck_assert_str_eq(census(0), "b-");
}

START_TEST(parts_from_several_disks_are_joined)
{
    const char *first = write_ranks((struct folder_spec){ "all/n1/logs", "a", 1, .size = 5 }, 0, 1);
    const char *second =
        write_ranks((struct folder_spec){ "all/n2/logs", "a", 1, .size = 5 }, 3, 4);
    LOAD(NULL, "all/n1/logs", "all/n2/logs", first);
    ck_assert_str_eq(census(0), "bb-bb");
    LOAD(NULL, "all", in(first, "rank-0.log"));
    ck_assert_str_eq(census(0), "bb-bb");
    ck_assert_uint_eq(job->problem_count, 0);

    ck_assert_int_eq(rename(in(second, "rank-4.state"), "attachment (1).bin"), 0);
    LOAD(NULL, "attachment (1).bin", in(first, "rank-1.log"));
    ck_assert_str_eq(census(0), "-l--s");

    write_ranks((struct folder_spec){ "all/copy", "a", 1, .size = 5 }, 1, 1);
    LOAD(NULL, "all");
    ck_assert_uint_eq(job->problem_count, 2);
    ASSERT_SAYS(job->problems.items[0].text, "second copy");
}

START_TEST(spawned_worlds_come_with_their_job)
{
    const char *launched =
        write_ranks((struct folder_spec){ "logs", "a", 1, 1, .started = 50 }, 0, 0);
    /* On a host whose clock is behind. */
    write_ranks((struct folder_spec){ "logs", "a", 2, 2, .started = 5, .parent = 1 }, 0, 1);
    write_ranks((struct folder_spec){ "logs", "a", 3, 3, .started = 60, .parent = 2 }, 0, 2);
    write_ranks((struct folder_spec){ "logs", "b", 4, 1, .started = 40 }, 0, 0);
    for (int pass = 0; pass < 2; pass++) {
        LOAD(NULL, pass ? launched : "logs");
        ck_assert_uint_eq(job->worlds.count, 3);
        ck_assert_int_eq(job->worlds.items[2]->size, 3);
        ck_assert_ptr_eq(job->worlds.items[2]->parent, job->worlds.items[1]);
    }
}

START_TEST(worlds_that_claim_each_other_as_parent_still_load)
{
    write_ranks((struct folder_spec){ "logs", "a", 1, 1, .parent = 2 }, 0, 0);
    write_ranks((struct folder_spec){ "logs", "a", 2, 1, .parent = 1 }, 0, 0);
    LOAD(NULL, "logs");
    ck_assert_uint_eq(job->worlds.count, 2);
}

START_TEST(what_is_no_rank_file_is_named_and_the_rest_is_loaded)
{
    const char *folder = write_ranks((struct folder_spec){ "logs", "a", 1, .size = 4 }, 0, 3);
    const char *other = write_ranks((struct folder_spec){ "other", "b", 2, .size = 4 }, 0, 0);
    ck_assert_int_eq(rename(in(other, "rank-0.state"), in(folder, "rank-0.state")), 0);
    ck_assert_int_eq(unlink(in(folder, "rank-1.log")), 0);
    ck_assert_int_eq(mkfifo(in(folder, "rank-1.log"), 0600), 0);
    ck_assert_int_eq(truncate(in(folder, "rank-2.log"), (off_t)1 << 40), 0);
    ck_assert_int_eq(truncate(in(folder, "rank-3.state"), (off_t)1 << 40), 0);
    ck_assert_int_eq(symlink("nowhere", in(folder, "rank-999999999.state")), 0);
    ck_assert_int_eq(symlink("..", "logs/loop"), 0);
    ck_assert_int_eq(rename(folder, "logs/\x1b[2J"), 0);

    LOAD("a", "logs");
    ck_assert_str_eq(census(0), "lssl");
    static const char *const said[] = {
        "another launch, of job b", "Not a regular file", "past the limit of 2097152",
        "past the limit of 262144", "No such file",
    };
    ck_assert_uint_eq(job->problem_count, COUNT_OF(said));
    for (size_t i = 0; i < COUNT_OF(said); i++)
        ASSERT_SAYS(job->problems.items[i].text, said[i]);
    ck_assert_str_eq(job->problems.items[1].path, "logs/\\x1b[2J/rank-1.log");
}

START_TEST(nothing_to_read_is_explained)
{
    LOAD(NULL, "missing");
    ck_assert_str_eq(error.text, "missing cannot be read: No such file or directory");
    LOAD(NULL, ".");
    ck_assert_str_eq(error.text, "no logs in .");
    close(creat("rank-0.log", 0600));
    LOAD(NULL, ".");
    ck_assert_str_eq(error.text, "./rank-0.log is empty");
}

static void note_progress(size_t done, size_t total, void *context)
{
    ck_assert(done <= total && total == 300);
    *(size_t *)context = done;
}

START_TEST(many_ranks_are_read_by_all_workers)
{
    const char *folder = write_ranks((struct folder_spec){ "logs", "a", 1, .size = 300 }, 0, 299);
    for (int rank = 0; rank < 300; rank += 2)
        ck_assert_int_eq(truncate(arena_printf(&arena, "%s/rank-%d.log", folder, rank), 0), 0);
    size_t done = 0;
    struct load_request request = { &folder, 1, .progress = note_progress, .context = &done };
    job = load_job(&request, &error);
    ck_assert_uint_eq(done, 300);
    ck_assert(job->problem_count == 150 && job->problems.count == 100);
    for (int rank = 0; rank < 300; rank++) {
        ck_assert_int_eq(job->worlds.items[0]->ranks[rank].pid, rank + 1);
        ck_assert_ptr_eq(job->worlds.items[0]->ranks[rank].host, job->worlds.items[0]->ranks->host);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_newest_job_is_loaded_unless_another_is_named);
    tcase_add_test(tests, two_launches_with_one_identity_stay_apart);
    tcase_add_test(tests, parts_from_several_disks_are_joined);
    tcase_add_test(tests, spawned_worlds_come_with_their_job);
    tcase_add_test(tests, worlds_that_claim_each_other_as_parent_still_load);
    tcase_add_test(tests, what_is_no_rank_file_is_named_and_the_rest_is_loaded);
    tcase_add_test(tests, nothing_to_read_is_explained);
    tcase_add_test(tests, many_ranks_are_read_by_all_workers);
}
