#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/preload.h"
#include "launch/supervisor.h"

static const char HELP[] =
    "Usage: LAUNCHER ... mpiwhy exec [OPTION...] -- PROGRAM [ARGUMENT...]\n"
    "Becomes PROGRAM, with the recorder preloaded. It works under any launcher; read the logs\n"
    "with `mpiwhy merge`.\n\n" FLAGS_HELP "\n"
    "Example: srun mpiwhy exec --timeout=5m -- ./solver\n";

int command_exec(int argc, char **argv)
{
    struct flags flags;
    int status = flags_parse(&flags, argc, argv,
                             (struct syntax){ HELP, (1U << OPTION_COUNT) - 1, OPERANDS_COMMAND });
    if (status != FLAGS_GO_ON)
        return status;
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (flags.given[id])
            setenv(option_variable(id), flags.given[id], 1);
    /* The job has started: a rank that cannot be recorded must still run. */
    preload_set(NULL);
    execvp(flags.operands[0], flags.operands);
    return exec_failure(flags.operands[0]);
}
