#include "launch/path.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/words.h"

const char *path_directory(const char *file)
{
    return dirname(lasting_printf("%s", file));
}

const char *path_installed(const char *relative)
{
    const char *self = path_resolved("/proc/self/exe");
    if (!self) {
        say("cannot tell where mpiwhy is installed: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    const char *path = lasting_printf("%s/%s", path_directory(path_directory(self)), relative);
    if (access(path, R_OK) == 0)
        return path;
    say("%s: %s; bin/, lib/ and share/ must stay side by side", path, strerror(errno));
    return NULL;
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *path_of_command(const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? name : NULL;
    char *rest = lasting_printf("%s", getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", *directory ? directory : ".", name) < PATH_MAX &&
            is_executable(path))
            return lasting_printf("%s", path);
    }
    return NULL;
}

const char *path_of_program(const char *name)
{
    const char *path = path_of_command(name);
    return path || !is_executable(name) ? path : lasting_printf("./%s", name);
}

/* The usual places have a fixed depth, because walking a site's software tree can take minutes. */
const char *path_of_library(const char *pattern)
{
    struct words places = words_split(
        lasting_printf("%s:%s:{,/usr,/usr/local}/lib{64,/*-linux-gnu*,}:"
                       "/usr/lib{64,/*-linux-gnu*,}/*{,/lib}:"
                       "{/opt,/usr/local,/usr/mpi/*}/*{,/*}/lib{64,}:~/{.local,opt/*}/lib{64,}",
                       variable_or("LD_LIBRARY_PATH", ""), variable_or("LIBRARY_PATH", "")),
        ":");
    const char *found = NULL;
    for (size_t place = 0; place < places.count && !found; place++) {
        glob_t matches = { 0 };
        glob(lasting_printf("%s/%s", places.items[place], pattern), GLOB_BRACE | GLOB_TILDE, NULL,
             &matches);
        for (size_t i = 0; i < matches.gl_pathc && !found; i++)
            if (access(matches.gl_pathv[i], R_OK) == 0)
                found = lasting_printf("%s", matches.gl_pathv[i]);
        globfree(&matches);
    }
    return found;
}

const char *path_resolved(const char *path)
{
    return path ? lasting_take(realpath(path, NULL)) : NULL;
}

const char *path_absolute(const char *path)
{
    const char *current = path[0] == '/' ? NULL : lasting_take(getcwd(NULL, 0));
    return current ? lasting_printf("%s/%s", current, path) : lasting_printf("%s", path);
}
