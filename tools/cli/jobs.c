#include "cli/cli.h"
#include "site/jobs/list.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* In the order of --format's words. */
static list_writer *const WRITERS[] = { job_list_text, job_list_json, job_list_csv, job_list_html };

static int jobs(const struct flags *flags)
{
    struct load_request request = flags_load_request(flags);
    size_t readable = 0;
    for (size_t i = 0; i < request.path_count; i++) {
        char *path = flags_fixed_part(request.paths[i]);
        readable += access(path, F_OK) == 0;
        free(path);
    }
    if (!readable) {
        say("cannot read %s: %s", request.paths[request.path_count - 1], strerror(errno));
        return EXIT_USAGE;
    }
    struct survey survey = { 0 };
    struct job_list list;
    struct strbuf text = { 0 };
    struct render_options options = flags_render_options(flags);
    survey.since = flags->given[OPTION_SINCE] ? flags_moment(flags->options.since_ms) : 0;
    output_show_progress(&request);
    survey_make(&survey, &request);
    job_list_make(&list, &survey, flags->given[OPTION_BY] ? flags->options.by : BY_NOTHING);
    WRITERS[output_choose_format(flags, OPTION_FORMAT_OF_JOBS).jobs_format](&list, &options, &text);
    bool is_written = output_write(flags, &text);
    survey_say_problems(&survey.catalog);
    strbuf_free(&text);
    job_list_free(&list);
    survey_free(&survey);
    return is_written ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command jobs_command = {
    "jobs",
    "list many jobs, the core-hours lost and the hosts that recur",
    "Usage: mpiwhy jobs [OPTION...] [DIR...]\n"
    "Gives the verdict on every job under the directories (default $MPIWHY_DIR, or mpiwhy-logs),\n"
    "the core-hours that failed jobs took, and the hosts that fail more jobs than their share.\n",
    "Exit status: 0, also if jobs have failed; 2 if there is no list.\n"
    "Example: mpiwhy jobs --since=30d -o month.html /scratch/mpiwhy\n",
    FOR_JOBS,
    OPERANDS_PATHS,
    .run = jobs,
};
