#include "site/bundle/bundle.h"
#include "base/human.h"
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The id comes from a log, and must not become a path. */
static char *name_for(const struct job *job)
{
    char *name = xasprintf("mpiwhy-%.80s", job->id);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-._", *at))
            *at = '_';
    return name;
}

/* An older file of that name stays until the new one is whole. A pipe or a device is written to. */
static int64_t write_to(const struct bundle *bundle, const char *top, const char *path,
                        struct strbuf *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return bundle_write(bundle, top, STDOUT_FILENO, error);
    bool is_direct = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *draft = xasprintf("%s.XXXXXX", path);
    int file = is_direct ? open(path, O_WRONLY | O_TRUNC | O_CLOEXEC) : mkostemp(draft, O_CLOEXEC);
    int64_t size = file < 0 ? -1 : bundle_write(bundle, top, file, error);
    if (file < 0 || close(file) != 0 || (size >= 0 && !is_direct && rename(draft, path) != 0)) {
        strbuf_add(error, error->length ? "" : strerror(errno));
        size = -1;
    }
    if (size < 0 && file >= 0 && !is_direct)
        unlink(draft);
    free(draft);
    return size;
}

static bool write_bundle(const struct job *job, const char *output)
{
    struct bundle bundle = { 0 };
    struct strbuf contents = { 0 }, error = { 0 };
    char *top = name_for(job), *usual = xasprintf("%s.tar.gz", top), *inside = NULL;
    struct stat status;
    if (output && stat(output, &status) == 0 && S_ISDIR(status.st_mode))
        output = inside = xasprintf("%s/%s", output, usual);
    const char *path = output ? output : usual;
    int64_t size =
        bundle_make(&bundle, job, &contents, &error) ? write_to(&bundle, top, path, &error) : -1;
    if (size < 0)
        say("cannot write %s: %s", path, strbuf_text(&error));
    else
        fprintf(strcmp(path, "-") == 0 ? stderr : stdout, "Wrote %s (%s).\n%s",
                text_safe(&bundle.arena, path), human_bytes((uint64_t)size).text,
                strbuf_text(&contents));
    free(inside);
    free(usual);
    free(top);
    strbuf_free(&contents);
    strbuf_free(&error);
    bundle_free(&bundle);
    return size >= 0;
}

static int bundle(const struct flags *flags)
{
    const char *output = flags->options.bundle;
    if (output && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)) {
        say("a bundle is not for a terminal; give -o FILE");
        return EXIT_USAGE;
    }
    signal(SIGXFSZ, SIG_IGN);
    struct job *job = request_load(flags_load_request(flags));
    bool is_written = job && write_bundle(job, output);
    job_destroy(job);
    return is_written ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command bundle_command = {
    "bundle",
    "pack a job into one file for a ticket",
    "Usage: mpiwhy bundle [OPTION...] [DIR...]\n"
    "Packs the newest job in the logs into one file, and says what that holds. `mpiwhy merge "
    "FILE`\n"
    "then gives the same report anywhere, without the program or its source.\n",
    "Example: mpiwhy bundle --job=8812345.0 -o ticket.tar.gz\n",
    FOR_BUNDLE,
    OPERANDS_PATHS,
    .run = bundle,
};
