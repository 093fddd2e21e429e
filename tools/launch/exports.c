#include "launch/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "launch/path.h"

#define ENV_LIST "mca_base_env_list"
#define MCA_VARIABLE "OMPI_MCA_"

/* Text that tells a launcher what to export: the end of a word of the command, or of one of this
 * process's environment. The latter moves with the next setenv. */
struct export
{
    enum { EXPORT_ONE, EXPORT_SLURM_LIST, EXPORT_OPEN_MPI_LIST } form;
    char **word;
    size_t offset;
    const char *name; /* if the text is only this variable's value */
};

struct exports {
    ARRAY(struct export) list;
    char delimiter[2]; /* in Open MPI's lists */
};

/* A value that an export gives to a variable. */
struct assignment {
    const char *name;
    struct export from;
    size_t offset, length;
};

typedef ARRAY(struct assignment) assignments;

static bool is_named(const struct launcher_option *option, const char *names)
{
    return strstr(lasting_printf(" %s ", names), lasting_printf(" %s ", option->name));
}

static void find_in_option(struct exports *found, enum launcher_kind kind,
                           const struct launcher_option *option)
{
    struct export first = { EXPORT_ONE, option->value, option->offset, NULL };
    struct export second = { EXPORT_ONE, option->value + 1, 0, NULL };
    const char *text = *option->value ? *option->value + option->offset : "";

    if (kind == LAUNCHER_SLURM && is_named(option, "export")) {
        first.form = EXPORT_SLURM_LIST;
        ARRAY_PUSH(&found->list, first);
    } else if (kind == LAUNCHER_HYDRA && is_named(option, "env genv")) {
        second.name = text;
        ARRAY_PUSH(&found->list, strchr(text, '=') ? first : second);
    } else if (kind == LAUNCHER_OPEN_MPI && is_named(option, "x set-env")) {
        ARRAY_PUSH(&found->list, first);
    } else if (kind == LAUNCHER_OPEN_MPI && is_named(option, "mca gmca omca gomca")) {
        second.form = EXPORT_OPEN_MPI_LIST;
        if (strcmp(text, ENV_LIST) == 0)
            ARRAY_PUSH(&found->list, second);
        else if (strcmp(text, ENV_LIST "_delimiter") == 0 && **second.word)
            found->delimiter[0] = **second.word;
    }
}

/* These count under any command, since it may be a script that runs the launcher. */
static bool find_in_variable(struct exports *found, char **word)
{
    struct export export = { EXPORT_SLURM_LIST, word, strcspn(*word, "=") + 1, NULL };

    if (text_starts_with(*word, MCA_VARIABLE ENV_LIST "_delimiter=") && (*word)[export.offset])
        found->delimiter[0] = (*word)[export.offset];
    if (text_starts_with(*word, MCA_VARIABLE ENV_LIST "="))
        export.form = EXPORT_OPEN_MPI_LIST;
    else if (!text_starts_with(*word, "SLURM_EXPORT_ENV=") &&
             !text_starts_with(*word, "SRUN_EXPORT_ENV="))
        return false;
    ARRAY_PUSH(&found->list, export);
    return true;
}

/* Returns the place after `env NAME=VALUE...`, or `at` if that is not what stands there. */
static size_t find_after_env(struct exports *found, const struct words *command, size_t at)
{
    if (at == command->count || strcmp(text_basename(command->items[at]), "env") != 0)
        return at;
    while (++at < command->count && strchr(command->items[at], '='))
        if (!find_in_variable(found, &command->items[at]))
            ARRAY_PUSH(&found->list, (struct export){ EXPORT_ONE, &command->items[at], 0, NULL });
    return at;
}

static struct exports find_exports(const struct words *command, struct launcher launcher)
{
    struct exports found = { .delimiter = ";" };
    for (char **variable = environ; *variable; variable++)
        find_in_variable(&found, variable);
    for (size_t at = 0; at <= launcher.at; at++)
        find_after_env(&found, command, at);
    if (launcher.kind == LAUNCHER_UNKNOWN)
        return found;
    for (size_t at = launcher.at + 1; at; at = launcher_next_part(command, at)) {
        for (struct launcher_option option;
             launcher_read_option(command, launcher.kind, &at, &option);)
            find_in_option(&found, launcher.kind, &option);
        at = find_after_env(&found, command, at);
    }
    return found;
}

static const char *separator_of(const struct exports *exports, struct export export)
{
    return export.form == EXPORT_ONE          ? ""
           : export.form == EXPORT_SLURM_LIST ? ","
                                              : exports->delimiter;
}

static assignments find_assignments(const struct exports *exports)
{
    assignments found = { 0 };
    for (size_t i = 0; i < exports->list.count; i++) {
        struct export from = exports->list.items[i];
        const char *text = *from.word;
        size_t offset = from.offset;
        do {
            size_t length = strcspn(text + offset, separator_of(exports, from));
            size_t name_length = strcspn(text + offset, "=");
            if (from.name)
                ARRAY_PUSH(&found, (struct assignment){ from.name, from, offset, length });
            else if (name_length < length)
                ARRAY_PUSH(&found, (struct assignment){
                                       lasting_printf("%.*s", (int)name_length, text + offset),
                                       from, offset + name_length + 1, length - name_length - 1 });
            offset += length;
        } while (text[offset++]);
    }
    return found;
}

static char *value_of(const struct assignment *given)
{
    return lasting_printf("%.*s", (int)given->length, *given->from.word + given->offset);
}

