#include "files/descriptor.h"

#include <stdatomic.h>
#include <string.h>

#include "format/ascii.h"
#include "format/textbuf.h"
#include "system/libc.h"

_Atomic uint8_t descriptor_kinds[DESCRIPTORS_MAX];
struct descriptor descriptor_files[DESCRIPTORS_MAX];

static bool holds_data(const char *path)
{
    return path[0] == '/' && !text_starts_with(path, "/proc/") &&
           !text_starts_with(path, "/sys/") && !text_starts_with(path, "/memfd:") &&
           (!text_starts_with(path, "/dev/") || text_starts_with(path, "/dev/shm/"));
}

bool descriptor_look(int number, struct descriptor *file, struct stat *status)
{
    char link[48];
    struct textbuf text = textbuf_on(link, sizeof link);

    if (libc.fstat(number, status) != 0 || !S_ISREG(status->st_mode))
        return false;
    textbuf_add(&text, "/proc/self/fd/");
    textbuf_add_int(&text, number);

    ssize_t length = libc.readlinkat(AT_FDCWD, link, file->path, sizeof file->path - 1);
    file->path[length > 0 ? length : 0] = '\0';
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->size = status->st_size;
    file->appends = libc.fcntl(number, F_GETFL) & O_APPEND;
    return holds_data(file->path);
}

const struct descriptor *descriptor_learn(int number)
{
    static _Atomic uint32_t serials;
    uint8_t unknown = DESCRIPTOR_UNKNOWN;
    struct stat status;

    if ((unsigned)number >= DESCRIPTORS_MAX ||
        !atomic_compare_exchange_strong(&descriptor_kinds[number], &unknown, DESCRIPTOR_OTHER) ||
        !descriptor_look(number, &descriptor_files[number], &status))
        return NULL;
    descriptor_files[number].serial = ++serials;
    descriptor_kinds[number] = DESCRIPTOR_FILE;
    return &descriptor_files[number];
}

void descriptor_forget(int number)
{
    if ((unsigned)number < DESCRIPTORS_MAX)
        descriptor_kinds[number] = DESCRIPTOR_UNKNOWN;
}
