/* Reads the small text files of /proc and /sys. Async-signal-safe; errno is not preserved. */
#ifndef MPIWHY_SYSTEM_KERNEL_FILE_H
#define MPIWHY_SYSTEM_KERNEL_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of FOLDER/NAME without its last newline. False, and "", if it cannot be read. */
bool kernel_file_read(const char *folder, const char *name, char *text, size_t size);

/* Shows each line of a file of any length. A long line is cut. */
void kernel_file_lines(const char *path, void (*take)(const char *line, void *context),
                       void *context);

/* The number that the file starts with, or -1. */
int64_t kernel_file_number(const char *folder, const char *name);

/* The number after `key` in a table such as /proc/meminfo, or -1. */
int64_t kernel_text_number(const char *text, const char *key);

#endif
