#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/path.h"
#include "launch/preload.h"

static const char HELP[] = "Usage: mpiwhy lib\n"
                           "Prints the path of the library to preload.\n\n"
                           "Example: mpirun -x LD_PRELOAD=$(mpiwhy lib) ./solver\n";

int command_lib(int argc, char **argv)
{
    struct flags flags;
    int status = flags_parse(&flags, argc, argv, (struct syntax){ HELP, 0, OPERANDS_NONE });
    if (status != FLAGS_GO_ON)
        return status;
    char *library = path_installed(PRELOAD_FILE);
    if (!library)
        return EXIT_USAGE;
    puts(library);
    free(library);
    return EXIT_SUCCESS;
}
