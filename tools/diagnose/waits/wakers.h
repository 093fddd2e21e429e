/* What could take a rank out of a call that no other rank will complete. Only the program's own
 * doing counts: a signal from a user or a scheduler could end any wait. */
#ifndef MPIWHY_DIAGNOSE_WAITS_WAKERS_H
#define MPIWHY_DIAGNOSE_WAITS_WAKERS_H

#include "base/strbuf.h"
#include "model/job.h"

bool rank_may_be_woken(const struct rank *rank);

/* For a rank that may be: what follows its name, as in "has a timer that...". */
void rank_describe_waker(const struct rank *rank, struct strbuf *out);

#endif
