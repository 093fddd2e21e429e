#include "format/file_path.h"

#include <string.h>

void file_path_store(char *field, size_t size, const char *path)
{
    size_t length = strlen(path);
    size_t kept = length < size ? length : size - 1;

    memcpy(field, path + length - kept, kept);
    memset(field + kept, 0, size - kept);
    if (kept < length)
        memset(field, '.', strlen("..."));
}
