#include "launch/openmpi_params.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "launch/path.h"

static const char BLANKS[] = " \t\r\n";

static char *value_in_line(const char *line, const char *name)
{
    line += strspn(line, BLANKS);
    if (!text_starts_with(line, name))
        return NULL;
    line += strlen(name);
    line += strspn(line, BLANKS);
    if (*line++ != '=')
        return NULL;
    line += strspn(line, BLANKS);
    size_t length = strlen(line);
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    return xstrndup(line, length);
}

static char *value_in_file(const char *directory, const char *file, const char *name)
{
    char *path = xasprintf("%s/%s", directory ? directory : "", file);
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return NULL;
    char *value = NULL;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stream) > 0;) {
        char *later = value_in_line(line, name);
        if (later) {
            free(value);
            value = later;
        }
    }
    free(line);
    fclose(stream);
    return value;
}

static char *value_for_site(const char *mpirun, const char *name)
{
    char *resolved = path_of_command_resolved(mpirun);
    char *prefix = path_prefix(resolved ? resolved : "");
    char *value = strcmp(prefix, "/usr") == 0
                      ? value_in_file("/etc/openmpi", "openmpi-mca-params.conf", name)
                      : value_in_file(prefix, "etc/openmpi-mca-params.conf", name);
    free(prefix);
    free(resolved);
    return value;
}

char *openmpi_param(const char *mpirun, const char *name)
{
    char *variable = xasprintf("OMPI_MCA_%s", name);
    const char *given = getenv(variable);
    free(variable);
    if (given)
        return xstrdup(given);
    char *value = value_in_file(getenv("HOME"), ".openmpi/mca-params.conf", name);
    return value ? value : value_for_site(mpirun, name);
}
