/* What the headers of a newer glibc make us call, and glibc 2.17 lacks. Each of our files that runs
 * beside a rank gets a private copy; mk/portable.mk says how. No header declares them here, since
 * some would define them too. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/fcntl.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(bugprone-reserved-identifier) */

/* With 64 bits, the kernel's structures are the C library's. */
int fstatat(int folder, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

int stat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int file, void *status)
{
    return (int)syscall(SYS_fstat, file, status);
}

int statx(int folder, const char *path, int flags, unsigned wanted, void *status)
{
    return (int)syscall(SYS_statx, folder, path, flags, wanted, status);
}

int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}

void *realloc(void *memory, size_t bytes);
void *reallocarray(void *memory, size_t count, size_t each)
{
    size_t bytes;

    if (!__builtin_mul_overflow(count, each, &bytes))
        return realloc(memory, bytes);
    errno = ENOMEM;
    return NULL;
}

void explicit_bzero(void *memory, size_t bytes)
{
    __builtin_memset(memory, 0, bytes);
    __asm__ volatile("" : : "r"(memory) : "memory");
}

/* From glibc 2.38 on, these names also read numbers such as 0b101. */
#define AS_BEFORE_C23(type, name)                                                                  \
    type name(const char *text, char **end, int base);                                             \
    type __isoc23_##name(const char *text, char **end, int base)                                   \
    {                                                                                              \
        return name(text, end, base);                                                              \
    }
AS_BEFORE_C23(long, strtol)
AS_BEFORE_C23(long long, strtoll)
AS_BEFORE_C23(unsigned long, strtoul)
AS_BEFORE_C23(unsigned long long, strtoull)

int __isoc99_vsscanf(const char *text, const char *format, va_list places);
int __isoc23_sscanf(const char *text, const char *format, ...)
{
    va_list places;

    va_start(places, format);
    int count = __isoc99_vsscanf(text, format, places);
    va_end(places);
    return count;
}

/* The process's own version, whichever that is. */
int glob(const char *pattern, int flags, void *on_error, void *found)
{
    return ((__typeof__(glob) *)dlsym(RTLD_NEXT, "glob"))(pattern, flags, on_error, found);
}

/* For the keeper, whose start-up code would ask for the version of glibc 2.34. An older one runs no
 * constructors for it, so it must have none. */
typedef int start_function(void *run, long count, void *arguments, void *before, void *after,
                           void *loader_end, void *stack_end);
int __libc_start_main(void *run, long count, void *arguments, void *before, void *after,
                      void *loader_end, void *stack_end)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");

    return start(run, count, arguments, before, after, loader_end, stack_end);
}

/* NOLINTEND(bugprone-reserved-identifier) */
