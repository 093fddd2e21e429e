#include "front/stdio_table.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <sys/types.h>

#include "front/file_calls.h"
#include "front/sealed.h"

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

bool stdio_table_patch(void)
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
