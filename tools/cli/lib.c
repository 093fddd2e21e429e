#include "cli/cli.h"
#include "launch/launcher.h"
#include "launch/path.h"

static int lib(const struct flags *flags)
{
    (void)flags;
    const char *library = path_installed(PRELOAD_FILE);
    return library && puts(library) >= 0 ? EXIT_SUCCESS : EXIT_USAGE;
}

const struct command lib_command = {
    "lib", "print the path of the library to preload",
    "Usage: mpiwhy lib\nPrints the path of the library to preload.\n",
    "Example: mpirun -x LD_PRELOAD=$(mpiwhy lib) ./solver\n", .run = lib
};
