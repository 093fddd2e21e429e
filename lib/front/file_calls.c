/* libc's calls on files. Until a back end asks to see them, each only passes the call on. */
#undef _FORTIFY_SOURCE /* it would define some of them itself */

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdarg.h>
#include <string.h>

#include "front/front.h"
#include "front/next.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-*)
 */

static const struct libc_observer *_Atomic file_calls_observer;

/* The body of a function that returns the value of `forward`. The rest fill in the call. */
#define OBSERVE(forward, ...)                                                                      \
    const struct libc_observer *observer = file_calls_observer;                                    \
    if (!observer)                                                                                 \
        return forward;                                                                            \
    struct libc_call call = { .caller = __builtin_return_address(0), __VA_ARGS__ };                \
    observer->before(&call);                                                                       \
    __auto_type result = forward;                                                                  \
    call.result = result;                                                                          \
    observer->after(&call);                                                                        \
    return result

/* stdio makes its system calls inside the C library, where no preload sees them. glibc reaches them
 * through a table of functions, so this puts ours there. fprintf and putc cost nothing more. */

/* The places in glibc's struct _IO_jump_t, which old C++ programs have made a part of its ABI. */
enum { FIRST_SLOT = 14, SLOTS = 4, TABLES = 2 };

static union {
    struct {
        ssize_t (*read)(FILE *stream, void *bytes, ssize_t length);
        ssize_t (*write)(FILE *stream, const void *bytes, ssize_t length);
        off_t (*seek)(FILE *stream, off_t offset, int whence);
        int (*close)(FILE *stream);
    };
    void *slots[SLOTS];
} original;

static ssize_t stdio_read(FILE *stream, void *bytes, ssize_t length)
{
    OBSERVE(original.read(stream, bytes, length), .action = LIBC_READ, .name = "read",
            .descriptor = stream->_fileno, .length = (size_t)length);
}

static ssize_t stdio_write(FILE *stream, const void *bytes, ssize_t length)
{
    OBSERVE(original.write(stream, bytes, length), .action = LIBC_FLUSH, .name = "write",
            .descriptor = stream->_fileno, .bytes = bytes, .length = (size_t)length);
}

static off_t stdio_seek(FILE *stream, off_t offset, int whence)
{
    OBSERVE(original.seek(stream, offset, whence), .action = LIBC_SEEK, .name = "lseek",
            .descriptor = stream->_fileno);
}

static int stdio_close(FILE *stream)
{
    OBSERVE(original.close(stream), .action = LIBC_CLOSE, .name = "fclose",
            .descriptor = stream->_fileno);
}

/* Returns false, and changes nothing, unless the tables hold just what is expected. */
static bool patch_stdio_tables(void)
{
    static const char *const table_names[TABLES] = { "_IO_file_jumps", "_IO_wfile_jumps" };
    static const char *const names[SLOTS] = { "_IO_file_read", "_IO_file_write", "_IO_file_seek",
                                              "_IO_file_close" };
    void *const ours[SLOTS] = { stdio_read, stdio_write, stdio_seek, stdio_close };
    void *library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), **tables[TABLES];
    bool fits = library;

    for (int table = 0; fits && table < TABLES; table++) {
        fits = (tables[table] = dlsym(library, table_names[table]));
        for (int slot = 0; fits && slot < SLOTS; slot++) {
            original.slots[slot] = dlsym(library, names[slot]);
            fits = original.slots[slot] && tables[table][FIRST_SLOT + slot] == original.slots[slot];
        }
    }
    dlerror();
    /* The close first: without it, a descriptor that stdio has written would outlive its file. */
    for (int slot = SLOTS - 1; fits && slot >= 0; slot--)
        for (int table = 0; fits && table < TABLES; table++)
            fits = sealed_store(&tables[table][FIRST_SLOT + slot], ours[slot]);
    return fits;
}

static void stop_observing(void)
{
    file_calls_observer = NULL;
}

bool file_calls_observe(const struct libc_observer *observer)
{
    static bool is_patched;

    pthread_atfork(NULL, NULL, stop_observing);
    file_calls_observer = observer;
    return is_patched = is_patched || patch_stdio_tables();
}

#define PASS(function, arguments, what, ...)                                                       \
    OBSERVE(next()->function arguments, .action = LIBC_##what, .name = #function, __VA_ARGS__)
#define AT(where) .offset = (where), .has_offset = (where) >= 0

EXPORTED ssize_t write(int file, const void *bytes, size_t length)
{
    PASS(write, (file, bytes, length), WRITE, .descriptor = file, .bytes = bytes, .length = length);
}

EXPORTED ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset)
{
    PASS(pwrite, (file, bytes, length, offset), WRITE, .descriptor = file, .bytes = bytes,
         .length = length, AT(offset));
}

