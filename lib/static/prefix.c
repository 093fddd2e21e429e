#include "static/prefix.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/hints.h"

extern HIDDEN const char mpiwhy_prefix[];

static char prefix[PATH_MAX], path[PATH_MAX];

static bool set_path(const char *folder, size_t length, const char *file)
{
    return snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, file) < (int)sizeof path;
}

static bool has_keeper(const char *folder)
{
    return set_path(folder, strlen(folder), "lib/mpiwhy/mpiwhy-keeper") && access(path, X_OK) == 0;
}

static bool search_path(void)
{
    for (const char *at = secure_getenv("PATH"); at && *(at += strspn(at, ":"));) {
        size_t length = strcspn(at, ":");

        if (*at == '/' && set_path(at, length, "mpiwhy") && realpath(path, prefix)) {
            for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
                *strrchr(prefix, '/') = '\0';
            if (has_keeper(prefix))
                return true;
        }
        at += length;
    }
    return false;
}

static void find_own_file(void)
{
    const char *found = has_keeper(mpiwhy_prefix) || !search_path() ? mpiwhy_prefix : prefix;

    set_path(found, strlen(found), "lib/mpiwhy/static.o");
}

char *prefix_own_file(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_own_file);
    return path;
}
