/* Shows the back end each C++ exception as it is thrown. The throw itself is a tail call, so the
 * run-time has no more frames to unwind than without this library. */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#include "front/front.h"
#include "front/scope.h"

#define RETHROW "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE"
#define TYPE_OF "_ZNKSt15__exception_ptr13exception_ptr20__cxa_exception_typeEv"

enum { CALLERS = 8 };

typedef void throw_function(void *exception, void *type, void (*destroy)(void *));

struct runtime {
    throw_function *raise;
    void *(*find_globals)(void);
    /* Only GCC's has these two by these names. */
    void (*rethrow)(void **pointer);
    void *(*type_of)(void **pointer);
};

/* The one in the global scope at the start, which every caller would have been bound to. */
static struct runtime linked;

static struct runtime runtime_in(void *scope)
{
    return (struct runtime){ dlsym(scope, "__cxa_throw"), dlsym(scope, "__cxa_get_globals"),
                             dlsym(scope, RETHROW), dlsym(scope, TYPE_OF) };
}

__attribute__((constructor)) static void find_linked_runtime(void)
{
    int saved_errno = errno;
    linked = runtime_in(RTLD_NEXT);
    dlerror();
    errno = saved_errno;
}

/* An interpreter loads C++ late and locally, and each of its modules may bring another run-time. */
static struct runtime find_runtime(const char *name, const void *caller)
{
    int saved_errno = errno;
    void *scope = dlsym(RTLD_NEXT, name) ? NULL : scope_defining(name, caller);
    struct runtime runtime = runtime_in(scope ? scope : RTLD_NEXT);
    void *function = dlsym(scope ? scope : RTLD_NEXT, name);
    /* It is remembered, so it must stay. */
    dlopen(scope_file(function), RTLD_LAZY | RTLD_NOLOAD);
    if (scope)
        dlclose(scope);
    dlerror();
    errno = saved_errno;
    return runtime;
}

static __attribute__((noinline)) const struct runtime *late_runtime(const char *name,
                                                                    const void *caller)
{
    static _Thread_local struct {
        const void *caller;
        struct runtime runtime;
    } known[CALLERS];
    size_t slot = (uintptr_t)caller % CALLERS;

    if (known[slot].caller != caller) {
        known[slot].runtime = find_runtime(name, caller);
        known[slot].caller = caller;
    }
    return &known[slot].runtime;
}

EXPORTED throw_function __cxa_throw;
void __cxa_throw(void *exception, void *type, void (*destroy)(void *))
{
    const struct runtime *runtime =
        linked.raise ? &linked : late_runtime("__cxa_throw", __builtin_return_address(0));
    const struct backend *backend = front_backend();

    if (backend && runtime->find_globals)
        backend->throwing(exception, type, runtime->find_globals, __builtin_dwarf_cfa());
    runtime->raise(exception, type, destroy);
}

/* This is how an exception comes out of a std::future. A std::exception_ptr points at the object.
 */
EXPORTED void rethrow_exception(void **pointer) __asm__(RETHROW);
void rethrow_exception(void **pointer)
{
    const struct runtime *runtime =
        linked.rethrow ? &linked : late_runtime(RETHROW, __builtin_return_address(0));
    const struct backend *backend = front_backend();

    if (backend && runtime->find_globals && runtime->type_of && *pointer)
        backend->throwing(*pointer, runtime->type_of(pointer), runtime->find_globals,
                          __builtin_dwarf_cfa());
    runtime->rethrow(pointer);
}