void exports_adopt(const struct words *command, struct launcher launcher)
{
    struct exports exports = find_exports(command, launcher);
    assignments found = find_assignments(&exports);
    struct words settings = { 0 };
    for (size_t i = 0; i < found.count; i++)
        if (text_starts_with(found.items[i].name, "MPIWHY_"))
            words_add(&settings,
                      lasting_printf("%s=%s", found.items[i].name, value_of(&found.items[i])));
    for (size_t i = 0; i < settings.count; i++)
        putenv(settings.items[i]);
    ARRAY_FREE(&found);
    ARRAY_FREE(&exports.list);
}

static void override(const struct assignment *given)
{
    const char *word = *given->from.word;
    const char *value = getenv(given->name);
    if (strcmp(given->name, "LD_PRELOAD") == 0)
        value = preload_join(value_of(given), preload_entry());
    else if (strcmp(given->name, "LD_LIBRARY_PATH") == 0)
        value = lasting_printf("%s:%s", value_of(given), value);
    *given->from.word = lasting_printf("%.*s%s%s", (int)given->offset, word, value,
                                       word + given->offset + given->length);
}

static bool exports_all(struct export export)
{
    return export.form == EXPORT_SLURM_LIST &&
           strcasestr(lasting_printf(",%s,", *export.word + export.offset), ",ALL,");
}

/* The names go first, so that a later NAME=VALUE of the user's wins. */
static void extend_list(struct export export, const char *separator, const struct words *names)
{
    const char *list = *export.word + export.offset;
    if (export.form == EXPORT_SLURM_LIST && strcasecmp(list, "NONE") == 0)
        list = "";
    for (size_t i = names->count; i-- > 0;)
        list = lasting_printf("%s%s%s", names->items[i], *list ? separator : "", list);
    *export.word = lasting_printf("%.*s%s", (int)export.offset, *export.word, list);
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

/* From the user's file or the site's, into the environment, which Open MPI reads first. Asking
 * ompi_info would take seconds. */
static void adopt_open_mpi_param(const char *mpirun, const char *name)
{
    const char *resolved = path_resolved(path_of_command(mpirun));
    const char *prefix = path_directory(path_directory(resolved ? resolved : "/"));
    const char *etc = strcmp(prefix, "/usr") ? lasting_printf("%s/etc", prefix) : "/etc/openmpi";
    const char *home = variable_or("HOME", "");
    char *value = param_in_file(lasting_printf("%s/.openmpi/mca-params.conf", home), name);
    if (!value)
        value = param_in_file(lasting_printf("%s/openmpi-mca-params.conf", etc), name);
    if (value)
        setenv(lasting_printf(MCA_VARIABLE "%s", name), value, 0);
}

static bool has_option(const struct words *command, size_t at, const char *names, const char *start)
{
    for (struct launcher_option option;
         launcher_read_option(command, LAUNCHER_OPEN_MPI, &at, &option);)
        if (is_named(&option, names) && text_starts_with(*option.value + option.offset, start))
            return true;
    return false;
}

/* Of two -x for one name, Open MPI 4 takes the last and Open MPI 5 the first, so there must be one.
 * An -x holds only for the program that it precedes. */
static void add_for_open_mpi(struct words *command, size_t first, const struct words *names)
{
    if (has_option(command, first, "app", ""))
        say("with --app, ranks on other hosts are recorded only if each line of that file "
            "starts its program through `mpiwhy exec --`");
    for (size_t at = first; at; at = launcher_next_part(command, at)) {
        for (size_t i = 0; i < names->count; i++) {
            if (has_option(command, at, "x set-env", lasting_printf("%s=", names->items[i])))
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

/* Returns whether a list with ALL sets LD_PRELOAD. */
static bool override_all(const struct exports *exports, const struct words *names)
{
    assignments found = find_assignments(exports);
    bool is_beside_all = false;

    /* From the last, so that the offsets of the earlier ones in a word stay true. */
    for (size_t i = found.count; i-- > 0;) {
        const struct assignment *given = &found.items[i];
        if (words_contain(names, given->name))
            override(given);
        is_beside_all |= strcmp(given->name, "LD_PRELOAD") == 0 && exports_all(given->from);
    }
    ARRAY_FREE(&found);
    return is_beside_all;
}

void exports_add(struct words *command, struct launcher launcher, const struct words *names)
{
    if (launcher.kind == LAUNCHER_OPEN_MPI) {
        adopt_open_mpi_param(command->items[launcher.at], ENV_LIST);
        adopt_open_mpi_param(command->items[launcher.at], ENV_LIST "_delimiter");
    }
    struct exports exports = find_exports(command, launcher);
    bool preloads_beside_all = override_all(&exports, names);
    bool has_env_list = false;
    for (size_t i = 0; i < exports.list.count; i++) {
        struct export export = exports.list.items[i];
        if (export.form != EXPORT_ONE && !exports_all(export))
            extend_list(export, separator_of(&exports, export), names);
        has_env_list |= export.form == EXPORT_OPEN_MPI_LIST;
    }
    ARRAY_FREE(&exports.list);

    /* Open MPI refuses -x once it has a list. Under ALL, srun prefers its own environment to the
     * list, so ours alone there would push the user's preload out. */
    if (launcher.kind == LAUNCHER_OPEN_MPI && !has_env_list)
        add_for_open_mpi(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_HYDRA)
        add_for_hydra(command, launcher.at + 1, names);
    else if (launcher.kind == LAUNCHER_SLURM && preloads_beside_all &&
             !strchr(getenv("LD_PRELOAD"), ':'))
        unsetenv("LD_PRELOAD");
}
