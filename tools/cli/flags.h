/* The options of the commands that start a job. */
#ifndef MPIWHY_CLI_FLAGS_H
#define MPIWHY_CLI_FLAGS_H

#include "launch/plan.h"

#define FLAGS_HELP                                                                                 \
    "  --dir=DIR            where logs go (default " OPTIONS_DEFAULT_DIR ")\n"                     \
    "  --timeout=DURATION   how long without progress is a stall: 90, 1.5m, 01:30:00 (60s)\n"      \
    "  --state=MODE         mapped, buffered, or auto: buffered on network file systems\n"         \
    "  --verify-io          read back what MPI-IO wrote\n"                                         \
    "  --strict             no buffering, so that a latent deadlock happens on a small run\n"

/* The options that ranks read have their `enum option_id`; these follow. */
enum flag_id { FLAG_KILL = OPTION_COUNT, FLAG_FAIL_ON_ERROR, FLAG_HELP, FLAG_COUNT };

struct flags {
    const char *given[FLAG_COUNT]; /* checked text, or NULL */
    enum kill_policy kill;
    bool fail_on_error;
    char **operands; /* the rest of argv */
    bool after_dashes;
};

enum operands { OPERANDS_NONE, OPERANDS_ANY, OPERANDS_COMMAND };

struct syntax {
    const char *help;
    unsigned allowed; /* a bit for each id */
    enum operands operands;
};

enum { FLAGS_GO_ON = -1 };

/* Takes options up to "--" or the first other word. Returns FLAGS_GO_ON, or the exit status once
 * it has printed the help or said what is wrong. */
int flags_parse(struct flags *flags, int argc, char **argv, struct syntax syntax);

/* Applies what was given. */
void flags_apply(const struct flags *flags, struct options *options);

#endif
