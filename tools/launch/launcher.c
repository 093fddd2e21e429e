#include "launch/launcher.h"

#include <string.h>

#include "base/text.h"
#include "launch/path.h"
#include "launch/processes.h"

enum { VERSION_SECONDS = 10 };

static bool has_name(const char *path, const char *name)
{
    const char *base = text_basename(path);
    return text_starts_with(base, name) && strchr(".-", base[strlen(name)]) &&
           !text_ends_with(base, ".sh");
}

static enum launcher_kind kind_of(const char *word)
{
    const char *path = path_resolved(path_of_command(word));
    if (!path)
        return LAUNCHER_UNKNOWN;
    if (strcmp(text_basename(path), "srun") == 0)
        return LAUNCHER_SLURM;
    if (has_name(path, "orterun") || has_name(path, "prterun"))
        return LAUNCHER_OPEN_MPI;
    if (has_name(path, "mpiexec.hydra"))
        return LAUNCHER_HYDRA;
    if (!has_name(word, "mpirun") && !has_name(word, "mpiexec"))
        return LAUNCHER_UNKNOWN;
    const char *text = capture((const char *[]){ word, "--version", NULL }, VERSION_SECONDS).output;
    if (strstr(text, "Open MPI") || strstr(text, "OpenRTE"))
        return LAUNCHER_OPEN_MPI;
    bool hydra = strstr(text, "HYDRA") || strstr(text, "Intel(R) MPI");
    return hydra ? LAUNCHER_HYDRA : LAUNCHER_UNKNOWN;
}

struct launcher launcher_find(const struct words *command)
{
    for (size_t at = 0; at < command->count; at++) {
        enum launcher_kind kind = kind_of(command->items[at]);
        if (kind != LAUNCHER_UNKNOWN)
            return (struct launcher){ kind, at };
    }
    return (struct launcher){ LAUNCHER_UNKNOWN, 0 };
}
