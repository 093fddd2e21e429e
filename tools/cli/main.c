#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "launch/say.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} COMMANDS[] = {
    { "run", command_run, "record a job, watch it, and print its report" },
    { "exec", command_exec, "record one rank, under any launcher" },
    { "lib", command_lib, "print the path of the library to preload" },
    { "merge", command_merge, "print the report of a running or ended job" },
    { "top", command_top, "show what a running job is doing, live" },
    { "doctor", command_doctor, "check an MPI installation, a program or a set of hosts" },
    { "demo", command_demo,
      "run a job that hangs and one that loses data, and show their reports" },
};

static void print_help(FILE *stream)
{
    fputs("Usage: mpiwhy COMMAND [OPTION...]\n"
          "Says why an MPI job hung, died or lost data: which rank, which line, whose fault.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(stream, "  %-8s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\nStart with: mpiwhy run -- mpirun -np 4 ./program\n"
          "More: mpiwhy COMMAND --help, mpiwhy --version, man mpiwhy\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(name, COMMANDS[i].name) == 0)
            return COMMANDS[i].run(argc, argv);

    if (strcmp(name, "help") == 0 && argc > 1)
        return dispatch(2, (char *[]){ argv[1], (char[]){ "--help" }, NULL });
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
    } else if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("mpiwhy " MPIWHY_VERSION);
    } else {
        say("there is no command %s; see `mpiwhy --help`", name);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0) {
        say("cannot write the output: %s", strerror(errno));
        return EXIT_USAGE;
    }
    return status;
}
