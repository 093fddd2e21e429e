#include <unistd.h>

#include "cli/cli.h"
#include "launch/path.h"
#include "launch/supervisor.h"

static int demo(const struct flags *flags)
{
    (void)flags;
    const char *script = path_installed("share/mpiwhy/demo/run");
    if (!script)
        return EXIT_USAGE;
    execlp("sh", "sh", script, (char *)NULL);
    return exec_failure("sh");
}

const struct command demo_command = {
    "demo", "run a job that hangs and one that loses data, and show their reports",
    "Usage: mpiwhy demo\n"
    "Builds two small programs and runs them under mpirun: one hangs, and one loses data.\n",
    "MPICC and MPIRUN name other commands than mpicc and mpirun.\n", .run = demo
};
