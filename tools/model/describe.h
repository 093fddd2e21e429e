/* Records in words, the same in every finding and report. Most append to `out`. */
#ifndef MPIWHY_MODEL_DESCRIBE_H
#define MPIWHY_MODEL_DESCRIBE_H

#include "base/strbuf.h"
#include "model/job.h"

/* "MPI_COMM_WORLD", its given name, "the communicator from MPI_Comm_split at main.c:12",
 * "file out.dat", "the window from MPI_Win_create at main.c:9". */
void describe_team(const struct rank *rank, uint64_t team, struct strbuf *out);

/* "rank 2", "any rank", "rank 1 of spawned world 1". */
void describe_peer(const struct rank *rank, uint64_t team, int32_t peer, struct strbuf *out);

/* "tag 6", "any tag". */
void describe_tag(int32_t tag, struct strbuf *out);

/* "MPI_Allreduce(1 x MPI_DOUBLE, MPI_SUM)", "MPI_Recv(8 x MPI_INT from rank 2, tag 6)". */
void describe_call(const struct rank *rank, const struct state_call *call, struct strbuf *out);

/* "SIGSEGV", or "signal 40" for one without a name. */
void describe_signal(int number, struct strbuf *out);

/* "rank 3", "ranks 0-1 of spawned world 2". */
const char *describe_ranks(struct arena *arena, int world, const struct rankset *ranks);

#endif
