/* Real folders, made by the keeper's own writer. Also run under ThreadSanitizer. */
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
    return arena_strdup(&arena, folder_write(spec, first, last, NULL));
}

static const char *in(const char *folder, const char *name)
{
    return arena_printf(&arena, "%s/%s", folder, name);
}

/* One letter for each rank: a record, a damaged one, a log alone, or nothing. */
static const char *letters_of(size_t index)
{
    const struct world *world = job->worlds.items[index];
    char *letters = arena_alloc(&arena, (size_t)world->size + 1, 1);
    for (int i = 0; i < world->size; i++)
        letters[i] = world->ranks[i].life != RANK_NO_STATE ? "rd"[world->ranks[i].damaged]
                                                           : "-l"[world->ranks[i].has_log];
    return letters;
}

static void write_at(const char *path, const void *bytes, size_t length, off_t offset)
{
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    ck_assert_int_eq(pwrite(file, bytes, length, offset), (ssize_t)length);
    close(file);
}

static const char *write_log(const char *folder, int rank, int size)
{
    const char *path = arena_printf(&arena, "%s/rank-%d.log", folder, rank);
    const char *line = arena_printf(
        &arena, "2026-01-01T00:00:00.000Z 0.000 start version=1 job=a world=0x1 rank=%d size=%d\n",
        rank, size);
    write_at(path, line, strlen(line), 0);
    return path;
}

static off_t size_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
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
    ck_assert_str_eq(letters_of(0), "r-");
}

START_TEST(parts_from_several_disks_are_joined)
{
    const char *first = write_ranks((struct folder_spec){ "all/n1/logs", "a", 1, .size = 5 }, 0, 1);
    const char *second =
        write_ranks((struct folder_spec){ "all/n2/logs", "a", 1, .size = 5, .host = 1 }, 3, 4);
    LOAD(NULL, "all/n1/logs", "all/n2/logs", first);
    ck_assert_str_eq(letters_of(0), "rr-rr");
    LOAD(NULL, "all", in(first, "host-node0.record"));
    ck_assert_str_eq(letters_of(0), "rr-rr");
    ck_assert_uint_eq(job->problem_count, 0);

    ck_assert_int_eq(rename(in(second, "host-node1.record"), "attachment (1).bin"), 0);
    LOAD(NULL, "attachment (1).bin", write_log(first, 1, 5));
    ck_assert_str_eq(letters_of(0), "-l-rr");

    write_ranks((struct folder_spec){ "all/copy", "a", 1, .size = 5 }, 1, 2);
    LOAD(NULL, "all");
    ck_assert_str_eq(letters_of(0), "rrr--");
    ck_assert_uint_eq(job->problem_count, 0);

    write_ranks((struct folder_spec){ "all/other", "a", 1, .size = 5, .started = 9 }, 2, 2);
    LOAD(NULL, "all");
    ck_assert_int_eq(job->worlds.items[0]->ranks[2].started_ms, 9000);
    ASSERT_SAYS(job->problems.items[0].text, "from another launch");
}

/* In quarters of a file of four ranks. */
static const struct {
    double from, to; /* are overwritten; or from `from` on is cut off */
    const char *ranks, *said;
} SPOILT[] = {
    { 2, 0, "rr--", "hides 2 of its ranks" },         { 2.99, 0, "rrd-", "hides 1 of its ranks" },
    { 0, 0.1, "-rrr", "hides 1 of its ranks" },       { 1, 3, "r--r", "hides 2 of its ranks" },
    { 1.6, 1.9, "rdrr", "damaged record of rank 1" },
};

START_TEST(a_spoilt_host_file_costs_only_the_ranks_that_it_hides)
{
    static char ones[1 << 16];
    const char *path = in(write_ranks((struct folder_spec){ "logs", "a", 1, .size = 4 }, 0, 3),
                          "host-node0.record");
    double quarter = (double)size_of(path) / 4;

    memset(ones, 1, sizeof ones);
    if (SPOILT[_i].to == 0)
        ck_assert_int_eq(truncate(path, (off_t)(SPOILT[_i].from * quarter)), 0);
    else
        write_at(path, ones, (size_t)((SPOILT[_i].to - SPOILT[_i].from) * quarter),
                 (off_t)(SPOILT[_i].from * quarter));
    LOAD(NULL, "logs");
    ck_assert_str_eq(letters_of(0), SPOILT[_i].ranks);
    ck_assert_str_eq(job->problems.items[0].path, path);
    ASSERT_SAYS(job->problems.items[0].text, SPOILT[_i].said);
}

