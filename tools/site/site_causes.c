#include "site/site_causes.h"

#include "base/file.h"
#include "base/text.h"
#include "diagnose/causes/causes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILE_BYTES_MAX = 1 << 20 };

static void add_file(int file, struct strbuf *error)
{
    char *text = xmalloc(FILE_BYTES_MAX + 1);
    ssize_t length = read(file, text, FILE_BYTES_MAX + 1);
    if (length < 0 || length > FILE_BYTES_MAX)
        strbuf_add(error, length < 0 ? strerror(errno) : "it is larger than 1 MiB");
    else
        causes_add_rows(text, (size_t)length, error);
    free(text);
}

void site_causes_add(const char *config)
{
    if (!*config || strcmp(config, "/dev/null") == 0)
        return;
    size_t stem = strlen(config) - (text_ends_with(config, ".conf") ? strlen(".conf") : 0);
    char *path = xasprintf("%.*s.causes", (int)stem, config);
    struct strbuf error = { 0 };
    struct stat status;
    int file = file_open(path, &status);

    if (file >= 0) {
        add_file(file, &error);
        close(file);
    } else if (errno != ENOENT && errno != ENOTDIR) {
        strbuf_add(&error, file_error(errno));
    }
    if (error.length)
        say("%s is not used: %s", path, error.text);
    strbuf_free(&error);
    free(path);
}
