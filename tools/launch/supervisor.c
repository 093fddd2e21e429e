#include "launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "launch/processes.h"

enum {
    LAUNCHER_GRACE_SECONDS = 10, /* only the launcher can reach ranks on other hosts */
    RANK_GRACE_SECONDS = 2,
    REPORT_SECONDS = 120,
    STEP_MS = 50,
};

static const int FORWARDED[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT };

struct supervisor {
    pid_t launcher, monitor; /* 0 once reaped */
    int signals, channel;
    sigset_t first_mask;
    struct sigaction first_child_action;
    unsigned interruptions;
    double kill_launcher_at; /* 0 unless we are ending the job */
    int launcher_signal;     /* that killed it, or 0 */
    struct outcome outcome;
};

int exec_failure(const char *command)
{
    bool missing = errno == ENOENT;
    say("cannot run %s: %s", command,
        missing && !strchr(command, '/') ? "command not found" : strerror(errno));
    return missing ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

/* A signal that is ignored, as under nohup, stays so. */
static int catch_signals(struct supervisor *self)
{
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++) {
        struct sigaction action;
        if (sigaction(FORWARDED[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&caught, FORWARDED[i]);
    }
    sigaddset(&caught, SIGCHLD);
    sigaddset(&caught, SIGPIPE);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &self->first_child_action);
    sigprocmask(SIG_BLOCK, &caught, &self->first_mask);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool start_monitor(struct supervisor *self, const struct plan *plan)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t monitor = fork();
    if (monitor == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        _exit(monitor_run(plan, ends[1]));
    }
    close(ends[1]);
    self->channel = ends[0];
    self->monitor = monitor > 0 ? monitor : 0;
    return monitor > 0;
}

/* The launcher stays in our process group, so that it keeps the terminal and standard input. */
static bool start_launcher(struct supervisor *self, const struct plan *plan)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t launcher = fork();
    int error = errno;
    if (launcher == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigaction(SIGCHLD, &self->first_child_action, NULL);
        sigprocmask(SIG_SETMASK, &self->first_mask, NULL);
        execvp(plan->command.items[0], plan->command.items);
        error = errno;
        _exit(write(ends[1], &error, sizeof error) < 0);
    }
    close(ends[1]);
    bool started = launcher > 0 && read(ends[0], &error, sizeof error) == 0;
    close(ends[0]);
    self->launcher = started ? launcher : 0;
    errno = error;
    return started;
}

static void note_end_of_monitor(struct supervisor *self, int status)
{
    self->monitor = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) >= MONITOR_CLEAN)
        self->outcome.verdict = (enum monitor_verdict)WEXITSTATUS(status);
    else
        say("the process that reads the logs has died; the job is not affected, "
            "and `mpiwhy merge` still gives the report");
}

static void reap(struct supervisor *self)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == self->monitor)
            note_end_of_monitor(self, status);
        if (child == self->launcher) {
            self->launcher = 0;
            self->launcher_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            self->outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
    }
}

static void forward(struct supervisor *self, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        self->interruptions++;
    /* A key on the terminal has signalled the launcher too, and a second Ctrl-C makes it give up
     * on its ranks. */
    bool from_key = info->ssi_code == SI_KERNEL && number != SIGHUP && number != SIGALRM;
    if (self->launcher && !from_key)
        kill(self->launcher, number);
    if (number == SIGTSTP)
        raise(SIGSTOP);
}

static void end_job(struct supervisor *self)
{
    if (!self->launcher || self->kill_launcher_at > 0)
        return;
    kill(self->launcher, SIGTERM);
    siginfo_t stop = { 0 };
    if (waitid(P_PID, (id_t)self->launcher, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
        kill(self->launcher, SIGCONT);
    self->kill_launcher_at = clock_seconds() + LAUNCHER_GRACE_SECONDS;
}

static void obey_monitor(struct supervisor *self)
{
    char request;
    if (read(self->channel, &request, 1) != 1) {
        close(self->channel);
        self->channel = -1;
    } else if (request == MONITOR_END_THE_JOB) {
        end_job(self);
    }
}

static void handle_events(struct supervisor *self, int timeout_ms)
{
    struct pollfd ready[] = { { .fd = self->signals, .events = POLLIN },
                              { .fd = self->channel, .events = POLLIN } };
    poll(ready, COUNT_OF(ready), timeout_ms);
    reap(self);
    for (struct signalfd_siginfo info; read(self->signals, &info, sizeof info) == sizeof info;)
        if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE)
            forward(self, &info);
    reap(self);
    if (ready[1].revents)
        obey_monitor(self);
}

static size_t signal_job(const struct supervisor *self, int number)
{
    pid_list job = descendants_of(getpid(), self->monitor);
    size_t count = job.count;
    for (size_t i = 0; i < count; i++)
        kill(job.items[i], number);
    ARRAY_FREE(&job);
    return count;
}

static size_t signal_job_until_gone(struct supervisor *self, int number, double seconds)
{
    double deadline = clock_seconds() + seconds;
    size_t left;
    while ((left = signal_job(self, number)) > 0 && clock_seconds() < deadline)
        handle_events(self, STEP_MS);
    return left;
}

/* What is left may be a launcher that a script had started, which needs time for its ranks. */
static void end_leftovers(struct supervisor *self)
{
    if (signal_job(self, SIGTERM) == 0)
        return;
    signal_job(self, SIGCONT);
    signal_job_until_gone(self, 0, RANK_GRACE_SECONDS);
    size_t left = signal_job_until_gone(self, SIGKILL, LAUNCHER_GRACE_SECONDS);
    if (left > 0)
        say("%zu of the job's processes outlast SIGKILL: they are probably stuck in storage", left);
}

static void await_launcher(struct supervisor *self, double time_limit)
{
    double start = clock_seconds();
    while (self->launcher) {
        if (time_limit > 0 && clock_seconds() > start + time_limit)
            end_job(self);
        if (self->kill_launcher_at > 0 && clock_seconds() > self->kill_launcher_at)
            kill(self->launcher, SIGKILL);
        handle_events(self, time_limit > 0 || self->kill_launcher_at > 0 ? STEP_MS : -1);
    }
    if (self->kill_launcher_at > 0)
        self->outcome.status = STATUS_ENDED;
}

static void await_report(struct supervisor *self)
{
    int status = self->launcher_signal ? -self->launcher_signal : self->outcome.status;
    send(self->channel, &status, sizeof status, MSG_NOSIGNAL);
    unsigned interruptions = self->interruptions;
    double deadline = clock_seconds() + REPORT_SECONDS;
    /* A scheduler or a shell may deliver twice the signal that ended the job. */
    while (self->monitor && self->interruptions <= 2 * interruptions && clock_seconds() < deadline)
        handle_events(self, 1000);
    if (self->monitor) {
        kill(self->monitor, SIGKILL);
        say("not waiting any longer for the logs to be read; `mpiwhy merge` gives the report");
    }
}

struct outcome supervise(const struct plan *plan)
{
    struct supervisor self = { .outcome.verdict = MONITOR_NO_LOGS };
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphaned ranks become ours, so we can find them */
    self.signals = catch_signals(&self);
    if (self.signals < 0 || !start_monitor(&self, plan) || !start_launcher(&self, plan)) {
        self.outcome.status = exec_failure(plan->command.items[0]);
        return self.outcome;
    }
    await_launcher(&self, plan->time_limit);
    /* What a successful job has left running, it may have meant to. */
    if (self.outcome.status != 0 || self.interruptions > 0)
        end_leftovers(&self);
    await_report(&self);
    return self.outcome;
}
