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
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/state.h"
#include "record/log.h"
#include "record/store.h"
#include "record/store_mount.h"
#include "unit.h"

enum { MARK = 0x5eed, WRITERS = 4, EVENTS_EACH = 200 };

static const enum store_mode MODES[] = { STORE_MAPPED, STORE_BUFFERED };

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

static struct state *open_as_rank_0(enum store_mode mode)
{
    launch_as("0", "2");
    return store_open("deep/logs", mode);
}

static const char *in_folder(const char *name)
{
    static char path[PATH_MAX];
    ck_assert_ptr_nonnull(store_folder());
    snprintf(path, sizeof path, "%s/%s", store_folder(), name);
    return path;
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
    static char text[2 * LOG_BYTES_MAX];
    text[read_into(path, text, sizeof text - 1)] = '\0';
    return text;
}

static const struct state *saved_state(const char *name)
{
    static struct state saved;
    ck_assert_uint_eq(read_into(in_folder(name), &saved, sizeof saved), sizeof saved);
    ck_assert_mem_eq(saved.header.magic, STATE_MAGIC, sizeof saved.header.magic);
    return &saved;
}

static size_t count_matches(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void log_number(const char *kind, int64_t number)
{
    struct event event;
    event_begin(&event, kind);
    event_add_int(&event, "n", number);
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

START_TEST(state_and_log_reach_private_files)
{
    log_number("early", 1);
    launch_as("0", "2");
    errno = EDOM;
    struct state *state = store_open("deep/logs", MODES[_i]);
    ck_assert_int_eq(chdir("/"), 0);
    store_joined(0, 2);
    state->summary.mpi_size = MARK;
    log_number("late", 2);
    store_finish();
    ck_assert_int_eq(errno, EDOM);

    const struct state *saved = saved_state("rank-0.state");
    ck_assert_int_eq(saved->summary.mpi_size, MARK);
    ck_assert_int_eq(saved->header.size, 2);
    ck_assert_int_eq(saved->header.flags, MODES[_i] == STORE_BUFFERED ? STATE_BUFFERED : 0);
    const char *log = text_of(in_folder("rank-0.log"));
    ck_assert_ptr_nonnull(strstr(strstr(strstr(log, " start version=1 "), " early "), " late "));
    for (int i = 0; i < 2; i++) {
        struct stat status;
        ck_assert_int_eq(stat(in_folder(i ? "rank-0.log" : "rank-0.state"), &status), 0);
        ck_assert_int_eq(status.st_mode & 0777, 0600);
    }
    ck_assert_uint_eq(count_matches(in_folder(".rank*")), 0);
}
END_TEST

static void record_and_get_killed(void)
{
    store_open("logs", STORE_MAPPED)->summary.mpi_size = MARK;
    log_number("last", 1);
    raise(SIGKILL);
}

START_TEST(killed_rank_loses_nothing_and_is_not_overwritten)
{
    launch_as("0", "2");
    run_in_child(record_and_get_killed, SIGKILL);
    store_open("logs", STORE_MAPPED);

    const struct identity *identity = store_identity();
    ck_assert_str_eq(strrchr(store_folder(), '.'), ".1");
    ck_assert_str_eq(strrchr(identity->job, '.'), ".1");
    char name[128];
    snprintf(name, sizeof name, "../%.8s.%016lx/rank-0.state", identity->job, identity->world);
    ck_assert_int_eq(saved_state(name)->summary.mpi_size, MARK);
    memcpy(strrchr(name, '.'), ".log", sizeof ".log");
    ck_assert_ptr_nonnull(strstr(text_of(in_folder(name)), " last n=1\n"));
}
END_TEST

START_TEST(wrong_launcher_rank_moves_both_files)
{
    launch_as("0", _i < 2 ? "1" : "4");
    struct state *state = store_open("logs", MODES[_i % 2]);
    log_number("before", 1);
    store_finish();
    store_joined(3, 4);
    state->summary.mpi_size = MARK;
    store_finish();

    ck_assert_uint_eq(count_matches("logs/*"), 1);
    ck_assert_uint_eq(count_matches("logs/*/*"), 2);
    const struct state *saved = saved_state("rank-3.state");
    ck_assert_int_eq(saved->summary.mpi_size, MARK);
    ck_assert_int_eq(saved->header.rank, 3);
    ck_assert_uint_eq(saved->header.world, store_identity()->world);
    const char *log = text_of(in_folder("rank-3.log"));
    ck_assert_ptr_nonnull(strstr(log, " rank=3 size=4 "));
    ck_assert_ptr_nonnull(strstr(log, " before n=1\n"));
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
    store_open(".", STORE_MAPPED);
    saved_state("rank-0.state");
    ck_assert_uint_eq(count_matches("elsewhere/*"), 0);
}
END_TEST

START_TEST(links_in_the_files_places_are_not_followed)
{
    open_as_rank_0(STORE_BUFFERED);
    store_finish();
    char target[PATH_MAX];
    snprintf(target, sizeof target, "%s/precious", root);
    close(creat(target, 0600));
    for (int i = 0; i < 2; i++) {
        const char *path = in_folder(i ? "rank-0.log" : "rank-0.state");
        ck_assert_int_eq(unlink(path), 0);
        ck_assert_int_eq(symlink(target, path), 0);
    }
    log_number("after", 1);
    store_finish();
    ck_assert_uint_eq(read_into(target, target, sizeof target), 0);
    assert_said_once("symbolic links");
}
END_TEST

START_TEST(unusable_directory_gives_memory_and_one_line)
{
    launch_as("1", "2");
    struct state *state = store_open("said/\x1blogs", MODES[_i]);
    state->summary.mpi_size = MARK;
    log_number("lost", 1);
    store_finish();
    ck_assert_ptr_null(store_folder());
    assert_said_once("said/?logs: Not a directory");
}
END_TEST

START_TEST(size_limit_raises_no_signal_and_cuts_no_line)
{
    launch_as("0", "2");
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8192, 8192 }), 0);
    store_open("logs", MODES[_i]);
    store_finish();
    for (int i = 0; i < 400; i++)
        log_number("filler", i);
    store_finish();
    const char *log = text_of(in_folder("rank-0.log"));
    ck_assert_str_eq(strrchr(log, '\n'), "\n");
    ck_assert_uint_eq(count_matches(in_folder("{.rank*,*.state}")), 0);
    assert_said_once("File too large");
}
END_TEST

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (!store_recover(info->si_addr))
        signal(number, SIG_DFL);
}