START_TEST(a_wrong_length_hides_no_later_rank)
{
    const char *path = in(write_ranks((struct folder_spec){ "logs", "a", 1, .size = 4 }, 0, 3),
                          "host-node0.record");
    write_at(path, &(uint32_t){ INT32_MAX }, sizeof(uint32_t),
             offsetof(struct state_header, bytes));
    LOAD(NULL, "logs");
    ck_assert_str_eq(letters_of(0), "drrr");
}

START_TEST(a_half_that_is_being_written_gives_way_to_the_other)
{
    struct folder_spec spec = { "logs", "a", 1, 3, .unfinished = true };
    const char *path = in(write_ranks(spec, 0, 2), "host-node0.record");
    write_at(path, "half of a newer copy", 20, _i * size_of(path) / 2 + 700);
    LOAD(NULL, "logs");
    ck_assert_str_eq(letters_of(0), "rrr");
    ck_assert_uint_eq(job->problem_count, 0);
}

/* What a later version may do without a new number. */
START_TEST(longer_entries_and_unknown_sections_are_passed_over)
{
    struct state *states[2];
    folder_write((struct folder_spec){ "logs", "a", 1, .size = 2 }, 0, 1, states);
    for (int rank = 0; rank < 2; rank++) {
        struct state_section *peers = &states[rank]->directory[SECTION_peers];
        peers->entry_bytes =
            rank ? offsetof(struct state_peer, received) : 2 * sizeof(struct state_peer);
        peers->count = 2;
        memset(states[rank]->peers, 7, 4 * sizeof(struct state_peer));
        for (size_t i = 0; i < 2; i++)
            memcpy((char *)states[rank]->peers + i * peers->entry_bytes, &(int32_t){ (int32_t)i },
                   sizeof(int32_t));
        states[rank]->directory[SECTION_epochs] =
            (struct state_section){ 999, 1, 8, 1 << 30, 64, 0 };
        states[rank]->end.how = STATE_END_FINALIZED;
    }
    LOAD(NULL, "logs");
    ck_assert_str_eq(letters_of(0), "rr");
    const struct rank *ranks = job->worlds.items[0]->ranks;
    ck_assert_uint_eq(rank_find_peer(&ranks[0], 1)->received.count, 0x07070707);
    ck_assert_uint_eq(rank_find_peer(&ranks[1], 1)->sent.count, 0x07070707);
    ck_assert_uint_eq(rank_find_peer(&ranks[1], 1)->received.count, 0);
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
    const char *folder = write_ranks((struct folder_spec){ "logs", "a", 1, .size = 4 }, 3, 3);
    const char *other = write_ranks((struct folder_spec){ "other", "b", 2, .size = 4 }, 0, 0);
    ck_assert_int_eq(rename(in(other, "host-node0.record"), in(folder, "host-node1.record")), 0);
    write_log(folder, 0, 4);
    ck_assert_int_eq(mkfifo(in(folder, "rank-1.log"), 0600), 0);
    ck_assert_int_eq(truncate(write_log(folder, 2, 4), (off_t)1 << 40), 0);
    ck_assert_int_eq(truncate(in(folder, "host-node0.record"), (off_t)1 << 40), 0);
    ck_assert_int_eq(symlink("nowhere", in(folder, "rank-999999999.state")), 0);
    ck_assert_int_eq(symlink("..", "logs/loop"), 0);
    ck_assert_int_eq(rename(folder, "logs/\x1b[2J"), 0);

    LOAD("a", "logs");
    ck_assert_str_eq(letters_of(0), "l--r");
    static const char *const said[] = {
        "another launch, of job b",
        "Not a regular file",
        "past the limit of 2097152",
        "No such file",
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
    for (int host = 1; host <= 150; host++)
        write_at(arena_printf(&arena, "%s/host-node%d.record", folder, host), "", 0, 0);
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
    tcase_add_loop_test(tests, a_spoilt_host_file_costs_only_the_ranks_that_it_hides, 0,
                        UNIT_COUNT(SPOILT));
    tcase_add_test(tests, a_wrong_length_hides_no_later_rank);
    tcase_add_loop_test(tests, a_half_that_is_being_written_gives_way_to_the_other, 0, 2);
    tcase_add_test(tests, longer_entries_and_unknown_sections_are_passed_over);
    tcase_add_test(tests, spawned_worlds_come_with_their_job);
    tcase_add_test(tests, worlds_that_claim_each_other_as_parent_still_load);
    tcase_add_test(tests, what_is_no_rank_file_is_named_and_the_rest_is_loaded);
    tcase_add_test(tests, nothing_to_read_is_explained);
    tcase_add_test(tests, many_ranks_are_read_by_all_workers);
}
