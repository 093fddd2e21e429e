/* _exit runs no handler, so without these a rank that calls it would look as if it were killed. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "front/front.h"

static void (*next_exit)(int status);

/* Now, because _exit may be called where dlsym may not: in a handler, or after vfork. */
__attribute__((constructor)) static void find_next_exit(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
}

EXPORTED void _exit(int status)
{
    const struct backend *backend = front_backend();

    if (backend)
        backend->exiting(status);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
