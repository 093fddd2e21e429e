#include "front/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

static struct next_functions functions;
static atomic_bool found;

#define FIND(name) functions.name = (__typeof__(functions.name))dlsym(RTLD_NEXT, #name)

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
    found = true;
    errno = saved_errno;
}

const struct next_functions *next(void)
{
    if (!found)
        find_functions();
    return &functions;
}
