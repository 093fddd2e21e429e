#include "launch/exports.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "launch/openmpi_params.h"
#include "launch/preload.h"
#include "launch/say.h"

#define ENV_LIST "mca_base_env_list"

/* A value that a word of the command gives to a variable. */
struct assignment {
    char name[32];
    size_t word, offset, length;
};

typedef ARRAY(struct assignment) assignments;

static void add_assignment(assignments *found, const char *name, size_t name_length,
                           struct assignment value)
{
    if (name_length < sizeof value.name) {
        memcpy(value.name, name, name_length);
        ARRAY_PUSH(found, value);
    }
}

/* From NAME=VALUE items that start at `offset` in the word and end at one of `separators`. */
static void find_in_list(assignments *found, const struct words *command, size_t word,
                         size_t offset, const char *separators)
{
    const char *text = command->items[word];
    do {
        size_t length = strcspn(text + offset, separators);
        size_t name_length = strcspn(text + offset, "=");
        if (name_length < length)
            add_assignment(found, text + offset, name_length,
                           (struct assignment){ .word = word,
                                                .offset = offset + name_length + 1,
                                                .length = length - name_length - 1 });
        offset += length;
    } while (text[offset++]);
}

static void find_in_option(assignments *found, const struct words *command, size_t at)
{
    const char *word = command->items[at];
    const char *next = command->items[at + 1];
    bool hydra = launcher_is_option(word, "genv") || launcher_is_option(word, "env");
    if (text_starts_with(word, "--export="))
        find_in_list(found, command, at, strlen("--export="), ",");
    else if (!next)
        return;
    else if (strcmp(word, "--export") == 0)
        find_in_list(found, command, at + 1, 0, ",");
    else if (strcmp(word, ENV_LIST) == 0)
        find_in_list(found, command, at + 1, 0, ";");
    else if (strcmp(word, "-x") == 0 || (hydra && strchr(next, '=')))
        find_in_list(found, command, at + 1, 0, "");
    else if (hydra && command->items[at + 2])
        add_assignment(
            found, next, strlen(next),
            (struct assignment){ .word = at + 2, .length = strlen(command->items[at + 2]) });
}

/* Returns the place after `env NAME=VALUE...`, or `at` if that is not what stands there. */
static size_t find_after_env(assignments *found, const struct words *command, size_t at)
{
    if (at == command->count || strcmp(text_basename(command->items[at]), "env") != 0)
        return at;
    while (++at < command->count && strchr(command->items[at], '='))
        find_in_list(found, command, at, 0, "");
    return at;
}

static assignments find_assignments(const struct words *command, struct launcher launcher)
{
    assignments found = { 0 };
    find_after_env(&found, command, 0);
    if (launcher.kind == LAUNCHER_UNKNOWN)
        return found;
    for (size_t at = launcher.at + 1; at; at = launcher_next_part(command, at)) {
        for (size_t end = launcher_options_end(command, at); at < end; at++)
            find_in_option(&found, command, at);
        at = find_after_env(&found, command, at);
    }
    return found;
}

void exports_adopt(const struct words *command, struct launcher launcher)
{
    assignments found = find_assignments(command, launcher);
    for (size_t i = 0; i < found.count; i++) {
        const struct assignment *given = &found.items[i];
        char *value = xstrndup(command->items[given->word] + given->offset, given->length);
        if (text_starts_with(given->name, "MPIWHY_"))
            setenv(given->name, value, 1);
        free(value);
    }
    ARRAY_FREE(&found);
}

static void override(struct words *command, const struct assignment *given)
{
    const char *word = command->items[given->word];
    char *old = xstrndup(word + given->offset, given->length);
    char *value;
    if (strcmp(given->name, "LD_PRELOAD") == 0)
        value = preload_join(old, preload_entry());
    else if (strcmp(given->name, "LD_LIBRARY_PATH") == 0)
        value = xasprintf("%s:%s", old, getenv(given->name));
    else
        value = xstrdup(getenv(given->name));
    words_replace(command, given->word,
                  xasprintf("%.*s%s%s", (int)given->offset, word, value,
                            word + given->offset + given->length));
    free(value);
    free(old);
}

/* From the last, so that the offsets of the earlier ones in a word stay true. */
static void override_assignments(struct words *command, struct launcher launcher,
                                 const struct words *names)
{
    assignments found = find_assignments(command, launcher);
    for (size_t i = found.count; i-- > 0;)
        if (words_contain((const char *const *)names->items, found.items[i].name))
            override(command, &found.items[i]);
    ARRAY_FREE(&found);
}

