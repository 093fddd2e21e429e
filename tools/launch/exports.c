#include "launch/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "launch/path.h"

#define ENV_LIST "mca_base_env_list"

/* A value that a word of the command gives to a variable. */
struct assignment {
    const char *name;
    size_t word, offset, length;
};

typedef ARRAY(struct assignment) assignments;

/* From NAME=VALUE items that start at `offset` in the word and end at one of `separators`. */
static void find_in_list(assignments *found, const struct words *command, size_t word,
                         size_t offset, const char *separators)
{
    const char *text = command->items[word];
    do {
        size_t length = strcspn(text + offset, separators);
        size_t name_length = strcspn(text + offset, "=");
        if (name_length < length)
            ARRAY_PUSH(found, (struct assignment){
                                  lasting_printf("%.*s", (int)name_length, text + offset), word,
                                  offset + name_length + 1, length - name_length - 1 });
        offset += length;
    } while (text[offset++]);
}

static void find_in_option(assignments *found, const struct words *command, size_t at)
{
    const char *word = command->items[at];
    const char *next = command->items[at + 1];
    bool hydra = launcher_is_option(word, "genv env");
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
        ARRAY_PUSH(found, (struct assignment){ next, at + 2, 0, strlen(command->items[at + 2]) });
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

static const char *value_of(const struct words *command, const struct assignment *given)
{
    return lasting_printf("%.*s", (int)given->length, command->items[given->word] + given->offset);
}

void exports_adopt(const struct words *command, struct launcher launcher)
{
    assignments found = find_assignments(command, launcher);
    for (size_t i = 0; i < found.count; i++)
        if (text_starts_with(found.items[i].name, "MPIWHY_"))
            setenv(found.items[i].name, value_of(command, &found.items[i]), 1);
    ARRAY_FREE(&found);
}

static void override(struct words *command, const struct assignment *given)
{
    const char *word = command->items[given->word];
    const char *value = getenv(given->name);
    if (strcmp(given->name, "LD_PRELOAD") == 0)
        value = preload_join(value_of(command, given), preload_entry());
    else if (strcmp(given->name, "LD_LIBRARY_PATH") == 0)
        value = lasting_printf("%s:%s", value_of(command, given), value);
    command->items[given->word] = lasting_printf("%.*s%s%s", (int)given->offset, word, value,
                                                 word + given->offset + given->length);
}

/* The names go first, so that a later NAME=VALUE of the user's wins. */
static char *list_with_names(const struct words *names, const char *separator, char *list)
{
    for (size_t i = names->count; i-- > 0;)
        list = lasting_printf("%s%s%s", names->items[i], *list ? separator : "", list);
    return list;
}

/* The last `name = value` in one of Open MPI's files of parameters, or NULL. */
static char *param_in_file(const char *path, const char *name)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return NULL;
    char *value = NULL;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stream) > 0;) {
        int start = 0;
        char key[64];
        if (sscanf(line, " %63[^= \t] = %n", key, &start) != 1 || !start || strcmp(key, name) != 0)
            continue;
        int end = (int)strlen(line);
        while (end > start && strchr(" \t\r\n", line[end - 1]))
            end--;
        value = lasting_printf("%.*s", end - start, line + start);
    }
    free(line);
    fclose(stream);
    return value;
}

/* From the environment, the user's file or the site's. Asking ompi_info would take seconds. */
static char *openmpi_param(const char *mpirun, const char *name)
{
    const char *resolved = path_resolved(path_of_command(mpirun));
    const char *prefix = path_directory(path_directory(resolved ? resolved : "/"));
    const char *etc = strcmp(prefix, "/usr") ? lasting_printf("%s/etc", prefix) : "/etc/openmpi";
    const char *home = variable_or("HOME", "");
    char *value = getenv(lasting_printf("OMPI_MCA_%s", name));
    if (!value)
        value = param_in_file(lasting_printf("%s/.openmpi/mca-params.conf", home), name);
    return value ? value : param_in_file(lasting_printf("%s/openmpi-mca-params.conf", etc), name);
}

/* Open MPI refuses -x once this parameter is set anywhere. */
static bool extend_env_list(struct words *command, size_t first, const struct words *names)
{
    for (size_t at = first, end = launcher_options_end(command, first); at + 1 < end; at++) {
        if (strcmp(command->items[at], ENV_LIST) == 0) {
            command->items[at + 1] = list_with_names(names, ";", command->items[at + 1]);
            return true;
        }
    }
    char *list = openmpi_param(command->items[first - 1], ENV_LIST);
    if (!list)
        return false;
    char *delimiter = openmpi_param(command->items[first - 1], ENV_LIST "_delimiter");
    char *extended = list_with_names(
        names, delimiter && *delimiter ? lasting_printf("%.1s", delimiter) : ";", list);
    setenv("OMPI_MCA_" ENV_LIST, extended, 1);
    return true;
}

static bool has_dash_x(const struct words *command, size_t from, const char *name)
{
    for (size_t at = from, end = launcher_options_end(command, from); at + 1 < end; at++)
        if (strcmp(command->items[at], "-x") == 0 &&
            text_starts_with(command->items[at + 1], lasting_printf("%s=", name)))
            return true;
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
            char *pair = lasting_printf("%s=%s", names->items[i], getenv(names->items[i]));
            words_insert(command, at++, "-x");
            words_insert(command, at++, pair);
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

static char *slurm_list_with_names(char *list, const struct words *names)
{
    if (strncasecmp(list, "ALL", 3) == 0 && strchr(",", list[3]))
        return list;
    return list_with_names(names, ",", strcasecmp(list, "NONE") == 0 ? strchr(list, '\0') : list);
}

/* So does srun, unless a list stands in its options or in sbatch's. */
static void add_for_slurm(struct words *command, size_t first, const struct words *names)
{
    if (getenv("SLURM_EXPORT_ENV"))
        setenv("SLURM_EXPORT_ENV", slurm_list_with_names(getenv("SLURM_EXPORT_ENV"), names), 1);
    for (size_t at = first; at; at = launcher_next_part(command, at)) {
        for (size_t end = launcher_options_end(command, at); at < end; at++) {
            char *word = command->items[at];
            bool joined = text_starts_with(word, "--export=");
            if (!joined && (at == first || strcmp(command->items[at - 1], "--export") != 0))
                continue;
            char *list = slurm_list_with_names(joined ? strchr(word, '=') + 1 : word, names);
            command->items[at] = lasting_printf("%s%s", joined ? "--export=" : "", list);
        }
    }
}

void exports_add(struct words *command, struct launcher launcher, const struct words *names)
{
    /* From the last, so that the offsets of the earlier ones in a word stay true. */
    assignments found = find_assignments(command, launcher);
    for (size_t i = found.count; i-- > 0;)
        if (words_contain(names, found.items[i].name))
            override(command, &found.items[i]);
    ARRAY_FREE(&found);
    if (launcher.kind == LAUNCHER_OPEN_MPI)
        add_for_open_mpi(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_HYDRA)
        add_for_hydra(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_SLURM)
        add_for_slurm(command, launcher.at + 1, names);
}
