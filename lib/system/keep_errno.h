#ifndef MPIWHY_SYSTEM_KEEP_ERRNO_H
#define MPIWHY_SYSTEM_KEEP_ERRNO_H

#include <errno.h>

static inline void errno_restore(const int *saved)
{
    errno = *saved;
}

/* Puts errno back, whichever way the block is left. */
#define KEEP_ERRNO const int saved_errno __attribute__((cleanup(errno_restore))) = errno

#endif
