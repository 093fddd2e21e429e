#include "system/descriptors.h"

#include "system/libc.h"
#include "system/own_thread.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

/* Older C libraries name none of them. The numbers are the same on every processor. */
enum { PIDFD_OPEN_CALL = 434, CLOSE_RANGE_CALL = 436, PIDFD_GETFD_CALL = 438, UNSHARE_FLAG = 2 };

_Thread_local bool descriptors_are_apart __attribute__((tls_model("initial-exec")));
static _Thread_local bool must_borrow __attribute__((tls_model("initial-exec")));

bool descriptors_leave_behind(void)
{
    if (syscall(CLOSE_RANGE_CALL, STDERR_FILENO + 1, UINT_MAX, UNSHARE_FLAG) != 0)
        return false;
    descriptors_are_apart = true;
    libc.close(STDIN_FILENO);
    libc.close(STDOUT_FILENO);
    return true;
}

/* Containers may forbid these calls, and valgrind complains of them. Bad arguments find that out
 * without opening anything. */
static bool may_borrow(void)
{
    return !own_thread_is_under_valgrind() && syscall(PIDFD_OPEN_CALL, -1, 0) < 0 &&
           errno == EINVAL && syscall(PIDFD_GETFD_CALL, -1, 0, 0) < 0 && errno == EBADF;
}

void descriptors_leave_within_reach(void)
{
    must_borrow = may_borrow() && descriptors_leave_behind();
}

int descriptors_borrow(int number)
{
    if (!must_borrow)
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
    if (must_borrow && borrowed >= 0)
        libc.close(borrowed);
}

void descriptors_close_all(void)
{
    syscall(CLOSE_RANGE_CALL, 0, UINT_MAX, 0);
}
