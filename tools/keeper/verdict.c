/* When the host's file cannot be written, its ranks are all that anyone will ever know of them. */
#include "keeper/keeper.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/strbuf.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORTS_MAX = 3, MERGE_SECONDS = 5, STATUS_ERRORS_FOUND = 1, STEP_MS = 100 };

_Noreturn static void become_merge(int record, int output)
{
    char self[PATH_MAX] = "";
    char *path = xasprintf("/proc/self/fd/%d", record);
    int length = readlink("/proc/self/exe", self, sizeof self - 1) > 0
                     ? (int)(text_basename(self) - self)
                     : 0;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(MERGE_SECONDS);
    dup2(output, STDOUT_FILENO);
    execl(xasprintf("%.*s../../bin/mpiwhy", length, self), "mpiwhy", "merge", path, NULL);
    _exit(0);
}

/* Returns whether it found errors. */
static bool merge(const kept_ranks *ranks, int record, struct strbuf *report)
{
    int ends[2], status = 0;
    char bytes[4096];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        become_merge(record, ends[1]);
    close(ends[1]);
    for (ssize_t count = 1; count > 0; kept_ranks_show_life(ranks)) {
        struct pollfd ready = { .fd = ends[0], .events = POLLIN };
        if (poll(&ready, 1, STEP_MS) > 0 && (count = read(ends[0], bytes, sizeof bytes)) > 0)
            strbuf_add_bytes(report, bytes, (size_t)count);
    }
    close(ends[0]);
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == STATUS_ERRORS_FOUND;
}

void verdict_tell(const kept_ranks *ranks, struct pack *pack)
{
    static unsigned reports;
    static uint64_t reported_progress;
    uint64_t progress = 0;
    bool is_suspect = false;

    FOR_EACH_KEPT (rank, ranks) {
        const struct state *record = kept_rank_record(rank);
        progress += record ? state_progress(record) : 0;
        is_suspect |= record && (record->events.reports || (rank->is_silent && !record->end.how) ||
                                 (record->watch.flags & STATE_WATCH_LOOKED));
    }
    if (!is_suspect || reports == REPORTS_MAX || (reports && progress == reported_progress))
        return;

    int record = memfd_create("record", 0);
    struct strbuf report = { 0 };
    strbuf_printf(&report,
                  "mpiwhy: the record of %s cannot be stored; this is what its ranks show:\n",
                  ranks->items[0].in_memory->header.host);
    pack_seal(pack, pack->bytes.count, file_lock_take(record));
    if (write_whole(record, pack->bytes.items, pack->bytes.count, 0) == 0 &&
        merge(ranks, record, &report)) {
        kept_ranks_tell(ranks, strbuf_text(&report));
        reports++;
        reported_progress = progress;
    }
    strbuf_free(&report);
    close(record);
}
