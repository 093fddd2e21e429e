#include "runtime/unwritten.h"

#include <dlfcn.h>
#include <stdio.h>

#include "stack/image.h"
#include "stack/peek.h"

enum { FILES_MAX = 256, FORTRAN_DATA_MAX = 32 * 1024, FORTRAN_BUFFER_MAX = 1 << 24 };

/* The starts of libgfortran's gfc_unit and unix_stream, since GCC 8. */
struct fortran_unit {
    int32_t number;
    uint64_t stream;
};

struct fortran_stream {
    uint64_t methods;
    int64_t offsets[4];
    uint64_t buffer;
    int64_t buffer_size;
    int32_t descriptor, active, dirty;
};

static uint64_t stdio_list;
static const struct image *fortran;

void unwritten_prepare(void)
{
    stdio_list = (uintptr_t)dlsym(RTLD_DEFAULT, "_IO_list_all");
    void *in_fortran = dlsym(RTLD_DEFAULT, "_gfortran_st_write");
    fortran = in_fortran ? image_at((uintptr_t)in_fortran) : NULL;
}

static size_t add(struct unwritten *found, size_t count, struct unwritten buffer)
{
    for (size_t i = 0; i < count; i++)
        if (found[i].address == buffer.address)
            return count;
    if (count < UNWRITTEN_MAX && buffer.descriptor > 0)
        found[count++] = buffer;
    return count;
}

static size_t add_stdio(struct unwritten *found, size_t count)
{
    struct _IO_FILE file; /* NOLINT(cert-fio38-c,misc-non-copyable-objects): only looked at */
    uint64_t address = peek_word(stdio_list);
    for (int i = 0; i < FILES_MAX && peek(address, &file, sizeof file); i++) {
        if (file._IO_write_ptr > file._IO_write_base)
            count = add(found, count,
                        (struct unwritten){ file._fileno, (uintptr_t)file._IO_write_base,
                                            (size_t)(file._IO_write_ptr - file._IO_write_base) });
        address = (uintptr_t)file._chain;
    }
    return count;
}

/* The library exports no list of its units, but its data points at the three that were used last.
 * A unit is known by a stream whose methods are the library's. */
static size_t add_fortran(struct unwritten *found, size_t count)
{
    static struct peek_cache cache;
    const struct image *whole = image_whole(fortran);
    uint64_t start = fortran->part ? (uintptr_t)image_fortran_data.start : fortran->dynamic;
    uint64_t end = fortran->part ? (uintptr_t)image_fortran_data.end : fortran->end;
    uint64_t word;

    cache = (struct peek_cache){ 0 };
    for (uint64_t at = start; at < end && at < start + FORTRAN_DATA_MAX; at += sizeof word) {
        struct fortran_unit unit;
        struct fortran_stream stream;
        if (peek_cached(&cache, at, &word, sizeof word) && word > UINT16_MAX && word % 16 == 0 &&
            !image_holds(whole, word) && peek(word, &unit, sizeof unit) &&
            peek(unit.stream, &stream, sizeof stream) && image_holds(whole, stream.methods) &&
            stream.dirty > 0 && stream.dirty <= stream.buffer_size &&
            stream.buffer_size <= FORTRAN_BUFFER_MAX)
            count =
                add(found, count,
                    (struct unwritten){ stream.descriptor, stream.buffer, (size_t)stream.dirty });
    }
    return count;
}

size_t unwritten_find(struct unwritten found[UNWRITTEN_MAX])
{
    size_t count = add_stdio(found, 0);
    return fortran ? add_fortran(found, count) : count;
}
