/* What launchers and batch systems tell a process through its environment. It is all in this
 * header so that the front, which links libc alone, reads the same variables as the back ends. */
#ifndef MPIWHY_OPTIONS_LAUNCH_H
#define MPIWHY_OPTIONS_LAUNCH_H

#include <limits.h>
#include <stdlib.h>

/* How the launch is named. */
enum launch_naming { LAUNCH_PMIX, LAUNCH_HYDRA, LAUNCH_PALS, LAUNCH_SLURM, LAUNCH_BATCH };

/* `rank`, `size` and `proof` name variables; the last two may be NULL. */
struct launch_source {
    const char *name;
    const char *rank;
    const char *size;
    const char *proof;
    enum launch_naming naming;
};

struct batch_system {
    const char *name;
    const char *sign; /* a variable that only this system sets */
    const char *id;   /* the variable that holds the job's id */
};

/* Returns -1 unless the variable holds a count. */
static inline int launch_count(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    if (!text)
        return -1;
    char *end;
    long value = strtol(text, &end, 10);
    return end != text && *end == '\0' && value >= 0 && value <= INT_MAX ? (int)value : -1;
}

/* The launcher whose `rank` and `proof` both hold counts, or NULL. */
static inline const struct launch_source *launch_find(void)
{
    /* Inner launchers first: an mpirun's ranks inherit the variables of the srun that started its
     * daemons. */
    static const struct launch_source SOURCES[] = {
        { "openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL, LAUNCH_PMIX },
        { "hydra", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", LAUNCH_HYDRA },
        { "hydra", "PMI_ID", NULL, "MPI_LOCALNRANKS", LAUNCH_HYDRA },
        { "pals", "PALS_RANKID", NULL, NULL, LAUNCH_PALS },
        { "slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", LAUNCH_SLURM },
        { "pmix", "PMIX_RANK", NULL, NULL, LAUNCH_PMIX },
        { "pmi", "PMI_RANK", "PMI_SIZE", NULL, LAUNCH_BATCH },
    };
    for (size_t i = 0; i < sizeof SOURCES / sizeof *SOURCES; i++) {
        const struct launch_source *source = &SOURCES[i];
        if (launch_count(source->rank) >= 0 && (!source->proof || launch_count(source->proof) >= 0))
            return source;
    }
    return NULL;
}

/* The list ends with an entry that has no name. */
static inline const struct batch_system *batch_systems(void)
{
    static const struct batch_system SYSTEMS[] = {
        { "Slurm", "SLURM_JOB_ID", "SLURM_JOB_ID" },
        { "PBS", "PBS_JOBID", "PBS_JOBID" },
        { "LSF", "LSB_JOBID", "LSB_JOBID" },
        { "SGE", "SGE_ROOT", "JOB_ID" },
        { NULL, NULL, NULL },
    };
    return SYSTEMS;
}

#endif
