#include "launch/path.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/say.h"

char *path_prefix(const char *file)
{
    char *prefix = xstrdup(file);
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix, '/');
        *(slash ? slash : prefix) = '\0';
    }
    return prefix;
}

char *path_installed(const char *relative)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        say("cannot tell where mpiwhy is installed: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    char *prefix = path_prefix(self);
    char *path = xasprintf("%s/%s", prefix, relative);
    free(prefix);
    free(self);
    if (access(path, R_OK) == 0)
        return path;
    say("%s: %s; bin/, lib/ and share/ must stay side by side", path, strerror(errno));
    free(path);
    return NULL;
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *path_of_command(const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? xstrdup(name) : NULL;
    const char *at = getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin";
    do {
        int length = (int)strcspn(at, ":");
        char *path = length ? xasprintf("%.*s/%s", length, at, name) : xasprintf("./%s", name);
        if (is_executable(path))
            return path;
        free(path);
        at += length;
    } while (*at++);
    return NULL;
}

char *path_of_command_resolved(const char *name)
{
    char *path = path_of_command(name);
    char *resolved = path ? realpath(path, NULL) : NULL;
    free(path);
    return resolved;
}

char *path_of_program(const char *name)
{
    char *path = path_of_command(name);
    return path || !is_executable(name) ? path : xasprintf("./%s", name);
}

char *path_absolute(const char *path)
{
    char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = current ? xasprintf("%s/%s", current, path) : xstrdup(path);
    free(current);
    return absolute;
}
