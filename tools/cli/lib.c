#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/flags.h"
#include "launch/path.h"
#include "launch/preload.h"
#include "launch/say.h"

static const char HELP[] = "Usage: mpiwhy lib\n"
                           "Prints the path of the library to preload.\n\n"
                           "Example: mpirun -x LD_PRELOAD=$(mpiwhy lib) ./solver\n";

int command_lib(int argc, char **argv)
{
    struct flags flags;
    if (!flags_parse(&flags, argc, argv, 0))
        return EXIT_USAGE;
    if (flags.given[FLAG_HELP]) {
        fputs(HELP, stdout);
        return EXIT_SUCCESS;
    }
    if (flags.operands[0]) {
        say("lib takes no arguments");
        return EXIT_USAGE;
    }
    char *library = path_installed(PRELOAD_FILE);
    if (!library)
        return EXIT_USAGE;
    puts(library);
    free(library);
    return EXIT_SUCCESS;
}
