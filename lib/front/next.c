#include "front/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

static struct next_functions functions;
static atomic_bool found;

#define FIND(name) functions.name = (__typeof__(functions.name))dlsym(RTLD_NEXT, #name)

/* An old C library lacks these three, but a program that looks for them finds our exports. */
static ssize_t pwritev2_by_kernel(int file, const struct iovec *parts, int count, off_t offset,
                                  int flags)
{
    return syscall(SYS_pwritev2, file, parts, count, offset, 0L, flags);
}

static ssize_t copy_file_range_by_kernel(int from, off_t *from_offset, int file, off_t *offset,
                                         size_t length, unsigned flags)
{
    return syscall(SYS_copy_file_range, from, from_offset, file, offset, length, flags);
}

static int renameat2_by_kernel(int folder, const char *path, int new_folder, const char *new_path,
                               unsigned flags)
{
    return (int)syscall(SYS_renameat2, folder, path, new_folder, new_path, flags);
}

#define FILL_IN(name) functions.name = functions.name ? functions.name : name##_by_kernel

/* At load time, because they may be called where dlsym may not: in a handler, or after vfork. */
__attribute__((constructor)) static void find_functions(void)
{
    int saved_errno = errno;

#define FIND_EACH(name) FIND(name);
    NEXT_FUNCTIONS(FIND_EACH)
    FIND(__fread_chk);
    FIND(thrd_create);
    FIND(siginterrupt);
    FIND(longjmp);
    FIND(_longjmp);
    FIND(siglongjmp);
    FIND(__longjmp_chk);
    FILL_IN(pwritev2);
    FILL_IN(copy_file_range);
    FILL_IN(renameat2);
    dlerror();
    found = true;
    errno = saved_errno;
}

const struct next_functions *next(void)
{
    if (!found)
        find_functions();
    return &functions;
}
