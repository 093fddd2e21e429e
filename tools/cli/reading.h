/* What the commands that read logs, merge and top, have in common. */
#ifndef MPIWHY_CLI_READING_H
#define MPIWHY_CLI_READING_H

#include "load/load.h"
#include "render/render.h"

#include <getopt.h>

/* getopt_long, which says what is wrong in one line of ours and then returns '?'. */
int reading_next_option(int argc, char **argv, const char *letters, const struct option *options);

enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

/* NULL is "always". Says what is wrong and returns false for a bad word. */
bool reading_parse_colour(const char *word, enum colour_choice *choice);

struct render_options reading_options_for(FILE *stream, enum colour_choice colour);

/* The operands that are left after the options; without any, the directory that ranks would use. */
void reading_take_paths(struct load_request *request, int argc, char **argv);

#endif
