/* Hooks for partitioned communication. Its messages meet no ordinary ones, so they are not tallied:
 * a reader compares the requests of the two ends. While editing. */
#ifndef MPIWHY_WRAP_PARTITIONS_H
#define MPIWHY_WRAP_PARTITIONS_H

#include "wrap/frame.h"

void partitions_begin(struct frame *frame, int partitions, MPI_Count count, MPI_Datatype type,
                      int peer, int tag, MPI_Comm comm);
void partitions_made(struct frame *frame, int partitions, MPI_Count count);

/* These come before the call, since another thread may then start the request again at once. */
void partitions_ready_range(struct frame *frame, int low, int high, MPI_Request handle);
void partitions_ready_list(struct frame *frame, int count, const int *partitions,
                           MPI_Request handle);

/* Before a call that cancels or frees any request. */
void partitions_check_inactive(struct frame *frame, const MPI_Request *handle);

void partition_awaited(struct frame *frame, MPI_Request handle);
void partition_polled(struct frame *frame, int partition, const int *flag);

/* For wrap/requests.c. The request's `subject` has a bit for each partition that is ready, or has
 * been seen to arrive. */
void partitions_attach(struct request *request);
void partitions_start(struct request *request);
void partitions_detach(struct request *request);

#endif
