/* Shows the back end the large allocations that fail. A small one is a tail call, which costs one
 * jump and leaves no frame for a heap profiler to see. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "front/front.h"
#include "front/threads.h"

enum { WATCHED_BYTES = 64 * 1024 };

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(aligned_alloc) *aligned_alloc;
    __typeof__(posix_memalign) *posix_memalign;
} real;

/* They are called before any constructor. An old dlsym allocates, and can do without. */
static __attribute__((noinline)) bool find(void *function, const char *name)
{
    static HANDLER_LOCAL volatile bool is_finding;
    if (is_finding)
        return false;
    is_finding = true;
    __atomic_store_n((void **)function, dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
    is_finding = false;
    return true;
}

#define IS_FOUND(name) (__builtin_expect(real.name != NULL, 1) || find(&real.name, #name))

/* Later, dlsym could clear an error that the program has yet to read, or wait for a lock. */
__attribute__((constructor)) static void find_all(void)
{
    (void)(IS_FOUND(malloc) && IS_FOUND(calloc) && IS_FOUND(realloc) && IS_FOUND(aligned_alloc) &&
           IS_FOUND(posix_memalign));
}

static void *tell(void *memory, size_t bytes)
{
    const struct backend *backend = front_backend();
    if (backend)
        backend->allocated(memory ? 0 : bytes);
    return memory;
}

#define FORWARD(name, bytes, ...)                                                                  \
    if (!IS_FOUND(name))                                                                           \
        return NULL;                                                                               \
    if (__builtin_expect((bytes) < WATCHED_BYTES, 1))                                              \
        return real.name(__VA_ARGS__);                                                             \
    return tell(real.name(__VA_ARGS__), bytes)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED void *malloc(size_t bytes)
{
    FORWARD(malloc, bytes, bytes);
}

EXPORTED void *calloc(size_t count, size_t each)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, each, &bytes))
        bytes = SIZE_MAX;
    FORWARD(calloc, bytes, count, each);
}

EXPORTED void *realloc(void *memory, size_t bytes)
{
    FORWARD(realloc, bytes, memory, bytes);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    FORWARD(aligned_alloc, bytes, alignment, bytes);
}

EXPORTED int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    if (!IS_FOUND(posix_memalign))
        return ENOMEM;
    if (bytes < WATCHED_BYTES)
        return real.posix_memalign(memory, alignment, bytes);
    int error = real.posix_memalign(memory, alignment, bytes);
    tell(error == ENOMEM ? NULL : memory, bytes);
    return error;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A program built with AddressSanitizer refuses to start behind any preload, for fear that it
 * replaces malloc. This one does not. A program's own definition of this function comes first. */
EXPORTED const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__asan_default_options(void)           /* NOLINT(bugprone-reserved-identifier) */
{
    return "verify_asan_link_order=0";
}
