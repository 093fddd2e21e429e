#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "diagnose/diagnose.h"
#include "support/damage.h"
#include "support/random.h"
#include "support/samples.h"
#include "unit.h"

enum { SEED_BYTES_MAX = 256 * 1024, ROUNDS = 300 };

static size_t read_seed(const char *path, uint8_t *data)
{
    gzFile file = gzopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = gzfread(data, 1, SEED_BYTES_MAX, file);
    gzclose(file);
    return size;
}

static void for_each_seed(const char *pattern, void (*use)(const uint8_t *, size_t))
{
    static uint8_t data[SEED_BYTES_MAX];
    glob_t seeds;
    ck_assert_int_eq(glob(pattern, 0, NULL, &seeds), 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++)
        use(data, read_seed(seeds.gl_pathv[i], data));
    globfree(&seeds);
}

START_TEST(the_seed_corpus_keeps_the_contract)
{
    for_each_seed("test/fuzz/corpus/state/*", damage_state);
    for_each_seed("test/fuzz/corpus/log/*", damage_log);
}

/* Small offsets, where the entries in use are, and the values that break arithmetic. */
START_TEST(random_changes_to_a_state_keep_the_contract)
{
    static const uint32_t values[] = { 0, 1, 2, 5, 64, 0x1b0a, 0x7fffffff, 0x80000000, 0xffffffff };
    uint64_t seed = (uint64_t)_i;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t data[1 + 6 * 8] = { (uint8_t)_i };
        for (uint8_t *change = data + 1; change < data + sizeof data; change += 8) {
            change[0] = (uint8_t)(2 * sizeof *values + random_below(&seed, 2));
            change[1] = (uint8_t)random_next(&seed);
            change[2] = (uint8_t)(4 * random_below(&seed, 64));
            change[3] = random_below(&seed, 4) == 0;
            memcpy(change + 4, &values[random_below(&seed, COUNT_OF(values))], sizeof *values);
        }
        damage_state(data, sizeof data);
    }
}

static void garble_log(const uint8_t *original, size_t size)
{
    static const char bytes[] = "\"\\= \n\r,x9-\x1b\xff";
    static uint8_t data[SEED_BYTES_MAX];
    uint64_t seed = size;
    for (int round = 0; round < ROUNDS / 3; round++) {
        memcpy(data, original, size);
        for (int change = 0; change < 6; change++)
            data[random_below(&seed, size)] = (uint8_t)bytes[random_below(&seed, sizeof bytes)];
        damage_log(data, size - random_below(&seed, 40));
    }
}

START_TEST(random_changes_to_a_log_keep_the_contract)
{
    for_each_seed("test/fuzz/corpus/log/*", garble_log);
}

static void garble_host(const uint8_t *original, size_t size)
{
    enum { START_BYTES = 4096 }; /* the header, the directory and the first sections */
    static uint8_t data[SEED_BYTES_MAX];
    uint64_t seed = size;
    for (int round = 0; round < ROUNDS / 10; round++) {
        memcpy(data, original, size);
        for (int change = 0; change < round; change++)
            data[random_below(&seed, change % 2 ? size : START_BYTES)] =
                (uint8_t)random_next(&seed);
        damage_host(data, round % 4 ? size : random_below(&seed, size));
    }
}

START_TEST(random_changes_to_a_hosts_file_keep_the_contract)
{
    for_each_seed("test/captured/*/*/*/host-*.record.gz", garble_host);
}

static bool blames_for_certain(const struct job *job)
{
    struct findings findings = { 0 };
    diagnose(job, &findings);
    bool certain = findings_certain_hang(&findings) != NULL;
    findings_free(&findings);
    return certain;
}

START_TEST(a_cut_state_is_named_and_proves_nothing)
{
    struct builder *b = sample_build(0);
    ck_assert(blames_for_certain(builder_job(b)));
    for (size_t size = 0; size < sizeof(struct state); size += size / 2 + 7) {
        builder_cut(b, 1, size);
        const struct job *job = builder_spoilt_job(b);
        ck_assert_uint_eq(job->problem_count, 1);
        ck_assert(job->worlds.items[0]->ranks[1].damaged);
        ck_assert_msg(!blames_for_certain(job), "certain with %zu bytes", size);
    }
    builder_destroy(b);
}

#define AT(member) offsetof(struct state, member)

