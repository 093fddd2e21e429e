#include "system/kernel_file.h"

#include "format/textbuf.h"
#include "system/libc.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool kernel_file_read(const char *folder, const char *name, char *text, size_t size)
{
    char bytes[512];
    struct textbuf path = textbuf_on(bytes, sizeof bytes);
    textbuf_add(&path, folder);
    textbuf_add(&path, "/");
    textbuf_add(&path, name);

    text[0] = '\0';
    int fd = path.cut ? -1 : libc.open(bytes, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    size_t length = 0;
    ssize_t got = 0;
    while (length + 1 < size && (got = libc.read(fd, text + length, size - 1 - length)) > 0)
        length += got;
    libc.close(fd);
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return got >= 0;
}

int64_t kernel_file_number(const char *folder, const char *name)
{
    char text[32];
    kernel_file_read(folder, name, text, sizeof text);
    return kernel_text_number(text, "");
}

int64_t kernel_text_number(const char *text, const char *key)
{
    const char *digit = strstr(text, key);
    if (!digit)
        return -1;
    digit += strlen(key);
    digit += strspn(digit, " \t");
    if (*digit < '0' || *digit > '9')
        return -1;
    int64_t number = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *digit - '0', &number))
            return INT64_MAX;
    }
    return number;
}

void kernel_file_lines(const char *path, void (*take)(const char *line, void *context),
                       void *context)
{
    char block[1024], line[1200];
    size_t length = 0;
    int fd = libc.open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    for (ssize_t got; (got = libc.read(fd, block, sizeof block)) > 0;) {
        for (ssize_t i = 0; i < got; i++) {
            if (block[i] == '\n') {
                line[length] = '\0';
                take(line, context);
                length = 0;
            } else if (length + 1 < sizeof line) {
                line[length++] = block[i];
            }
        }
    }
    libc.close(fd);
}
