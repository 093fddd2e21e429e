#include "format/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/textbuf.h"

enum { FIELDS_FROM_STATE_TO_THREADS = 17 };

/* System calls, so that no other preload sees the descriptor. */
static const char *read_status(pid_t pid, char *buffer, size_t size)
{
    struct textbuf path = textbuf_on(buffer, size);

    textbuf_add(&path, "/proc/");
    textbuf_add_int(&path, pid);
    textbuf_add(&path, "/stat");
    long file = syscall(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    long length = syscall(SYS_read, file, buffer, size - 1);
    syscall(SYS_close, file);
    buffer[length < 0 ? 0 : length] = '\0';
    const char *name_end = strrchr(buffer, ')');
    return name_end && name_end[1] ? name_end + 2 : NULL;
}

enum process_state process_state(pid_t pid)
{
    char buffer[512];

    if (kill(pid, 0) != 0 && errno == ESRCH)
        return PROCESS_GONE;
    const char *field = read_status(pid, buffer, sizeof buffer);
    if (!field || *field != 'Z')
        return field && *field == 'T' ? PROCESS_STOPPED : PROCESS_RUNS;

    /* The first thread is a zombie too while others run on. */
    for (int i = 0; field && i < FIELDS_FROM_STATE_TO_THREADS; i++)
        field = strchr(field + 1, ' ');
    return field && strncmp(field, " 1 ", 3) == 0 ? PROCESS_GONE : PROCESS_RUNS;
}