static const struct {
    size_t offset;
    int32_t value;
    const char *problem;
} LIES[] = {
    { AT(header.magic), 0x464c457f, "is not an mpiwhy record; it was left out" },
    { AT(header.magic) + 4, 0x0d1a7968, "copied as text" },
    { AT(header.version), STATE_VERSION + 1, "use a newer one" },
    { AT(header.version), STATE_VERSION << 24, "other byte order" },
    { AT(directory[SECTION_threads].offset), INT32_MAX, "damaged directory" },
    { AT(header.size), JOB_RANKS_MAX + 1, "past the limit of 2097152" },
    { AT(header.size), JOB_RANKS_MAX, "does not fit a world of 5" },
    { AT(header.rank), -1, "claims rank -1 of 5" },
    { AT(header.rank), 2, "belongs to rank 2" },
    { AT(header.world), 9, "belongs to another launch" },
    { AT(directory[SECTION_teams].count), STATE_TEAMS + 1,
      "damaged directory; the rest of it was used" },
    { AT(threads[0].current), STATE_FIRST_RING, "damaged thread" },
    { AT(rings[3].peer), SAMPLE_RANKS, "damaged call" },
    { AT(teams[0].rank), SAMPLE_RANKS, "damaged communicator" },
    { AT(peers[0].peer), -1, "damaged tally" },
    { AT(stacks[0].depth), STATE_STACK_FRAMES + 1, "damaged stack" },
    { AT(end.how), STATE_END_EXIT + 1, "damaged ending" },
    { AT(end.fault.signal), -1, "damaged ending" },
    { AT(summary.mpi_rank), JOB_RANKS_MAX, "damaged summary" },
    { AT(watch.wakeup), 99, "damaged watch" },
    { AT(teams[0].made_by), STATE_TEAM_COMM << 16 | 0xffff, "damaged communicator" },
};

START_TEST(an_impossible_value_is_named)
{
    struct builder *b = sample_build(0);
    memcpy((char *)builder_state(b, 1) + LIES[_i].offset, &LIES[_i].value, sizeof(int32_t));
    const struct job *job = builder_spoilt_job(b);
    ck_assert_uint_ge(job->problem_count, 1);
    ck_assert_str_eq(job->problems.items[0].path, "built.state");
    ck_assert_msg(strstr(job->problems.items[0].text, LIES[_i].problem), "it says: %s",
                  job->problems.items[0].text);
    ck_assert_int_eq(job->worlds.items[0]->size, SAMPLE_RANKS);
    ck_assert(!blames_for_certain(job));
    builder_destroy(b);
}

#define TIMES "2026-01-01T00:00:00.000Z 0.000 "
#define START(version) TIMES "start version=" #version " job=test world=0x1 rank=1 size=5"

static const struct {
    const char *text;
    const char *problem;
    size_t events;
} LOGS[] = {
    { START(1) "\r\n" TIMES "abort code=3\r\n", NULL, 1 },
    { "\xef\xbb\xbf" START(1) "\n\n" TIMES "abort code=3 \n", NULL, 1 },
    { "\r\n \n" START(1) "\n" TIMES "abort code=3\n", NULL, 1 },
    { START(1) "\n" TIMES "finalized\n" TIMES "abort code=3", "cut short in its last line", 1 },
    { START(1) "\nrubbish\n" TIMES "abort code=3\n", "no event: line 2", 1 },
    { START(1) "\n" START(1) "\n" TIMES "abort code=3\n", "joined to it at line 2", 0 },
    { START(2) "\n" TIMES "abort code=3\n", "use a newer one", 0 },
    { TIMES "abort code=3\n", "lost its first line", 0 },
    { "Dear support,\n", "not an mpiwhy log", 0 },
    { "", "is empty", 0 },
};

START_TEST(a_log_is_read_as_far_as_it_can_be_trusted)
{
    struct builder *b = sample_build(0);
    builder_replace_log(b, 1, LOGS[_i].text, strlen(LOGS[_i].text));
    const struct job *job = builder_spoilt_job(b);
    ck_assert_uint_eq(job->worlds.items[0]->ranks[1].event_count, LOGS[_i].events);
    ck_assert_uint_eq(job->problem_count, LOGS[_i].problem != NULL);
    if (LOGS[_i].problem)
        ck_assert_msg(strstr(job->problems.items[0].text, LOGS[_i].problem), "it says: %s",
                      job->problems.items[0].text);
    builder_destroy(b);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_seed_corpus_keeps_the_contract);
    tcase_add_loop_test(tests, random_changes_to_a_state_keep_the_contract, 0, SAMPLES);
    tcase_add_test(tests, random_changes_to_a_log_keep_the_contract);
    tcase_add_test(tests, random_changes_to_a_hosts_file_keep_the_contract);
    tcase_add_test(tests, a_cut_state_is_named_and_proves_nothing);
    tcase_add_loop_test(tests, an_impossible_value_is_named, 0, UNIT_COUNT(LIES));
    tcase_add_loop_test(tests, a_log_is_read_as_far_as_it_can_be_trusted, 0, UNIT_COUNT(LOGS));
}
