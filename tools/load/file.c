#include "load/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int file_open(int folder, const char *name, struct stat *status)
{
    int descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return -1;
    if (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode))
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

const char *file_error(int error)
{
    return error == EINVAL ? "Not a regular file" : strerror(error);
}

ssize_t file_read(int descriptor, void *buffer, size_t size, size_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count =
            pread(descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return (ssize_t)done;
}
