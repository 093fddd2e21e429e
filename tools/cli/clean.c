#include "site/clean.h"
#include "base/array.h"
#include "cli/cli.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool is_plain_folder(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        say("cannot read %s: %s", path, strerror(errno));
    else if (S_ISLNK(status.st_mode))
        say("%s is a link, and clean follows none; write %s/ if you mean where it leads", path,
            path);
    else if (!S_ISDIR(status.st_mode))
        say("%s is not a directory", path);
    else
        return true;
    return false;
}

static int clean(const struct flags *flags)
{
    struct load_request paths = flags_load_request(flags);
    if (!flags->given[OPTION_OLDER_THAN]) {
        say("clean needs an age, as in --older-than=30d");
        return EXIT_USAGE;
    }
    /* A shell's pattern may match a stray file, which should not stop a nightly clean-up. */
    ARRAY(const char *) folders = { 0 };
    for (size_t i = 0; i < paths.path_count; i++) {
        char *path = flags_fixed_part(paths.paths[i]);
        if (is_plain_folder(path))
            ARRAY_PUSH(&folders, paths.paths[i]);
        free(path);
    }
    int status = folders.count < paths.path_count ? EXIT_USAGE : EXIT_SUCCESS;
    paths.paths = folders.items;
    paths.path_count = folders.count;
    struct clean_request request = { flags_moment(flags->options.older_than_ms),
                                     flags->options.failed, flags->options.dry_run };
    if (folders.count && !clean_logs(&paths, request, stdout) && status == EXIT_SUCCESS)
        status = EXIT_FAILURE;
    ARRAY_FREE(&folders);
    return status;
}

const struct command clean_command = {
    "clean",
    "delete the logs of old jobs",
    "Usage: mpiwhy clean --older-than=DURATION [OPTION...] [DIR...]\n"
    "Deletes the logs of ended, healthy jobs under the directories (default $MPIWHY_DIR, or\n"
    "mpiwhy-logs). It leaves running jobs and all other files alone, and follows no link.\n",
    "Exit status: 0, or 1 if something could not be deleted, or 2 if a DIR is no directory.\n"
    "Example: mpiwhy clean --older-than=90d --failed --dry-run /scratch/mpiwhy\n",
    FOR_CLEAN,
    OPERANDS_PATHS,
    .run = clean,
};
