#include "format/oom_kills.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In pieces, since /proc/vmstat is too long for a handler's stack. */
int oom_kills_read(const char *path)
{
    static const char KEY[] = "\noom_kill ";
    const char *expected = KEY + 1;
    char piece[512];
    int count = -1;
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return -1;
    for (long got; expected && (got = syscall(SYS_read, file, piece, sizeof piece)) > 0;) {
        for (const char *at = piece; expected && at < piece + got; at++) {
            if (*expected)
                expected = *at == *expected ? expected + 1 : KEY + (*at == *KEY);
            else if (*at >= '0' && *at <= '9' && count < 100000000)
                count = (count < 0 ? 0 : count * 10) + (*at - '0');
            else
                expected = NULL;
        }
    }
    syscall(SYS_close, file);
    return count;
}