/* The names go first, so that a later NAME=VALUE of the user's wins. */
static char *list_with_names(const struct words *names, char separator, const char *list)
{
    struct strbuf joined = { 0 };
    for (size_t i = 0; i < names->count; i++)
        strbuf_printf(&joined, "%s%c", names->items[i], separator);
    strbuf_add(&joined, list);
    if (*list == '\0')
        strbuf_truncate(&joined, joined.length - 1);
    return strbuf_take(&joined);
}

/* Open MPI refuses -x once this parameter is set anywhere. */
static bool extend_env_list(struct words *command, size_t first, const struct words *names)
{
    for (size_t at = first, end = launcher_options_end(command, first); at + 1 < end; at++) {
        if (strcmp(command->items[at], ENV_LIST) == 0) {
            words_replace(command, at + 1, list_with_names(names, ';', command->items[at + 1]));
            return true;
        }
    }
    char *list = openmpi_param(command->items[first - 1], ENV_LIST);
    if (!list)
        return false;
    char *delimiter = openmpi_param(command->items[first - 1], ENV_LIST "_delimiter");
    char *extended = list_with_names(names, delimiter && *delimiter ? *delimiter : ';', list);
    setenv("OMPI_MCA_" ENV_LIST, extended, 1);
    free(extended);
    free(delimiter);
    free(list);
    return true;
}

static bool has_dash_x(const struct words *command, size_t from, const char *name)
{
    for (size_t at = from, end = launcher_options_end(command, from); at + 1 < end; at++) {
        const char *value = command->items[at + 1];
        if (strcmp(command->items[at], "-x") == 0 && text_starts_with(value, name) &&
            value[strlen(name)] == '=')
            return true;
    }
    return false;
}

/* Of two -x for one name, Open MPI 4 takes the last and Open MPI 5 the first, so there must be one.
 * An -x holds only for the program that it precedes. */
static void add_for_open_mpi(struct words *command, size_t first, const struct words *names)
{
    for (size_t at = first, end = launcher_options_end(command, first); at < end; at++)
        if (launcher_is_option(command->items[at], "app"))
            say("with --app, ranks on other hosts are recorded only if each line of that file "
                "starts its program through `mpiwhy exec --`");
    if (extend_env_list(command, first, names))
        return;
    for (size_t at = first; at; at = launcher_next_part(command, at)) {
        for (size_t i = 0; i < names->count; i++) {
            if (has_dash_x(command, at, names->items[i]))
                continue;
            char *pair = xasprintf("%s=%s", names->items[i], getenv(names->items[i]));
            words_insert(command, at++, "-x");
            words_insert(command, at++, pair);
            free(pair);
        }
    }
}

/* Hydra passes everything by itself, but not after -genvnone or -envlist. */
static void add_for_hydra(struct words *command, size_t at, const struct words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        words_insert(command, at++, "-genv");
        words_insert(command, at++, names->items[i]);
        words_insert(command, at++, getenv(names->items[i]));
    }
}

static char *slurm_list_with_names(const char *list, const struct words *names)
{
    if (strncasecmp(list, "ALL", 3) == 0 && strchr(",", list[3]))
        return xstrdup(list);
    return list_with_names(names, ',', strcasecmp(list, "NONE") == 0 ? "" : list);
}

/* So does srun, unless a list stands in its options or in sbatch's. */
static void add_for_slurm(struct words *command, size_t first, const struct words *names)
{
    if (getenv("SLURM_EXPORT_ENV")) {
        char *list = slurm_list_with_names(getenv("SLURM_EXPORT_ENV"), names);
        setenv("SLURM_EXPORT_ENV", list, 1);
        free(list);
    }
    for (size_t at = first; at; at = launcher_next_part(command, at)) {
        for (size_t end = launcher_options_end(command, at); at < end; at++) {
            const char *word = command->items[at];
            bool joined = text_starts_with(word, "--export=");
            if (!joined && (at == first || strcmp(command->items[at - 1], "--export") != 0))
                continue;
            char *list = slurm_list_with_names(joined ? strchr(word, '=') + 1 : word, names);
            words_replace(command, at, xasprintf("%s%s", joined ? "--export=" : "", list));
            free(list);
        }
    }
}

void exports_add(struct words *command, struct launcher launcher, const struct words *names)
{
    override_assignments(command, launcher, names);
    if (launcher.kind == LAUNCHER_OPEN_MPI)
        add_for_open_mpi(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_HYDRA)
        add_for_hydra(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_SLURM)
        add_for_slurm(command, launcher.at + 1, names);
}
