/* A program that holds many scenarios, and runs the one that its first argument names. A comment
 * such as "@ name" marks a line that the report must show. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(function)                                                                         \
    {                                                                                              \
        .name = #function, .run = (function)                                                       \
    }

struct scenario {
    const char *name;
    void (*run)(void);
};

static int rank, size;

static int run_scenario(int argc, char **argv, int thread_level, const struct scenario *scenario)
{
    int provided;
    while (argc > 1 && scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    if (argc < 2 || !scenario->name) {
        fputs("no such scenario\n", stderr);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    scenario->run();
    MPI_Finalize();
    return 0;
}

#endif
