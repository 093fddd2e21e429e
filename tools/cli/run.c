#include <stdlib.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/say.h"
#include "launch/supervisor.h"

static const char HELP[] =
    "Usage: mpiwhy run [OPTION...] -- LAUNCHER [ARGUMENT...]\n"
    "Records a job, watches it, and prints its report on standard error. LAUNCHER is the mpirun\n"
    "of Open MPI or MPICH, or Slurm's srun; with any other, see `mpiwhy exec`.\n\n" FLAGS_HELP
    "  --kill=WHEN          never (default); timeout: when no rank has progressed for the\n"
    "                       timeout; certain: as soon as the job is proved to hang\n"
    "  --fail-on-error      exit 1 if the job exits 0 but there is an error finding\n\n"
    "Exits with the launcher's status, or 124 if it ended the job.\n"
    "Example: mpiwhy run --kill=certain -- mpirun -np 512 ./solver\n";

static int run(struct plan *plan, bool fail_on_error)
{
    if (!plan_prepare(plan))
        return EXIT_USAGE;
    struct outcome outcome = supervise(plan);
    if (outcome.status != 0 || !fail_on_error || outcome.verdict != MONITOR_ERRORS)
        return outcome.status;
    say("the job exited 0, but --fail-on-error makes that 1");
    return EXIT_FAILURE;
}

int command_run(int argc, char **argv)
{
    struct flags flags;
    int status = flags_parse(&flags, argc, argv, (struct syntax){ HELP, ~0U, OPERANDS_COMMAND });
    if (status != FLAGS_GO_ON)
        return status;
    struct plan plan;
    plan_init(&plan, flags.operands);
    flags_apply(&flags, &plan.options);
    plan.kill = flags.kill;
    status = run(&plan, flags.fail_on_error);
    plan_free(&plan);
    return status;
}
