/* Keeps the datatypes of checked calls in the record. While editing. */
#ifndef MPIWHY_WRAP_SIGNATURES_H
#define MPIWHY_WRAP_SIGNATURES_H

#include "wrap/type_shape.h"

/* A message that is about to be sent or asked for, unless `ahead` says otherwise: that is added to
 * the tally, and holds what the call does first, or takes back what it has done already. */
void signature_of_message(const struct state_call *envelope, enum state_signature_role role,
                          struct data data, struct state_tally ahead);
/* The same for a persistent request, whose handle of a type may have been freed. */
void signature_of_start(const struct state_call *made, enum state_signature_role role,
                        struct state_tally ahead);

/* The next collective of an intracommunicator. `roles` may be both. */
void signature_of_collective(const struct frame *frame, const struct team *team, int root,
                             unsigned roles, struct data data);

void signature_of_access(const struct frame *frame, struct data sent, struct data received);

#endif
