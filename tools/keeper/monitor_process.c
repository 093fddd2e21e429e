#include "keeper/monitor_process.h"

#include "base/alloc.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a container the monitor may lack its libraries, or a glibc that is new enough. */
static bool cannot_load;

static void tell(const kept_ranks *ranks, const char *text)
{
    /* The loader starts with the program's path. */
    const char *reason = *text == '/' ? strstr(text, "mpiwhy-monitor: ") : NULL;

    if (cannot_load)
        return;
    cannot_load = reason != NULL;
    char *line = reason ? xasprintf("mpiwhy: the job is recorded, but can be neither judged nor "
                                    "ended from here; use `mpiwhy run` or `merge` (%.*s)\n",
                                    (int)strcspn(reason, "\n"), reason)
                        : NULL;
    kept_ranks_tell(ranks, line ? line : text);
    free(line);
}

/* It keeps our mask of signals, and so outlives those that are meant for the job. What the loader
 * may have to say of it is for the job to hear too. */
_Noreturn static void become_monitor(int channel, int unstored)
{
    char self[PATH_MAX] = "";
    int length = readlink("/proc/self/exe", self, sizeof self - 1) > 0
                     ? (int)(text_basename(self) - self)
                     : 0;
    char *program = xasprintf("%.*smpiwhy-monitor", length, self);
    int adjustment = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    /* Where memory runs out, the kernel is to take it before any rank. */
    write_whole(adjustment, "1000", 4, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(unstored, F_SETFD, 0);
    dup2(channel, STDIN_FILENO);
    dup2(channel, STDERR_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0);
    execl(program, program, NULL);
    _exit(0);
}

void monitor_process_start(struct monitor_process *process, const struct order *order)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    send(ends[0], order, sizeof *order, MSG_NOSIGNAL);
    pid_t child = fork();
    if (child == 0)
        become_monitor(ends[1], order->unstored);
    close(ends[1]);
    if (child > 0)
        *process = (struct monitor_process){ .pid = child, .channel = ends[0] };
    else
        close(ends[0]);
}

int monitor_process_attend(struct monitor_process *process, const kept_ranks *ranks)
{
    static char text[LINK_MESSAGES];
    int status = 0;

    if (!process->pid)
        return 0;
    /* One that was killed while stuck in storage may end at any later time. */
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0 && ended != process->pid)
        continue;
    ssize_t length = recv(process->channel, text, sizeof text - 1, MSG_DONTWAIT);
    if (length > 0) {
        text[length] = '\0';
        tell(ranks, text);
        process->has_spoken = true;
    }
    if (ended == 0)
        return -1;
    close(process->channel);
    process->pid = 0;
    if (cannot_load)
        return ORDER_CONCLUDED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

void monitor_process_dismiss(const struct monitor_process *process)
{
    if (process->pid)
        shutdown(process->channel, SHUT_WR);
}

void monitor_process_kill(struct monitor_process *process)
{
    if (!process->pid)
        return;
    kill(process->pid, SIGKILL);
    close(process->channel);
    process->pid = 0;
}
