#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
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
#include "record/store/say.h"
#include "record/store/store.h"
#include "record/tables/log.h"
#include "support/folders.h"
#include "unit.h"

enum { MARK = 0x5eed, WRITERS = 4, EVENTS_EACH = 200 };

static const enum link_storage MODES[] = { LINK_MAP, LINK_COPY };

static char root[PATH_MAX / 2];

/* Each test works in a directory of its own, where the file "said" is standard error. */
static void launch_as(const char *rank, const char *size)
{
    snprintf(root, sizeof root, "%s", unit_make_directory());
    ck_assert_int_eq(chdir(root), 0);
    ck_assert_ptr_nonnull(freopen("said", "w", stderr));
    clearenv();
    setenv("PMI_JOBID", root, 1);
    setenv("PMI_RANK", rank, 1);
    setenv("PMI_SIZE", size, 1);
}

static struct state *open_in(const char *directory, enum link_storage storage)
{
    return store_open(directory, storage, folder_keeper());
}

static struct state *open_as_rank_0(enum link_storage storage)
{
    launch_as("0", "2");
    return open_in("logs", storage);
}

/* The one path under the test's directory that matches. */
static const char *only(const char *pattern)
{
    static char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof path, "%s/%s", root, pattern);
    ck_assert_msg(glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1, "not one %s", pattern);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* As merge would find it now. It lasts until the next call. */
static const struct rank *stored(const char *pattern, int rank)
{
    static struct job *job;
    struct strbuf error = { 0 };
    const char *path = only(pattern);

    job_destroy(job);
    job = load_job(&(struct load_request){ .paths = &path, .path_count = 1 }, &error);
    ck_assert_msg(job, "%s", strbuf_text(&error));
    ck_assert_uint_eq(job->problem_count, 0);
    return &job->worlds.items[0]->ranks[rank];
}

/* An end that the keeper stores at once, and that gives the rank a log. */
static void abort_and_finish(struct state *state)
{
    struct event event;

    event_begin(&event, EVENT_abort);
    log_append(&event);
    state->end.how = STATE_END_ABORT;
    store_finish();
}

static size_t read_into(const char *path, void *buffer, size_t size)
{
    int fd = open(path, O_RDONLY);
    ck_assert_msg(fd >= 0, "cannot open %s", path);
    ssize_t length = read(fd, buffer, size);
    ck_assert_int_ge(length, 0);
    close(fd);
    return (size_t)length;
}

static char *text_of(const char *path)
{
    static char text[STATE_FIRST_EVENT_BYTES + STATE_LATEST_EVENT_BYTES];
    text[read_into(path, text, sizeof text - 1)] = '\0';
    return text;
}

