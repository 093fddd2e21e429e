#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/process.h"
#include "load/load.h"
#include "model/events.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "support/folders.h"
#include "support/stores.h"
#include "unit.h"

enum { MARK = 0x5eed };

START_TEST(record_and_log_reach_private_files)
{
    launch_as("0", "2");
    errno = EDOM;
    struct state *state = open_in("deep/logs", MODES[_i]);
    ck_assert_int_eq(errno, EDOM);
    ck_assert_int_eq(store_is_mapped(), MODES[_i] == LINK_MAP);
    ck_assert_int_eq(chdir("/"), 0);
    store_joined(0, 2);
    state->summary.mpi_size = MARK;
    log_number(EVENT_suspended, 2);
    abort_and_finish(state);
    ck_assert_int_eq(errno, EDOM);

    ck_assert_int_eq(stored("deep/logs", 0)->summary->mpi_size, MARK);
    const char *log = text_of(only("deep/logs/*/rank-0.log"));
    ck_assert_ptr_nonnull(
        strstr(strstr(strstr(log, " start version=1 "), " suspended "), " abort"));
    for (int i = 0; i < 2; i++) {
        struct stat status;
        ck_assert_int_eq(stat(only(i ? "deep/logs/*/*.log" : "deep/logs/*/*.record"), &status), 0);
        ck_assert_int_eq(status.st_mode & 0777, 0600);
    }
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}
END_TEST

START_TEST(a_healthy_rank_leaves_one_small_file)
{
    struct state *state = open_as_rank_0(MODES[_i]);
    struct stat status;

    log_number(EVENT_host, 1);
    state->summary.stage = STATE_FINALIZED;
    state->end.how = STATE_END_FINALIZED;
    store_finish();

    ck_assert_uint_eq(count_matches("logs/*/{*,.[a-z]*}"), 1);
    ck_assert_int_eq(stat(only("logs/*/host-*.record"), &status), 0);
    ck_assert_int_le(status.st_size, 4096);
    ck_assert_ptr_nonnull(rank_event(stored("logs", 0), EVENT_host, NULL));
}
END_TEST

static enum link_storage storage_of_child;

static void record_and_get_killed(void)
{
    struct state *state = open_in("logs", storage_of_child);

    store_finish();
    state->summary.mpi_size = MARK;
    log_number(EVENT_suspended, 1);
    raise(SIGKILL);
}

START_TEST(killed_rank_loses_nothing_and_is_not_overwritten)
{
    launch_as("0", "2");
    storage_of_child = MODES[_i];
    run_in_child(record_and_get_killed, SIGKILL);
    await_last_copy();

    abort_and_finish(open_in("logs", MODES[_i]));
    store_joined(0, 2);
    ck_assert_str_eq(strrchr(store_identity()->job, '.'), ".1");
    ck_assert_int_eq(stored("logs/*.1", 0)->life, RANK_ENDED);
    const struct rank *killed = stored("logs/????????.????????????????", 0);
    ck_assert(killed->life == RANK_SILENT && !killed->stale);
    ck_assert_int_eq(killed->summary->mpi_size, MARK);
    ck_assert_ptr_nonnull(rank_event(killed, EVENT_suspended, NULL));
}
END_TEST

START_TEST(a_rank_that_comes_after_the_keeper_has_left_joins_the_same_folder)
{
    launch_as("0", "2");
    storage_of_child = MODES[_i];
    run_in_child(record_and_get_killed, SIGKILL);
    await_last_copy();
    setenv("PMI_RANK", "1", 1);
    abort_and_finish(open_in("logs", MODES[_i]));

    ck_assert_int_eq(stored("logs/*", 0)->summary->mpi_size, MARK);
    ck_assert_int_eq(stored("logs/*", 1)->life, RANK_ENDED);
}
END_TEST

