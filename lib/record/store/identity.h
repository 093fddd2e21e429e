/* Which job, world and rank this process is, worked out before MPI_Init and without messages. */
#ifndef MPIWHY_RECORD_STORE_IDENTITY_H
#define MPIWHY_RECORD_STORE_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* From the spawning world: "WORLD:COMMUNICATOR", both in hexadecimal. */
#define IDENTITY_PARENT_VARIABLE "MPIWHY_PARENT"

enum { IDENTITY_JOB_MAX = 64, IDENTITY_HOST_MAX = 65 };

struct identity {
    char job[IDENTITY_JOB_MAX]; /* letters, digits, '-', '_' and '.' */
    bool job_given;             /* by OPTIONS_JOB_VARIABLE */
    uint64_t world;             /* shared by the ranks of one world of one launch; never 0 */
    int rank;                   /* names the files; 0 without a launcher */
    int size;                   /* 0 when the launcher does not tell */
    const char *launcher;       /* "openmpi", "hydra", "slurm", "pmix", "pmi", "pals" or "none" */
    bool spawned;
    uint64_t parent_world; /* this and the next are 0 when not known */
    uint64_t parent_comm;
    char host[IDENTITY_HOST_MAX];
    pid_t pid;
    pid_t child_of; /* the rank that this process descends from, and has the variables of; or 0 */
};

/* Reads the launcher's variables. It cannot fail: a process on its own is a job of one. */
void identity_find(struct identity *identity);

/* Takes in the rank and size that MPI reports. A world
 * of one keeps the launcher's rank and size, so that the processes of a launcher that belongs to
 * another MPI stay side by side in one folder. */
void identity_correct(struct identity *identity, int rank, int size);

#endif
