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
    doctor_command, demo_command;

/* Returns FLAGS_GO_ON, or the exit status once it has printed the help or said what is wrong. */
int flags_parse(struct flags *flags, const struct command *command, int argc, char **argv);

/* For the logs that the operands name; without any, the directory that ranks would use. */
struct load_request flags_load_request(const struct flags *flags);
struct render_options flags_render_options(const struct flags *flags);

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
