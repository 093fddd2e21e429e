/* Under strict mode: the memory that operations under way are using. While editing. */
#ifndef MPIWHY_WRAP_BUFFERS_H
#define MPIWHY_WRAP_BUFFERS_H

#include "record/tables/requests.h"
#include "wrap/type_shape.h"

/* The call is about to read this data, or with STATE_RECEIVES to write it. */
void buffer_use(const struct frame *frame, enum state_signature_role role, struct data data);

/* After the call, its buffers go to its request, which may be NULL, and to its window, if it is an
 * access. Whichever completes first gives them back. */
void buffers_hand_over(const struct frame *frame, struct request *request);

/* A persistent request is about to be started. */
void buffers_start(const struct frame *frame, const struct request *request);

/* Gives back those of the requests that have ended. With `completed`, it was this call's doing. */
void buffers_follow_requests(const struct frame *frame, bool completed);

/* The call is about to complete the accesses to this peer, or with PEER_ANY to all. */
void buffers_follow_window(const struct frame *frame, uint64_t window, int32_t peer);

#endif
