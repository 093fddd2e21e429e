/* Prints, as "name value" lines, what rank 0 has used at points of a long job. The preload's
 * share is the difference from a run without it.
 *
 *   footprint start | idle | churn */
#include "measure.h"

#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { IDLE_SECONDS = 10, CALLS = 100000000, OBJECTS = 1000000 };

/* The number after `label` in the file's first line that starts with it; 0 if there is none. */
static double read_number(const char *path, const char *label)
{
    FILE *file = fopen(path, "r");
    char line[256];
    double number = 0;

    while (file && !number && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    return number;
}

static void print_memory(const char *when)
{
    printf("%s-resident-kib %.0f\n", when, read_number("/proc/self/status", "VmRSS:"));
    printf("%s-private-kib %.0f\n", when, read_number("/proc/self/status", "RssAnon:"));
}

static double seconds_of_other_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    double nanoseconds = 0;
    char path[320];

    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        snprintf(path, sizeof path, "/proc/self/task/%s/schedstat", task->d_name);
        if (task->d_name[0] != '.' && strtol(task->d_name, NULL, 10) != getpid())
            nanoseconds += read_number(path, "");
    }
    if (tasks)
        closedir(tasks);
    return nanoseconds / 1e9;
}

/* Of the host's keeper, which is the process of that name with the highest id. */
static double keeper_number(const char *file, const char *label)
{
    DIR *processes = opendir("/proc");
    char path[320], name[32];
    double number = 0;

    for (struct dirent *process; processes && (process = readdir(processes));) {
        snprintf(path, sizeof path, "/proc/%s/comm", process->d_name);
        FILE *comm = fopen(path, "r");
        if (!comm)
            continue;
        snprintf(path, sizeof path, "/proc/%s/%s", process->d_name, file);
        if (fgets(name, sizeof name, comm) && strcmp(name, "mpiwhy-keeper\n") == 0)
            number = read_number(path, label);
        fclose(comm);
    }
    if (processes)
        closedir(processes);
    return number;
}

/* A busy rank that makes progress, as most do most of the time. */
static void idle(void)
{
    double before = seconds_of_other_threads(), start = now();
    double keeper_before = keeper_number("schedstat", "");

    while (now() < start + IDLE_SECONDS)
        MPI_Barrier(MPI_COMM_SELF);
    printf("threads-percent %f\n", 100 * (seconds_of_other_threads() - before) / IDLE_SECONDS);
    printf("keeper-percent %f\n",
           100 * (keeper_number("schedstat", "") - keeper_before) / 1e9 / IDLE_SECONDS);
    printf("keeper-resident-kib %.0f\n", keeper_number("status", "VmRSS:"));
}

static void churn(int objects, int calls)
{
    int in, out = 0;

    for (int i = 0; i < objects; i++) {
        MPI_Datatype type;
        MPI_Comm comm;

        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Type_contiguous(1, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(&out, 1, type, 0, i, &in, 1, type, 0, i, comm, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
    for (int i = 0; i < calls; i++)
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "start";
    double start = now();

    MPI_Init(&argc, &argv);
    printf("init-ms %f\n", 1000 * (now() - start));
    if (strcmp(what, "idle") == 0)
        idle();
    if (strcmp(what, "churn") == 0) {
        churn(OBJECTS / 100, CALLS / 100);
        print_memory("early");
        churn(OBJECTS, CALLS);
    }
    print_memory("end");
    MPI_Finalize();
    return 0;
}
