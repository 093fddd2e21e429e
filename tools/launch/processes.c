#include "launch/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/strbuf.h"
#include "launch/words.h"

enum { CAPTURE_BYTES_MAX = 1 << 20 };

static _Noreturn void become(const char *const *argv, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setenv("LC_ALL", "C", 1);
    execvp(argv[0], (char *const *)argv);
    _exit(EXIT_FAILURE);
}

static bool read_to_end(int from, double deadline, struct strbuf *output)
{
    for (;;) {
        struct pollfd ready = { .fd = from, .events = POLLIN };
        double left = deadline - clock_seconds();
        if (left <= 0 || poll(&ready, 1, (int)(left * 1000) + 1) == 0)
            return false;
        char bytes[4096];
        ssize_t count = read(from, bytes, sizeof bytes);
        if (count <= 0)
            return count == 0;
        if (output->length < CAPTURE_BYTES_MAX)
            strbuf_add_bytes(output, bytes, (size_t)count);
    }
}

struct captured capture(const char *const *argv, double seconds)
{
    struct strbuf output = { 0 };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct captured){ false, lasting_printf("%s", strerror(errno)) };
    pid_t child = fork();
    if (child == 0)
        become(argv, ends[1]);
    close(ends[1]);
    if (child > 0 && !read_to_end(ends[0], clock_seconds() + seconds, &output))
        kill(-child, SIGKILL);
    close(ends[0]);

    int status;
    return (struct captured){ child > 0 && waitpid(child, &status, 0) == child && status == 0,
                              lasting_take(strbuf_take(&output)) };
}

/* Returns -1 for a process that has ended. */
static pid_t parent_in(const char *stat_file)
{
    FILE *stream = fopen(stat_file, "re");
    if (!stream)
        return -1;
    char text[512];
    text[fread(text, 1, sizeof text - 1, stream)] = '\0';
    fclose(stream);

    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < strlen(") S 1") || name_end[2] == 'Z')
        return -1;
    return (pid_t)strtol(name_end + 3, NULL, 10);
}

pid_list descendants_of(pid_t ancestor, pid_t spared)
{
    glob_t all = { 0 };
    glob("/proc/[1-9]*/stat", GLOB_NOSORT, NULL, &all);
    pid_t *parents = xcalloc(all.gl_pathc, sizeof *parents);
    for (size_t i = 0; i < all.gl_pathc; i++)
        parents[i] = parent_in(all.gl_pathv[i]);

    pid_list found = { 0 };
    for (size_t next = 0; next <= found.count; next++) {
        pid_t parent = next ? found.items[next - 1] : ancestor;
        for (size_t i = 0; i < all.gl_pathc; i++) {
            if (parents[i] != parent)
                continue;
            pid_t pid = (pid_t)strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);
            parents[i] = -1;
            if (pid != spared)
                ARRAY_PUSH(&found, pid);
        }
    }
    free(parents);
    globfree(&all);
    return found;
}
