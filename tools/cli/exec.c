#include <unistd.h>

#include "cli/cli.h"
#include "launch/launcher.h"
#include "launch/supervisor.h"

static int exec(const struct flags *flags)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (flags->given[id])
            setenv(OPTIONS[id].variable, flags->given[id], 1);
    /* The job has started: a rank that cannot be recorded must still run. */
    preload_set(&(struct words){ 0 });
    execvp(flags->operands[0], flags->operands);
    return exec_failure(flags->operands[0]);
}

const struct command exec_command = {
    "exec",
    "record one rank, under any launcher",
    "Usage: LAUNCHER ... mpiwhy exec [OPTION...] -- PROGRAM [ARGUMENT...]\n"
    "Becomes PROGRAM, with the recorder preloaded. It works under any launcher; read the logs\n"
    "with `mpiwhy merge`.\n",
    "Example: srun mpiwhy exec --timeout=5m -- ./solver\n",
    FOR_RANKS,
    OPERANDS_COMMAND,
    .run = exec,
};
