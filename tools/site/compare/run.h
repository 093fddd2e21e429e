/* One run, measured for comparison. Times are seconds, and unless they are one rank's they are the
 * mean over the ranks, so that the parts of a run add up to its length. */
#ifndef MPIWHY_SITE_COMPARE_RUN_H
#define MPIWHY_SITE_COMPARE_RUN_H

#include "model/describe.h"
#include "render/sections.h"

struct rank_time {
    const struct rank *rank;
    double running; /* from MPI_Init to MPI_Finalize */
    double in_mpi, outside;
    /* Shares of `running` that it had a processor, and waited for one. Negative if not recorded. */
    double cpu, queued;
};

/* Time under a name: a call site, or a peer's host. */
struct part {
    const char *name, *call; /* `call` is NULL for what is no call */
    double seconds;
    uint64_t calls, bytes;
};

struct parts {
    ARRAY(struct part) list;
    struct map numbers; /* by part_key */
};

uint64_t part_key(const char *name, const char *call);

/* The host at which ranks and threads are most crowded. */
struct crowd {
    const char *host, *cpus; /* the latter as the ranks are bound: "0", "0-3" */
    int ranks, threads, cores;
    int host_ranks, host_cores;
};

struct traffic {
    bool is_known;
    double local_bytes, remote_bytes; /* over TCP, by all ranks: within hosts and between them */
    double busy;                      /* the longest that one connection had data under way */
    const struct rank *busiest;
    bool tcp_within, tcp_between; /* so much that it must be MPI's */
    bool has_fabric;
};

struct run {
    const char *name; /* "A" */
    const struct job *job;
    struct findings findings;
    struct overview overview;
    double seconds;
    double starting, ending, in_mpi, in_files, outside;
    double for_other_hosts;        /* of `in_mpi` */
    double cpu, queued;            /* as in rank_time */
    double calls, bytes;           /* a rank's, polls aside */
    int cores;                     /* that its ranks and their OpenMP threads can use */
    ARRAY(struct rank_time) ranks; /* those with a record */
    struct parts sites, peers;
    struct crowd crowd;
    struct traffic traffic;
};

/* `run` must stay where it is. It does not own the job. */
void run_measure(struct run *run, const char *name, const struct job *job);
void run_free(struct run *run);

/* Threads to a core at its most crowded; 0 if the binding is not recorded. */
double run_crowding(const struct run *run);

/* The name of the interface that carried most of the rank's TCP to other hosts; NULL if none. */
const char *rank_interface(const struct rank *rank);

#endif
