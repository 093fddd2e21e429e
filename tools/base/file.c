#include "base/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int file_open(const char *path, struct stat *status)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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

int file_make_directories(const char *directory)
{
    if (access(directory, F_OK) == 0)
        return 0;
    char *path = xasprintf("%s/", directory);
    int error = 0;
    for (char *slash = path; !error && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            error = errno;
        *slash = '/';
    }
    free(path);
    return error;
}
