#include "cli/cli.h"
#include "site/compare/comparison.h"

#include <string.h>
#include <unistd.h>

/* In the order of --format's words. */
static comparison_writer *const WRITERS[] = { comparison_text, comparison_json, comparison_html };

/* A word that names no file is a job's id in the usual directory. */
static struct job *load(const struct flags *flags, size_t index)
{
    struct load_request request = flags_load_request(flags);
    const char *path = request.paths[index];
    if (!strchr(path, '/') && access(path, F_OK) != 0) {
        request.job = path;
        path = flags->options.dir;
    }
    request.paths = &path;
    request.path_count = 1;
    return request_load(request);
}

static bool report(const struct flags *flags, const struct job *a, const struct job *b)
{
    struct comparison comparison;
    struct strbuf text = { 0 };
    struct render_options options = flags_render_options(flags);
    int format = output_choose_format(flags, OPTION_FORMAT_OF_COMPARE).compare_format;
    const char *refusal = comparison_make(&comparison, a, b);
    if (refusal)
        say("the runs cannot be compared: %s", refusal);
    else
        WRITERS[format](&comparison, &options, &text);
    bool is_written = !refusal && output_write(flags, &text);
    strbuf_free(&text);
    comparison_free(&comparison);
    return is_written;
}

static int compare(const struct flags *flags)
{
    if (flags->operand_count != 2) {
        say("compare takes two runs, as in `mpiwhy compare fast/logs slow/logs`");
        return EXIT_USAGE;
    }
    struct job *a = load(flags, 0), *b = a ? load(flags, 1) : NULL;
    bool is_written = b && report(flags, a, b);
    job_destroy(a);
    job_destroy(b);
    return is_written ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command compare_command = {
    "compare",
    "say why one run was slower than another",
    "Usage: mpiwhy compare [OPTION...] A B\n"
    "Says why run B was slower than run A, where the extra time went, and what differed. Each is\n"
    "a job's folder, a log directory (for its newest job), a bundle, or a job's id in "
    "$MPIWHY_DIR.\n",
    "Exit status: 0, or 2 if the runs cannot be compared.\n"
    "Example: mpiwhy compare one-host/mpiwhy-logs two-hosts/mpiwhy-logs\n",
    FOR_COMPARE,
    OPERANDS_PATHS,
    .run = compare,
};
