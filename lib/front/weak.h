/* A binding that is built for many MPIs refers weakly to the newer calls, and takes one that
 * resolves as a sign that the MPI has it. Our exports would fool it. */
#ifndef MPIWHY_FRONT_WEAK_H
#define MPIWHY_FRONT_WEAK_H

#include "front/backend.h"

/* In every loaded object, makes weak references to the calls that the MPI lacks null again. */
void weak_unbind_lacking(const struct backend_host *host);

#endif
