#include "launch/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "launch/capture.h"
#include "launch/path.h"

enum { VERSION_SECONDS = 10 };

static bool has_name(const char *path, const char *name)
{
    const char *base = text_basename(path);
    return text_starts_with(base, name) && strchr(".-", base[strlen(name)]) &&
           !text_ends_with(base, ".sh");
}

static enum launcher_kind kind_by_name(const char *path)
{
    if (strcmp(text_basename(path), "srun") == 0)
        return LAUNCHER_SLURM;
    if (has_name(path, "orterun") || has_name(path, "prterun"))
        return LAUNCHER_OPEN_MPI;
    return has_name(path, "mpiexec.hydra") ? LAUNCHER_HYDRA : LAUNCHER_UNKNOWN;
}

static enum launcher_kind kind_by_version(const char *path)
{
    struct strbuf output = { 0 };
    capture((const char *[]){ path, "--version", NULL }, VERSION_SECONDS, &output);
    const char *text = strbuf_text(&output);
    enum launcher_kind kind = LAUNCHER_UNKNOWN;
    if (strstr(text, "Open MPI") || strstr(text, "OpenRTE"))
        kind = LAUNCHER_OPEN_MPI;
    else if (strstr(text, "HYDRA") || strstr(text, "Intel(R) MPI"))
        kind = LAUNCHER_HYDRA;
    strbuf_free(&output);
    return kind;
}

static enum launcher_kind kind_of(const char *word)
{
    char *resolved = path_of_command_resolved(word);
    if (!resolved)
        return LAUNCHER_UNKNOWN;
    enum launcher_kind kind = kind_by_name(resolved);
    if (kind == LAUNCHER_UNKNOWN && (has_name(word, "mpirun") || has_name(word, "mpiexec")))
        kind = kind_by_version(word);
    free(resolved);
    return kind;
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

static const char *option_name(const char *word)
{
    return word[0] != '-' ? "" : word + (word[1] == '-' ? 2 : 1);
}

bool launcher_is_option(const char *word, const char *name)
{
    return strcmp(option_name(word), name) == 0;
}

/* How many words after this option could be mistaken for the program. */
static size_t free_text_values(const char *word, const char *next)
{
    static const char *const two[] = { "mca", "gmca", "omca", "prtemca", "pmixmca", NULL };
    static const char *const pair[] = { "genv", "env", NULL };
    static const char *const one[] = { "x",
                                       "H",
                                       "host",
                                       "hosts",
                                       "hostfile",
                                       "machinefile",
                                       "f",
                                       "launcher",
                                       "launcher-exec",
                                       "bootstrap",
                                       "J",
                                       "job-name",
                                       "p",
                                       "partition",
                                       "A",
                                       "account",
                                       "o",
                                       "output",
                                       "e",
                                       "error",
                                       "w",
                                       "nodelist",
                                       "prolog",
                                       "epilog",
                                       "task-prolog",
                                       "task-epilog",
                                       "launch-agent",
                                       "bootstrap-exec",
                                       "map-by",
                                       "bind-to",
                                       "rank-by",
                                       NULL };
    if (words_contain(pair, option_name(word)))
        return next && strchr(next, '=') ? 1 : 2;
    return words_contain(two, option_name(word)) ? 2 : words_contain(one, option_name(word));
}

static bool is_program(const char *word)
{
    char *path = path_of_program(word);
    bool found = path != NULL;
    free(path);
    return found;
}

size_t launcher_options_end(const struct words *command, size_t from)
{
    for (size_t at = from; at < command->count; at++) {
        const char *word = command->items[at];
        if (strcmp(word, ":") == 0 || (word[0] != '-' && is_program(word)))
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
