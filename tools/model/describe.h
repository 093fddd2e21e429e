/* Records in words, the same in every finding and report. Texts last as long as the job. */
#ifndef MPIWHY_MODEL_DESCRIBE_H
#define MPIWHY_MODEL_DESCRIBE_H

#include "base/human.h"
#include "model/job.h"

const char *job_words(const struct job *job, const char *format, ...) PRINTF_LIKE(2, 3);

/* "MPI_COMM_WORLD", its given name, "the communicator from MPI_Comm_split at main.c:12",
 * "file out.dat", "the window from MPI_Win_create at main.c:9". */
const char *describe_team(const struct rank *rank, uint64_t team);

/* " on" and the team, or "" for MPI_COMM_WORLD. */
const char *describe_on(const struct rank *rank, uint64_t team);

/* "rank 2", "any rank", "rank 1 of spawned world 1". */
const char *describe_peer(const struct rank *rank, uint64_t team, int32_t peer);

/* "tag 6", "any tag". */
struct human describe_tag(int32_t tag);

/* "MPI_Allreduce(1 x MPI_DOUBLE, MPI_SUM)", "MPI_Recv(8 x MPI_INT from rank 2, tag 6)". */
const char *describe_call(const struct rank *rank, const struct state_call *call);

/* "SIGSEGV", or "signal 40" for one without a name. */
struct human describe_signal(int number);

/* "rank 3", "ranks 0-1 of spawned world 2". */
const char *describe_rank(const struct rank *rank);
const char *describe_ranks(struct arena *arena, int world, const struct rankset *ranks);

#endif
