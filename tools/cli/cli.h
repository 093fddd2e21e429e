/* The subcommands, and what they share. */
#ifndef MPIWHY_CLI_CLI_H
#define MPIWHY_CLI_CLI_H

#include "base/rankset.h"
#include "base/text.h"
#include "load/load.h"
#include "options/options.h"
#include "render/render.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2, FLAGS_GO_ON = -1 };

/* A command line, once it has been checked. */
struct flags {
    const struct command *command;
    const char *given[OPTION_COUNT];    /* as typed, or NULL */
    struct options options;             /* the site file, the variables, then `given` */
    struct rankset ranks[OPTION_COUNT]; /* for options of that type, which add up */
    char **operands;                    /* the rest of argv */
    size_t operand_count;
    bool after_dashes;
};

struct command {
    const char *name, *summary;
    const char *usage, *notes; /* what --help prints before and after the options */
    unsigned takes;            /* FOR_RUN and the like */
    /* Options may stand among paths, and be abbreviated. Other operands end the options. */
    enum { OPERANDS_NONE, OPERANDS_ANY, OPERANDS_COMMAND, OPERANDS_PATHS } operands;
    const char *presets[OPTION_COUNT]; /* in place of a default and its variable */
    /* Prints its own errors with say(), and returns the exit status. */
    int (*run)(const struct flags *flags);
};

extern const struct command run_command, exec_command, lib_command, merge_command, top_command,
    doctor_command, demo_command, jobs_command, clean_command, compare_command, bundle_command;

/* Returns FLAGS_GO_ON, or the exit status once it has printed the help or said what is wrong. */
int flags_parse(struct flags *flags, const struct command *command, int argc, char **argv);

/* For the logs that the operands name; without any, the directory that ranks would use. */
struct load_request flags_load_request(const struct flags *flags);
struct render_options flags_render_options(const struct flags *flags);

/* The first of its paths that is an archive, or NULL. */
const char *request_bundle(const struct load_request *request);

/* As load_job, also for a bundle. NULL once it has said why. */
struct job *request_load(struct load_request request);

/* A path without its placeholders and what follows them. The caller frees it. */
char *flags_fixed_part(const char *path);

/* That long ago, in seconds since 1970. */
double flags_moment(option_age age);

/* Of --output; NULL for standard output. */
const char *output_path(const struct flags *flags);

/* The options, with `format` set by the output's suffix unless it was given. */
struct options output_choose_format(const struct flags *flags, enum option_id format);

/* False once it has said what went wrong. */
bool output_write(const struct flags *flags, const struct strbuf *text);

/* Makes a slow request show how far it has got, if standard error is a terminal. */
void output_show_progress(struct load_request *request);

/* The terminal on standard output as a full screen. It is given back as it was found, also when
 * the user interrupts or suspends the program. screen_open fails if it cannot be drawn on. */
bool screen_open(void);
void screen_close(void);
int screen_height(void);

/* Replaces the screen with `text`, and puts `footer` on its last line. */
void screen_draw(const char *text, const char *footer);

enum screen_event { SCREEN_TIME_UP, SCREEN_REDRAW, SCREEN_QUIT };
enum screen_event screen_wait(double seconds);

#endif
