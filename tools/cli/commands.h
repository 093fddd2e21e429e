/* The subcommands. Each gets its own name as argv[0], handles its own --help, prints its own
 * errors as one "mpiwhy: " line on standard error, and returns the exit status. */
#ifndef MPIWHY_CLI_COMMANDS_H
#define MPIWHY_CLI_COMMANDS_H

enum { EXIT_USAGE = 2 };

int command_run(int argc, char **argv);
int command_exec(int argc, char **argv);
int command_lib(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_top(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_demo(int argc, char **argv);

#endif
