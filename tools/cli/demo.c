#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/path.h"
#include "launch/supervisor.h"

static const char HELP[] =
    "Usage: mpiwhy demo\n"
    "Builds two small programs and runs them under mpirun: one hangs, and one loses data.\n"
    "MPICC and MPIRUN name other commands than mpicc and mpirun.\n";

int command_demo(int argc, char **argv)
{
    struct flags flags;
    int status = flags_parse(&flags, argc, argv, (struct syntax){ HELP, 0, OPERANDS_NONE });
    if (status != FLAGS_GO_ON)
        return status;
    char *script = path_installed("share/mpiwhy/demo/run");
    if (!script)
        return EXIT_USAGE;
    execlp("sh", "sh", script, (char *)NULL);
    free(script);
    return exec_failure("sh");
}
