#include "system/descriptors.h"

#include "system/libc.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Older C libraries name none of them. The numbers are the same on every processor. */
enum { PIDFD_OPEN_CALL = 434, CLOSE_RANGE_CALL = 436, PIDFD_GETFD_CALL = 438, UNSHARE_FLAG = 2 };

_Thread_local bool descriptors_are_apart __attribute__((tls_model("initial-exec")));

/* Containers may forbid these calls, and valgrind complains of them. Bad arguments find that out
 * without opening anything. */
static bool may_borrow(void)
{
    const char *preload = getenv("LD_PRELOAD");
    return !(preload && strstr(preload, "vgpreload")) && syscall(PIDFD_OPEN_CALL, -1, 0) < 0 &&
           errno == EINVAL && syscall(PIDFD_GETFD_CALL, -1, 0, 0) < 0 && errno == EBADF;
}

void descriptors_leave_behind(void)
{
    if (!may_borrow() || syscall(CLOSE_RANGE_CALL, STDERR_FILENO + 1, UINT_MAX, UNSHARE_FLAG) != 0)
        return;
    descriptors_are_apart = true;
    libc.close(STDIN_FILENO);
    libc.close(STDOUT_FILENO);
}

int descriptors_borrow(int number)
{
    if (!descriptors_are_apart)
        return number;
    int process = (int)syscall(PIDFD_OPEN_CALL, getpid(), 0);
    if (process < 0)
        return -1;
    int borrowed = (int)syscall(PIDFD_GETFD_CALL, process, number, 0);
    libc.close(process);
    return borrowed;
}

void descriptors_give_back(int borrowed)
{
    if (descriptors_are_apart && borrowed >= 0)
        libc.close(borrowed);
}
