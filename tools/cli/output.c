/* Where a command's document goes, and what the user sees meanwhile. */
#include "base/clock.h"
#include "cli/cli.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const char *output_path(const struct flags *flags)
{
    const char *path = flags->options.output;
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

struct options output_choose_format(const struct flags *flags, enum option_id format)
{
    struct options options = flags->options;
    const char *dot = options.output ? strrchr(text_basename(options.output), '.') : NULL;
    if (dot && !flags->given[format])
        options_set(&options, format, dot + 1);
    return options;
}

bool output_write(const struct flags *flags, const struct strbuf *text)
{
    const char *path = output_path(flags);
    FILE *stream = path ? fopen(path, "we") : stdout;
    bool written = stream && fputs(strbuf_text(text), stream) >= 0 && fflush(stream) == 0;
    if (stream && path && fclose(stream) != 0)
        written = false;
    if (!written)
        say("cannot write %s: %s", path ? path : "the report", strerror(errno));
    return written;
}

struct progress {
    double started;
    size_t shown; /* the percentage plus 1, or 0 */
};

static void show_progress(size_t done, size_t total, void *context)
{
    struct progress *progress = context;
    bool is_slow = done < total && clock_seconds() - progress->started > 1;
    size_t next = is_slow ? 100 * done / total + 1 : 0;
    if (next == progress->shown)
        return;
    if (is_slow)
        fprintf(stderr, "\rmpiwhy: reading the logs, %zu%%\033[K", next - 1);
    else
        fputs("\r\033[K", stderr);
    progress->shown = next;
}

void output_show_progress(struct load_request *request)
{
    static struct progress progress;
    progress.started = clock_seconds();
    request->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    request->context = &progress;
}
