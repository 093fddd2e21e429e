#include <unistd.h>

#include "cli/cli.h"
#include "launch/supervisor.h"

static int run(const struct flags *flags)
{
    struct plan plan;
    plan_init(&plan, flags->operands, flags->given);
    if (plan.options.disable) {
        /* The ranks may get the preload in some other way. */
        struct words names = { 0 };
        variable_set(&names, OPTIONS[OPTION_DISABLE].variable, "yes");
        exports_add(&plan.command, plan.launcher, &names);
        execvp(plan.command.items[0], plan.command.items);
        return exec_failure(plan.command.items[0]);
    }
    if (!plan_prepare(&plan))
        return EXIT_USAGE;
    struct outcome outcome = supervise(&plan);
    if (outcome.status != 0 || !plan.options.fail_on_error || outcome.verdict != MONITOR_ERRORS)
        return outcome.status;
    say("the job exited 0, but --fail-on-error makes that 1");
    return EXIT_FAILURE;
}

const struct command run_command = {
    "run",
    "record a job, watch it, and print its report",
    "Usage: mpiwhy run [OPTION...] -- LAUNCHER [ARGUMENT...]\n"
    "Records a job, watches it, and prints its report on standard error. LAUNCHER is the mpirun\n"
    "of Open MPI, MPICH or Intel MPI, or Slurm's srun; with any other, see `mpiwhy exec`.\n",
    "Exits with the launcher's status, or 124 if it ended the job.\n"
    "Example: mpiwhy run --kill=certain -- mpirun -np 512 ./solver\n",
    FOR_RANKS | FOR_RUN,
    OPERANDS_COMMAND,
    .run = run,
};