EXPORTED ssize_t writev(int file, const struct iovec *parts, int count)
{
    PASS(writev, (file, parts, count), WRITE_PARTS, .descriptor = file, .bytes = parts,
         .length = (size_t)count);
}

EXPORTED ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
    PASS(pwritev, (file, parts, count, offset), WRITE_PARTS, .descriptor = file, .bytes = parts,
         .length = (size_t)count, AT(offset));
}

EXPORTED ssize_t pwritev2(int file, const struct iovec *parts, int count, off_t offset, int flags)
{
    PASS(pwritev2, (file, parts, count, offset, flags), WRITE_PARTS, .descriptor = file,
         .bytes = parts, .length = (size_t)count, AT(offset), .flags = flags);
}

EXPORTED ssize_t sendfile(int file, int from, off_t *from_offset, size_t length)
{
    PASS(sendfile, (file, from, from_offset, length), COPY, .descriptor = file, .length = length);
}

EXPORTED ssize_t copy_file_range(int from, off_t *from_offset, int file, off_t *offset,
                                 size_t length, unsigned flags)
{
    PASS(copy_file_range, (from, from_offset, file, offset, length, flags), COPY,
         .descriptor = file, .length = length);
}

EXPORTED ssize_t read(int file, void *bytes, size_t length)
{
    PASS(read, (file, bytes, length), READ, .descriptor = file, .length = length);
}

EXPORTED ssize_t pread(int file, void *bytes, size_t length, off_t offset)
{
    PASS(pread, (file, bytes, length, offset), READ, .descriptor = file, .length = length,
         AT(offset));
}

/* Only fread knows how much of what stdio reads the program wanted. */
static size_t show_if_short(FILE *stream, size_t size, size_t count, size_t got, const void *caller)
{
    const struct libc_observer *observer = file_calls_observer;

    if (__builtin_expect(got < count, 0) && observer && feof_unlocked(stream))
        observer->after(&(struct libc_call){ .action = LIBC_READ_ITEMS,
                                             .descriptor = stream->_fileno,
                                             .name = "fread",
                                             .caller = caller,
                                             .length = size * count,
                                             .flags = (int)size,
                                             .result = (int64_t)(size * got) });
    return got;
}

EXPORTED size_t fread(void *items, size_t size, size_t count, FILE *stream)
{
    return show_if_short(stream, size, count, next()->fread(items, size, count, stream),
                         __builtin_return_address(0));
}

EXPORTED size_t __fread_chk(void *items, size_t room, size_t size, size_t count, FILE *stream);
size_t __fread_chk(void *items, size_t room, size_t size, size_t count, FILE *stream)
{
    return show_if_short(stream, size, count, next()->__fread_chk(items, room, size, count, stream),
                         __builtin_return_address(0));
}

EXPORTED off_t lseek(int file, off_t offset, int whence)
{
    PASS(lseek, (file, offset, whence), SEEK, .descriptor = file);
}

EXPORTED int fsync(int file)
{
    PASS(fsync, (file), SYNC, .descriptor = file);
}

EXPORTED int fdatasync(int file)
{
    PASS(fdatasync, (file), SYNC, .descriptor = file);
}

EXPORTED int ftruncate(int file, off_t size)
{
    PASS(ftruncate, (file, size), RESIZE, .descriptor = file, AT(size));
}

EXPORTED int fallocate(int file, int mode, off_t offset, off_t length)
{
    PASS(fallocate, (file, mode, offset, length), RESERVE, .descriptor = file, AT(offset),
         .length = (size_t)length);
}

/* It returns its error, and leaves errno alone. */
EXPORTED int posix_fallocate(int file, off_t offset, off_t length)
{
    PASS(posix_fallocate, (file, offset, length), RESERVE, .descriptor = file, AT(offset),
         .length = (size_t)length);
}

EXPORTED int flock(int file, int operation)
{
    PASS(flock, (file, operation), LOCK, .descriptor = file);
}

EXPORTED int lockf(int file, int command, off_t length)
{
    PASS(lockf, (file, command, length), LOCK, .descriptor = file);
}

/* Like libc, these take the optional argument from its register whether or not there is one. */
#define LAST_ARGUMENT(type, name, after)                                                           \
    va_list rest;                                                                                  \
    va_start(rest, after);                                                                         \
    type name = va_arg(rest, type);                                                                \
    va_end(rest)

