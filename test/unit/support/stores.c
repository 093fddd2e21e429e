#include "support/stores.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/process.h"
#include "load/load.h"
#include "support/folders.h"
#include "unit.h"

const enum link_storage MODES[] = { LINK_MAP, LINK_COPY };

char root[PATH_MAX / 2];

void launch_as(const char *rank, const char *size)
{
    snprintf(root, sizeof root, "%s", unit_make_directory());
    ck_assert_int_eq(chdir(root), 0);
    ck_assert_ptr_nonnull(freopen("said", "w", stderr));
    clearenv();
    setenv("PMI_JOBID", root, 1);
    setenv("PMI_RANK", rank, 1);
    setenv("PMI_SIZE", size, 1);
}

struct state *open_in(const char *directory, enum link_storage storage)
{
    return store_open(directory, storage, folder_keeper());
}

struct state *open_as_rank_0(enum link_storage storage)
{
    launch_as("0", "2");
    return open_in("logs", storage);
}

const char *only(const char *pattern)
{
    static char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof path, "%s/%s", root, pattern);
    ck_assert_msg(glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1, "not one %s", pattern);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

const struct rank *stored(const char *pattern, int rank)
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

void abort_and_finish(struct state *state)
{
    struct event event;

    event_begin(&event, EVENT_abort);
    log_append(&event);
    state->end.how = STATE_END_ABORT;
    store_finish();
}

size_t read_into(const char *path, void *buffer, size_t size)
{
    int fd = open(path, O_RDONLY);
    ck_assert_msg(fd >= 0, "cannot open %s", path);
    ssize_t length = read(fd, buffer, size);
    ck_assert_int_ge(length, 0);
    close(fd);
    return (size_t)length;
}

char *text_of(const char *path)
{
    static char text[STATE_FIRST_EVENT_BYTES + STATE_LATEST_EVENT_BYTES];
    text[read_into(path, text, sizeof text - 1)] = '\0';
    return text;
}

size_t count_matches(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

void log_number(enum event_kind kind, int64_t number)
{
    struct event event;
    event_begin(&event, kind);
    event_add_int(&event, FIELD_count, number);
    log_append(&event);
}

void assert_said_once(const char *reason)
{
    const char *said = text_of("said");
    ck_assert_msg(strstr(said, reason), "said: %s", said);
    ck_assert_str_eq(strchr(said, '\n'), "\n");
}

void run_in_child(void (*action)(void), int expected_status)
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

void await_last_copy(void)
{
    for (struct stat status; count_matches("logs/*/*.record") != 1 ||
                             stat(only("logs/*/*.record"), &status) != 0 || !status.st_size ||
                             status.st_size > 8192;)
        usleep(1000);
}
