#include "launch/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *const NAMES[] = {
    [MARK_JUDGING] = ".said-judging",
    [MARK_VERDICT] = ".said-verdict",
    [MARK_HANG] = ".said-hang",
    [MARK_KILL] = ".said-kill",
};

static int open_folder(const char *folder)
{
    return open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Returns 0 or an errno value. */
static int open_mark(const char *folder, enum mark mark, int flags)
{
    int at = open_folder(folder);
    int file = openat(at, NAMES[mark], flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    int error = file < 0 ? errno : 0;

    close(file);
    close(at);
    return error;
}

bool mark_set(const char *folder, enum mark mark)
{
    return open_mark(folder, mark, O_WRONLY | O_CREAT | O_EXCL) != EEXIST;
}

bool mark_is_set(const char *folder, enum mark mark)
{
    return open_mark(folder, mark, O_RDONLY) == 0;
}

void mark_clear(const char *folder, enum mark mark)
{
    int at = open_folder(folder);

    unlinkat(at, NAMES[mark], 0);
    close(at);
}