EXPORTED int fcntl(int file, int command, ...)
{
    LAST_ARGUMENT(void *, argument, command);
    if (command != F_SETLK && command != F_SETLKW && command != F_OFD_SETLK &&
        command != F_OFD_SETLKW)
        return next()->fcntl(file, command, argument);
    PASS(fcntl, (file, command, argument), LOCK, .descriptor = file);
}

EXPORTED int open(const char *path, int flags, ...)
{
    LAST_ARGUMENT(mode_t, mode, flags);
    PASS(open, (path, flags, mode), OPEN, .flags = flags);
}

EXPORTED int openat(int folder, const char *path, int flags, ...)
{
    LAST_ARGUMENT(mode_t, mode, flags);
    PASS(openat, (folder, path, flags, mode), OPEN, .flags = flags);
}

EXPORTED int creat(const char *path, mode_t mode)
{
    PASS(creat, (path, mode), OPEN, .flags = O_WRONLY | O_CREAT | O_TRUNC);
}

static FILE *show_opened(FILE *stream, const char *mode, const void *caller)
{
    const struct libc_observer *observer = file_calls_observer;

    if (observer && stream)
        observer->after(&(struct libc_call){ .action = LIBC_OPEN,
                                             .name = "fopen",
                                             .caller = caller,
                                             .flags = mode[0] == 'r' ? 0 : O_WRONLY | O_CREAT,
                                             .result = stream->_fileno });
    return stream;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    return show_opened(next()->fopen(path, mode), mode, __builtin_return_address(0));
}

EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    return show_opened(next()->freopen(path, mode, stream), mode, __builtin_return_address(0));
}

EXPORTED int close(int file)
{
    PASS(close, (file), CLOSE, .descriptor = file);
}

EXPORTED int dup2(int from, int file)
{
    PASS(dup2, (from, file), REPLACE, .descriptor = file);
}

EXPORTED int dup3(int from, int file, int flags)
{
    PASS(dup3, (from, file, flags), REPLACE, .descriptor = file);
}

EXPORTED int unlink(const char *path)
{
    PASS(unlink, (path), REMOVE, .descriptor = AT_FDCWD, .path = path);
}

EXPORTED int remove(const char *path)
{
    PASS(remove, (path), REMOVE, .descriptor = AT_FDCWD, .path = path);
}

EXPORTED int unlinkat(int folder, const char *path, int flags)
{
    PASS(unlinkat, (folder, path, flags), REMOVE, .descriptor = folder, .path = path);
}

EXPORTED int rename(const char *path, const char *new_path)
{
    PASS(rename, (path, new_path), RENAME, .descriptor = AT_FDCWD, .path = path,
         .new_folder = AT_FDCWD, .new_path = new_path);
}

EXPORTED int renameat(int folder, const char *path, int new_folder, const char *new_path)
{
    PASS(renameat, (folder, path, new_folder, new_path), RENAME, .descriptor = folder, .path = path,
         .new_folder = new_folder, .new_path = new_path);
}

EXPORTED int renameat2(int folder, const char *path, int new_folder, const char *new_path,
                       unsigned flags)
{
    PASS(renameat2, (folder, path, new_folder, new_path, flags), RENAME, .descriptor = folder,
         .path = path, .new_folder = new_folder, .new_path = new_path, .flags = (int)flags);
}

/* Offsets have 64 bits under either name. */
_Static_assert(sizeof(off_t) == 8, "the names that end in 64 would need functions of their own");
#define ALSO_NAMED(function, name)                                                                 \
    __asm__(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #function)
ALSO_NAMED(pwrite, pwrite64);
ALSO_NAMED(pwritev, pwritev64);
ALSO_NAMED(pwritev2, pwritev64v2);
ALSO_NAMED(sendfile, sendfile64);
ALSO_NAMED(pread, pread64);
ALSO_NAMED(lseek, lseek64);
ALSO_NAMED(ftruncate, ftruncate64);
ALSO_NAMED(fallocate, fallocate64);
ALSO_NAMED(posix_fallocate, posix_fallocate64);
ALSO_NAMED(lockf, lockf64);
ALSO_NAMED(fcntl, fcntl64);
ALSO_NAMED(open, open64);
ALSO_NAMED(openat, openat64);
ALSO_NAMED(creat, creat64);
ALSO_NAMED(fopen, fopen64);
ALSO_NAMED(freopen, freopen64);

/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-*) */
