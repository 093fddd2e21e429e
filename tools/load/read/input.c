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

bool input_read(struct open_input *opened, void *buffer, size_t size, size_t offset)
{
    char *to = buffer;
    size_t done = 0;
    if (opened->bytes && offset < opened->size) {
        done = size < opened->size - offset ? size : opened->size - offset;
        memcpy(to, opened->bytes + offset, done);
    }
    for (ssize_t count = 1; count > 0 && done < size && offset + done < opened->size;) {
        count = TEMP_FAILURE_RETRY(
            pread(opened->descriptor, to + done, size - done, (off_t)(offset + done)));
        if (count > 0)
            done += (size_t)count;
        else if (count < 0 && !opened->error)
            opened->error = errno;
    }
    memset(to + done, 0, size - done);
    return done == size;
}

void input_close(struct open_input *opened)
{
    if (opened->descriptor >= 0)
        close(opened->descriptor);
    opened->descriptor = -1;
}