START_TEST(truncated_state_stays_writable)
{
    volatile struct state *state = open_as_rank_0(STORE_MAPPED);
    sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
              NULL);
    ck_assert(!store_recover(root));
    ck_assert_int_eq(truncate(in_folder("rank-0.state"), 0), 0);
    state->summary.mpi_size = MARK;
    store_finish();
    ck_assert_int_eq(state->summary.mpi_size, MARK);
    ck_assert_ptr_nonnull(strstr(text_of(in_folder("rank-0.log")), " record-fault what=state "));
    assert_said_once("truncated");
}
END_TEST

static void scribble(void)
{
    store_open("other", STORE_MAPPED)->summary.mpi_size = 1;
    log_number("child", 1);
    store_finish();
    _exit(!store_is_forked());
}

START_TEST(forked_child_leaves_the_files_alone)
{
    open_as_rank_0(MODES[_i])->summary.mpi_size = MARK;
    run_in_child(scribble, 0);
    store_finish();
    ck_assert_int_eq(saved_state("rank-0.state")->summary.mpi_size, MARK);
    ck_assert_ptr_null(strstr(text_of(in_folder("rank-0.log")), " child "));
}
END_TEST

static void *log_many(void *kind)
{
    for (int i = 0; i < EVENTS_EACH; i++)
        log_number(kind, i);
    return NULL;
}

START_TEST(threads_lose_and_mix_no_lines)
{
    open_as_rank_0(MODES[_i]);
    static char kinds[WRITERS][2] = { "a", "b", "c", "d" };
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, log_many, kinds[i]), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    store_finish();

    char *log = text_of(in_folder("rank-0.log"));
    struct event_reader reader;
    struct event_line line;
    event_reader_init(&reader, log, strlen(log));
    ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
    int next[WRITERS] = { 0 };
    for (int i = 0; i < WRITERS * EVENTS_EACH; i++) {
        ck_assert_int_eq(event_read(&reader, &line), EVENT_OK);
        ck_assert_int_eq(event_get_int(&line, "n", -1), next[line.kind[0] - 'a']++);
    }
    ck_assert_int_eq(event_read(&reader, &line), EVENT_END);
}
END_TEST