static pid_t find_keeper(void)
{
    char mark[PATH_MAX];
    glob_t files;
    pid_t keeper = 0;

    snprintf(mark, sizeof mark, "%s", only("logs/*/*.record"));
    glob("/proc/[0-9]*/fd/[3-9]", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char target[PATH_MAX] = "";
        if (readlink(files.gl_pathv[i], target, sizeof target - 1) > 0 && !strcmp(target, mark))
            keeper = (pid_t)strtol(files.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    }
    globfree(&files);
    ck_assert_int_gt(keeper, 0);
    return keeper;
}

START_TEST(a_keeper_that_dies_or_stops_is_replaced)
{
    struct state *state = open_as_rank_0(LINK_COPY);

    store_finish();
    pid_t keeper = find_keeper();
    kill(keeper, _i ? SIGSTOP : SIGKILL);
    while (process_state(keeper) == PROCESS_RUNS)
        usleep(1000);
    state->summary.mpi_size = MARK;
    abort_and_finish(state);
    if (_i)
        kill(keeper, SIGKILL);

    ck_assert_int_eq(stored("logs/*", 0)->summary->mpi_size, MARK);
    ck_assert_str_eq(text_of("said"), "");
}
END_TEST

START_TEST(wrong_launcher_rank_moves_the_files)
{
    launch_as("0", _i < 2 ? "1" : "4");
    struct state *state = open_in("logs", MODES[_i % 2]);
    log_number(EVENT_stall, 1);
    store_finish();
    store_joined(3, 4);
    state->summary.mpi_size = MARK;
    abort_and_finish(state);

    ck_assert_uint_eq(count_matches("logs/*/*"), 2);
    const struct rank *rank = stored("logs/*", 3);
    ck_assert_int_eq(rank->summary->mpi_size, MARK);
    ck_assert_uint_eq(rank->world->key, store_identity()->world);
    const char *log = text_of(only("logs/*/rank-3.log"));
    ck_assert_ptr_nonnull(strstr(log, " rank=3 size=4 "));
    ck_assert_ptr_nonnull(strstr(log, " stall count=1\n"));
}
END_TEST

START_TEST(link_in_the_folders_place_is_not_followed)
{
    launch_as("0", "2");
    struct identity identity;
    identity_find(&identity);
    char folder[128];
    snprintf(folder, sizeof folder, "%s.%016lx", identity.job, identity.world);
    ck_assert_int_eq(mkdir("elsewhere", 0700), 0);
    ck_assert_int_eq(symlink("elsewhere", folder), 0);

    abort_and_finish(open_in(".", LINK_MAP));
    ck_assert_int_eq(stored("*.1", 0)->life, RANK_ENDED);
    ck_assert_uint_eq(count_matches("elsewhere/*"), 0);
}
END_TEST

START_TEST(links_in_the_files_places_are_not_followed)
{
    struct state *state = open_as_rank_0(LINK_COPY);
    char target[PATH_MAX];

    log_number(EVENT_stall, 1);
    store_finish();
    snprintf(target, sizeof target, "%s/precious", root);
    close(creat(target, 0600));
    for (int i = 0; i < 2; i++) {
        const char *path = only(i ? "logs/*/*.log" : "logs/*/*.record");
        ck_assert_int_eq(unlink(path), 0);
        ck_assert_int_eq(symlink(target, path), 0);
    }
    state->summary.stage = STATE_FINALIZED;
    abort_and_finish(state);

    ck_assert_uint_eq(read_into(target, target, sizeof target), 0);
    assert_said_once("symbolic links");
}
END_TEST

START_TEST(unusable_directory_gives_memory_and_one_line)
{
    launch_as("1", "2");
    open_in("said/\x1blogs", MODES[_i])->summary.mpi_size = MARK;
    log_number(EVENT_suspended, 1);
    store_finish();

    assert_said_once("said/?logs: Not a directory");
}
END_TEST

START_TEST(a_keeper_that_cannot_start_gives_memory_and_one_line)
{
    launch_as("0", "2");
    abort_and_finish(store_open("logs", MODES[_i], "/no/keeper"));
    assert_said_once("/no/keeper does not start");
}
END_TEST

START_TEST(size_limit_raises_no_signal_and_leaves_no_stale_copy)
{
    launch_as("0", "2");
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, 4096 }), 0);
    struct state *state = open_in("logs", MODES[_i]);
    store_finish();
    ck_assert_uint_eq(count_matches("logs/*/*.record"), 1);
    for (int i = 0; i < 1000; i++)
        log_number(EVENT_suspended, i);
    state->end.how = STATE_END_EXIT;
    store_finish();

    ck_assert_uint_eq(count_matches("logs/*/{*,.[a-z]*}"), 0);
    assert_said_once("File too large");
}
END_TEST

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (!store_recover(info->si_addr))
        signal(number, SIG_DFL);
}

START_TEST(truncated_record_stays_writable)
{
    volatile struct state *state = open_as_rank_0(LINK_MAP);

    sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
              NULL);
    ck_assert(!store_recover(root));
    ck_assert_int_eq(truncate(only("logs/*/*.record"), 0), 0);
    log_number(EVENT_suspended, 1);
    state->summary.mpi_size = MARK;
    store_finish();

    ck_assert_int_eq(state->summary.mpi_size, MARK);
    assert_said_once("truncated");
}
END_TEST

static struct state *parents_state;

static void scribble(void)
{
    parents_state->summary.mpi_size = 1;
    log_number(EVENT_spawn, 1);
    store_finish();
}

START_TEST(forked_child_leaves_the_record_alone)
{
    parents_state = open_as_rank_0(MODES[_i]);
    parents_state->summary.mpi_size = MARK;
    run_in_child(scribble, 0);
    abort_and_finish(parents_state);

    ck_assert_int_eq(stored("logs", 0)->summary->mpi_size, MARK);
    ck_assert_ptr_null(strstr(text_of(only("logs/*/rank-0.log")), " spawn "));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    int modes = UNIT_COUNT(MODES);

    tcase_add_loop_test(tests, record_and_log_reach_private_files, 0, modes);
    tcase_add_loop_test(tests, a_healthy_rank_leaves_one_small_file, 0, modes);
    tcase_add_loop_test(tests, killed_rank_loses_nothing_and_is_not_overwritten, 0, modes);
    tcase_add_loop_test(tests, a_rank_that_comes_after_the_keeper_has_left_joins_the_same_folder, 0,
                        modes);
    tcase_add_loop_test(tests, a_keeper_that_dies_or_stops_is_replaced, 0, 2);
    tcase_add_loop_test(tests, wrong_launcher_rank_moves_the_files, 0, 2 * modes);
    tcase_add_test(tests, link_in_the_folders_place_is_not_followed);
    tcase_add_test(tests, links_in_the_files_places_are_not_followed);
    tcase_add_loop_test(tests, unusable_directory_gives_memory_and_one_line, 0, modes);
    tcase_add_loop_test(tests, a_keeper_that_cannot_start_gives_memory_and_one_line, 0, modes);
    tcase_add_loop_test(tests, size_limit_raises_no_signal_and_leaves_no_stale_copy, 0, modes);
    tcase_add_test(tests, truncated_record_stays_writable);
    tcase_add_loop_test(tests, forked_child_leaves_the_record_alone, 0, modes);
}
