/* A reference for small MPI programs, which shares no logic with the diagnosis. It makes a random
 * program, runs it under a random schedule with random buffering, and records it in a builder. */
#ifndef MPIWHY_TEST_SIMULATOR_H
#define MPIWHY_TEST_SIMULATOR_H

#include "support/builder.h"

enum { SIM_RANKS_MAX = 5, SIM_STEPS_MAX = 64, SIM_SECOND_COMM = 77 };

struct sim_program {
    int size;
    struct state_call calls[SIM_RANKS_MAX][SIM_STEPS_MAX]; /* each rank's ends in MPI_Finalize */
    int lengths[SIM_RANKS_MAX];
};

/* With no `mistakes` and no `wildcards`, the program finishes under any schedule. */
void sim_generate(struct sim_program *program, uint64_t *seed, int mistakes, bool wildcards);

struct simulator;

struct simulator *simulator_create(const struct sim_program *program, uint64_t seed);
void simulator_destroy(struct simulator *simulator);

/* One rank enters or leaves a call, or one slow message arrives. False if nothing can happen. */
bool simulator_step(struct simulator *simulator);
bool simulator_finished(const struct simulator *simulator);

/* The job as if time stood still here: only ranks whose call is about to return look busy. */
const struct job *simulator_job(struct simulator *simulator);

#endif
