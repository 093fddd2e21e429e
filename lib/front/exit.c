/* These run no exit handler, so a rank that calls one would look as if it were killed. */
#include <stdlib.h>
#include <unistd.h>

#include "front/front.h"
#include "front/next.h"

static void tell_backend(int status)
{
    const struct backend *backend = front_backend();

    early_exiting(status);
    if (backend)
        backend->exiting(status);
}

EXPORTED void quick_exit(int status)
{
    tell_backend(status);
    next()->quick_exit(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status)
{
    tell_backend(status);
    next()->_exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
