/* Shows the back end each C++ exception as it is thrown. The throw itself is a tail call, so the
 * run-time has no more frames to unwind than without this library. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "front/front.h"
#include "front/scope.h"
#include "front/threads.h"

enum { CALLERS = 16 };

typedef void throw_function(void *exception, void *type, void (*destroy)(void *));

struct runtime {
    throw_function *raise;
    void *(*exceptions_of_thread)(void);
};

/* The one in the global scope at the start, which every caller would have been bound to. */
static struct runtime linked;

static struct runtime runtime_in(void *scope)
{
    return (struct runtime){ dlsym(scope, "__cxa_throw"), dlsym(scope, "__cxa_get_globals") };
}

__attribute__((constructor)) static void find_linked_runtime(void)
{
    int saved_errno = errno;
    linked = runtime_in(RTLD_NEXT);
    dlerror();
    errno = saved_errno;
}

/* An interpreter loads C++ late and locally, and each of its modules may bring another run-time. */
static struct runtime find_runtime(const void *caller)
{
    int saved_errno = errno;
    struct runtime runtime = runtime_in(RTLD_NEXT);
    void *scope = runtime.raise ? NULL : scope_defining("__cxa_throw", caller);
    if (scope)
        runtime = runtime_in(scope);
    if (!runtime.raise)
        abort(); /* the loader would have refused the caller */
    /* It is remembered, so it must stay. */
    dlopen(scope_file(runtime.raise), RTLD_LAZY | RTLD_NOLOAD);
    if (scope)
        dlclose(scope);
    dlerror();
    errno = saved_errno;
    return runtime;
}

static __attribute__((noinline)) const struct runtime *late_runtime(const void *caller)
{
    static HANDLER_LOCAL struct {
        const void *caller;
        struct runtime runtime;
    } known[CALLERS];
    size_t slot = (uintptr_t)caller % CALLERS;

    if (known[slot].caller != caller) {
        known[slot].runtime = find_runtime(caller);
        known[slot].caller = caller;
    }
    return &known[slot].runtime;
}

EXPORTED throw_function __cxa_throw;
void __cxa_throw(void *exception, void *type, void (*destroy)(void *))
{
    void *caller = __builtin_return_address(0);
    const struct runtime *runtime = linked.raise ? &linked : late_runtime(caller);
    const struct backend *backend = front_backend();

    if (backend && runtime->exceptions_of_thread)
        backend->throwing(exception, type, runtime->exceptions_of_thread(), caller,
                          __builtin_dwarf_cfa());
    runtime->raise(exception, type, destroy);
}