START_TEST(full_log_keeps_room_for_objects_and_the_end)
{
    open_as_rank_0(STORE_BUFFERED);
    for (int i = 0; i < 20000; i++)
        log_number("filler", i);
    struct event event;
    event_begin(&event, "object");
    for (int i = 0; i < 20000; i++)
        log_append_reserved(&event);
    event_begin(&event, "exit");
    log_append_reserved(&event);
    store_finish();

    const char *log = text_of(in_folder("rank-0.log"));
    ck_assert_uint_le(strlen(log), LOG_BYTES_MAX);
    const char *rest = strstr(log, " log-full ");
    ck_assert_ptr_null(strstr(rest + 1, " log-full "));
    ck_assert_ptr_null(strstr(rest, " filler "));
    ck_assert_ptr_nonnull(strstr(strstr(rest, " object\n"), " exit\n"));
}
END_TEST

START_TEST(repeats_are_counted)
{
    open_as_rank_0(STORE_MAPPED);
    int logged = 0;
    for (int i = 0; i < 1000; i++) {
        struct event event;
        if (log_begin_counted(&event, "again", 0xabc)) {
            log_append(&event);
            logged++;
        }
    }
    store_finish();
    store_finish();
    ck_assert_int_eq(logged, 10);
    const char *last =
        strstr(text_of(in_folder("rank-0.log")), " again repeat-key=0xabc repeat=512");
    ck_assert_str_eq(strstr(last, " repeats "), " repeats repeat-key=0xabc repeat=1000\n");
}
END_TEST

static void say_as_another_rank(void)
{
    setenv("PMI_RANK", "1", 1);
    store_open("logs", STORE_MAPPED);
    log_say_once("stall", "first");
    store_finish();
}

START_TEST(one_rank_speaks_for_the_world)
{
    launch_as("0", "2");
    run_in_child(say_as_another_rank, 0);
    store_open("logs", STORE_MAPPED);
    log_say_once("stall", "second");
    store_finish();
    ck_assert_str_eq(text_of("said"), "mpiwhy: first\n");
}
END_TEST

START_TEST(file_in_the_place_of_standard_error_is_left_alone)
{
    open_as_rank_0(STORE_MAPPED);
    ck_assert_ptr_nonnull(freopen("data", "w", stderr));
    log_say("heard");
    store_finish();
    ck_assert_str_eq(text_of("data"), "");
    bool thread_has_own_table = syscall(SYS_close_range, INT_MAX, INT_MAX, 0) == 0;
    ck_assert_str_eq(text_of("said"), thread_has_own_table ? "mpiwhy: heard\n" : "");
}
END_TEST

START_TEST(closed_standard_error_raises_no_signal)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    errno = EDOM;
    log_say("unheard");
    ck_assert_int_eq(errno, EDOM);
}
END_TEST

START_TEST(innermost_mount_tells_fuse)
{
    launch_as("0", "1");
    FILE *table = fopen("mounts", "w");
    fputs("a / ext4 rw 0 0\nb /my\\040net fuse.sshfs rw 0 0\nc /my\\040net/tmp tmpfs rw 0 0\n",
          table);
    fclose(table);
    ck_assert(store_mount_is_listed_as_fuse("mounts", "/my net/logs"));
    ck_assert(!store_mount_is_listed_as_fuse("mounts", "/my network"));
    ck_assert(!store_mount_is_listed_as_fuse("mounts", "/my net/tmp/logs"));
    ck_assert(!store_mount_is_listed_as_fuse("absent", "/my net"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    int modes = UNIT_COUNT(MODES);
    tcase_add_loop_test(tests, state_and_log_reach_private_files, 0, modes);
    tcase_add_test(tests, killed_rank_loses_nothing_and_is_not_overwritten);
    tcase_add_loop_test(tests, wrong_launcher_rank_moves_both_files, 0, 2 * modes);
    tcase_add_test(tests, link_in_the_folders_place_is_not_followed);
    tcase_add_test(tests, links_in_the_files_places_are_not_followed);
    tcase_add_loop_test(tests, unusable_directory_gives_memory_and_one_line, 0, modes);
    tcase_add_loop_test(tests, size_limit_raises_no_signal_and_cuts_no_line, 0, modes);
    tcase_add_test(tests, truncated_state_stays_writable);
    tcase_add_loop_test(tests, forked_child_leaves_the_files_alone, 0, modes);
    tcase_add_loop_test(tests, threads_lose_and_mix_no_lines, 0, modes);
    tcase_add_test(tests, full_log_keeps_room_for_objects_and_the_end);
    tcase_add_test(tests, repeats_are_counted);
    tcase_add_test(tests, one_rank_speaks_for_the_world);
    tcase_add_test(tests, file_in_the_place_of_standard_error_is_left_alone);
    tcase_add_test(tests, closed_standard_error_raises_no_signal);
    tcase_add_test(tests, innermost_mount_tells_fuse);
}
