#include "system/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <string.h>

#define BY_NAME(name) .name = (name),
struct libc libc = { LIBC_FUNCTIONS(BY_NAME) };

/* The plain name stays where the C library has no such symbol, as for fstat before glibc 2.33. */
static void look_up(void *library, const char *name, void *member)
{
    void *function = dlsym(library, name);
    if (function)
        memcpy(member, &function, sizeof function);
}

/* At load time, because signal handlers use the table. */
__attribute__((constructor)) static void find_own_functions(void)
{
    int saved_errno = errno;
    void *library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

#define LOOK_UP(name) look_up(library, #name, &libc.name);
    if (library) {
        LIBC_FUNCTIONS(LOOK_UP)
    }
    dlerror();
    errno = saved_errno;
}
