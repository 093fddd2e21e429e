#include "load/read/input.h"

#include "base/array.h"
#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int rank_input_compare(const void *a, const void *b)
{
    return COMPARE(((const struct rank_input *)a)->number, ((const struct rank_input *)b)->number);
}

bool input_open(const struct input *input, struct open_input *opened)
{
    *opened = (struct open_input){ .bytes = input->bytes, .size = input->size, .descriptor = -1 };
    if (input->bytes)
        return true;
    struct stat status;
    opened->descriptor = file_open(input->path, &status);
    if (opened->descriptor < 0)
        opened->error = errno;
    else
        opened->size = (size_t)status.st_size;
    return opened->descriptor >= 0;
}

static size_t read_some(struct open_input *opened, char *buffer, size_t size, size_t offset)
{
    if (offset >= opened->size)
        return 0;
    if (opened->bytes) {
        size = size < opened->size - offset ? size : opened->size - offset;
        memcpy(buffer, opened->bytes + offset, size);
        return size;
    }
    ssize_t count = 0;
    do
        count = pread(opened->descriptor, buffer, size, (off_t)offset);
    while (count < 0 && errno == EINTR);
    if (count < 0 && !opened->error)
        opened->error = errno;
    return count > 0 ? (size_t)count : 0;
}

bool input_read(struct open_input *opened, void *buffer, size_t size, size_t offset)
{
    for (size_t done = 0; done < size;) {
        size_t count = read_some(opened, (char *)buffer + done, size - done, offset + done);
        if (!count) {
            memset((char *)buffer + done, 0, size - done);
            return false;
        }
        done += count;
    }
    return true;
}

void input_close(struct open_input *opened)
{
    if (opened->descriptor >= 0)
        close(opened->descriptor);
    opened->descriptor = -1;
}