static size_t count_matches(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void log_number(enum event_kind kind, int64_t number)
{
    struct event event;
    event_begin(&event, kind);
    event_add_int(&event, FIELD_count, number);
    log_append(&event);
}

static void assert_said_once(const char *reason)
{
    const char *said = text_of("said");
    ck_assert_msg(strstr(said, reason), "said: %s", said);
    ck_assert_str_eq(strchr(said, '\n'), "\n");
}

static void run_in_child(void (*action)(void), int expected_status)
{
    pid_t child = fork();
    if (child == 0) {
        action();
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, expected_status);
}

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

/* The keeper's last act is to give back the room that it had reserved. */
static void await_last_copy(void)
{
    for (struct stat status; count_matches("logs/*/*.record") != 1 ||
                             stat(only("logs/*/*.record"), &status) != 0 || !status.st_size ||
                             status.st_size > 8192;)
        usleep(1000);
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

    ck_assert(!store_has_folder());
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
    for (int i = 0; i < 100; i++)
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

static void *log_many(void *kind)
{
    for (int i = 0; i < EVENTS_EACH; i++)
        log_number(*(enum event_kind *)kind, i);
    return NULL;
}

START_TEST(threads_lose_and_mix_no_lines)
{
    struct state *state = open_as_rank_0(MODES[_i]);
    static enum event_kind kinds[WRITERS] = { EVENT_spawn, EVENT_spawning, EVENT_suspended,
                                              EVENT_sockets };
    pthread_t threads[WRITERS];

    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, log_many, &kinds[i]), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    abort_and_finish(state);

    const struct rank *rank = stored("logs", 0);
    int next[EVENT_KINDS] = { 0 };
    ck_assert_uint_eq(rank->event_count, WRITERS * EVENTS_EACH + 1);
    for (const struct job_event *event = rank->events; event < rank->events + rank->event_count - 1;
         event++)
        ck_assert_int_eq(job_event_int(event, FIELD_count, -1), next[event->kind]++);
}
END_TEST

START_TEST(a_long_life_keeps_its_first_and_latest_events_and_all_definitions)
{
    enum { EVENTS = 50000 };
    struct state *state = open_as_rank_0(MODES[_i]);

    for (int i = 0; i < EVENTS; i++) {
        log_number(i == EVENTS / 2 ? EVENT_script : EVENT_stall, i);
        if (i % 10000 == 0)
            store_finish();
    }
    abort_and_finish(state);

    const char *log = text_of(only("logs/*/rank-0.log"));
    ck_assert_ptr_nonnull(strstr(strstr(log, " stall count=0\n"), " script count=25000\n"));
    ck_assert_ptr_null(strstr(log, " stall count=25001\n"));
    for (int alone = 0; alone < 2; alone++) {
        const struct rank *rank = stored(alone ? "logs/*/rank-0.log" : "logs", 0);
        const struct job_event *last = &rank->events[rank->event_count - 1];
        ck_assert_int_eq(last->kind, EVENT_abort);
        ck_assert_int_eq(job_event_int(last - 5000, FIELD_count, 0), EVENTS - 5000);
        ck_assert_uint_eq(rank->summary->gaps, alone ? 0 : STATE_GAP_EVENTS);
    }
}
END_TEST

START_TEST(repeats_are_counted)
{
    struct state *state = open_as_rank_0(LINK_MAP);
    int logged = 0;

    for (int i = 0; i < 1000; i++) {
        struct event event;
        if (log_begin_counted(&event, EVENT_spawn, 0xabc)) {
            log_append(&event);
            logged++;
        }
    }
    abort_and_finish(state);
    store_finish();

    ck_assert_int_eq(logged, 10);
    const char *last =
        strstr(text_of(only("logs/*/rank-0.log")), " spawn repeat-key=0xabc repeat=512");
    ck_assert_str_eq(strstr(last, " repeats "), " repeats repeat-key=0xabc repeat=1000\n");
}
END_TEST

static void say_as_another_rank(void)
{
    setenv("PMI_RANK", "1", 1);
    open_in("logs", LINK_MAP);
    say_once("stall", "first");
    store_finish();
}

START_TEST(one_rank_speaks_for_the_world)
{
    launch_as("0", "2");
    run_in_child(say_as_another_rank, 0);
    await_last_copy();
    open_in("logs", LINK_MAP);
    say_once("stall", "second");
    store_finish();
    ck_assert_str_eq(text_of("said"), "mpiwhy: first\n");
}
END_TEST

START_TEST(file_in_the_place_of_standard_error_is_left_alone)
{
    open_as_rank_0(LINK_MAP);
    int original = dup(STDERR_FILENO);
    ck_assert_ptr_nonnull(freopen("data", "w", stderr));
    say_line("heard");
    store_finish();
    ck_assert_str_eq(text_of("data"), "");

    dup2(original, STDERR_FILENO);
    store_tick();
    ck_assert_str_eq(text_of("said"), "mpiwhy: heard\n");
}
END_TEST

START_TEST(closed_standard_error_raises_no_signal)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    errno = EDOM;
    say_line("unheard");
    ck_assert_int_eq(errno, EDOM);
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
    tcase_add_loop_test(tests, threads_lose_and_mix_no_lines, 0, modes);
    tcase_add_loop_test(tests, a_long_life_keeps_its_first_and_latest_events_and_all_definitions, 0,
                        modes);
    tcase_add_test(tests, repeats_are_counted);
    tcase_add_test(tests, one_rank_speaks_for_the_world);
    tcase_add_test(tests, file_in_the_place_of_standard_error_is_left_alone);
    tcase_add_test(tests, closed_standard_error_raises_no_signal);
}
