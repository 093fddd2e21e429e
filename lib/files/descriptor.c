#include "files/descriptor.h"

#include <stdatomic.h>
#include <string.h>

#include "format/textbuf.h"
#include "system/libc.h"

enum { UNKNOWN, OTHER, REGULAR };

static _Atomic uint8_t kinds[DESCRIPTORS_MAX];
static struct descriptor files[DESCRIPTORS_MAX];

const struct descriptor *descriptor_file(int number)
{
    return (unsigned)number < DESCRIPTORS_MAX && kinds[number] == REGULAR ? &files[number] : NULL;
}

void descriptor_learn(int number)
{
    static _Atomic uint32_t serials;
    uint8_t unknown = UNKNOWN;
    struct stat status;
    char link[48];

    if ((unsigned)number >= DESCRIPTORS_MAX || kinds[number] != UNKNOWN ||
        !atomic_compare_exchange_strong(&kinds[number], &unknown, OTHER) ||
        libc.fstat(number, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    struct descriptor *file = &files[number];
    struct textbuf text = textbuf_on(link, sizeof link);

    textbuf_add(&text, "/proc/self/fd/");
    textbuf_add_int(&text, number);
    ssize_t length = libc.readlinkat(AT_FDCWD, link, file->path, sizeof file->path - 1);
    file->path[length > 0 ? length : 0] = '\0';
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->serial = ++serials;
    kinds[number] = REGULAR;
}

void descriptor_forget(int number)
{
    if ((unsigned)number < DESCRIPTORS_MAX)
        kinds[number] = UNKNOWN;
}
