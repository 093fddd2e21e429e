#include "launch/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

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
    raise(SIGKILL);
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

int capture(const char *const *argv, double seconds, struct strbuf *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return CAPTURE_FAILED;
    pid_t child = fork();
    if (child == 0)
        become(argv, ends[1]);
    close(ends[1]);
    if (child > 0 && !read_to_end(ends[0], clock_seconds() + seconds, output))
        kill(-child, SIGKILL);
    close(ends[0]);

    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return CAPTURE_FAILED;
    return WEXITSTATUS(status);
}
