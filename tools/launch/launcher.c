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

bool launcher_is_option(const char *word, const char *names)
{
    if (word[0] != '-')
        return false;
    word += word[1] == '-' ? 2 : 1;
    return strstr(lasting_printf(" %s ", names), lasting_printf(" %s ", word)) &&
           !strchr(word, ' ');
}

/* How many words after this option could be mistaken for the program. */
static size_t free_text_values(const char *word, const char *next)
{
    if (launcher_is_option(word, "genv env"))
        return next && strchr(next, '=') ? 1 : 2;
    if (launcher_is_option(word, "mca gmca omca prtemca pmixmca"))
        return 2;
    return launcher_is_option(word, "x H host hosts hostfile machinefile f launcher launcher-exec "
                                    "bootstrap bootstrap-exec launch-agent map-by bind-to rank-by "
                                    "J job-name p partition A account o output e error w nodelist "
                                    "prolog epilog task-prolog task-epilog");
}

size_t launcher_options_end(const struct words *command, size_t from)
{
    for (size_t at = from; at < command->count; at++) {
        const char *word = command->items[at];
        if (strcmp(word, ":") == 0 || (word[0] != '-' && path_of_program(word)))
            return at;
        at += free_text_values(word, command->items[at + 1]);
    }
    return command->count;
}

size_t launcher_next_part(const struct words *command, size_t from)
{
    for (size_t at = from; at < command->count; at++)
        if (strcmp(command->items[at], ":") == 0)
            return at + 1;
    return 0;
}
