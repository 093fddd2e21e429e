#include <errno.h>
#include <string.h>

#include "cli/cli.h"

static const struct command *const COMMANDS[] = { &run_command,    &exec_command,  &lib_command,
                                                  &merge_command,  &top_command,   &bundle_command,
                                                  &jobs_command,   &clean_command, &compare_command,
                                                  &doctor_command, &demo_command };

static void print_help(FILE *stream)
{
    fputs("Usage: mpiwhy COMMAND [OPTION...]\n"
          "Says why an MPI job hung, died or lost data: which rank, which line, whose fault.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(stream, "  %-8s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\nStart with: mpiwhy run -- mpirun -np 4 ./program\n"
          "More: mpiwhy COMMAND --help, mpiwhy --version, man mpiwhy\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0) {
            static struct flags flags;
            int status = flags_parse(&flags, COMMANDS[i], argc, argv);
            return status == FLAGS_GO_ON ? COMMANDS[i]->run(&flags) : status;
        }
    }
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
