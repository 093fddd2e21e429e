#include "launch/libraries.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

/* A fixed depth, because walking a site's whole software tree can take minutes. */
static const char *const USUAL_PLACES[] = {
    "{,/usr,/usr/local}/lib{64,/*-linux-gnu*,}",
    "/usr/lib{64,/*-linux-gnu*,}/*{,/lib}",
    "{/opt,/usr/local,/usr/mpi/*}/*{,/*}/lib{64,}",
    "~/{.local,opt/*}/lib{64,}",
};

static char *locate_in(const char *directories, int length, const char *pattern)
{
    char *wanted = xasprintf("%.*s/%s", length, directories, pattern);
    char *found = NULL;
    glob_t matches = { 0 };
    if (glob(wanted, GLOB_BRACE | GLOB_TILDE, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && !found; i++)
            if (access(matches.gl_pathv[i], R_OK) == 0)
                found = xstrdup(matches.gl_pathv[i]);
    globfree(&matches);
    free(wanted);
    return found;
}

static char *locate_in_variable(const char *variable, const char *pattern)
{
    char *found = NULL;
    for (const char *at = getenv(variable); at && *at && !found; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        if (length > 0)
            found = locate_in(at, length, pattern);
        at += length;
    }
    return found;
}

char *library_locate(const char *pattern)
{
    char *found = locate_in_variable("LD_LIBRARY_PATH", pattern);
    if (!found)
        found = locate_in_variable("LIBRARY_PATH", pattern);
    for (size_t i = 0; i < COUNT_OF(USUAL_PLACES) && !found; i++)
        found = locate_in(USUAL_PLACES[i], (int)strlen(USUAL_PLACES[i]), pattern);
    return found;
}
