/* Finds the keeper of this world on this host, or starts it. Async-signal-safe; may change errno.
 */
#ifndef MPIWHY_RECORD_STORE_JOIN_H
#define MPIWHY_RECORD_STORE_JOIN_H

#include <stdbool.h>
#include <stdint.h>

struct join {
    const char *program; /* the keeper's */
    uint64_t key;        /* the same in the ranks that may share one */
    int segment;
    unsigned name;   /* the first of the keeper's socket names to try; then the one that was used */
    int patience_ms; /* for the answer */

    int file; /* the host's file, for the caller to map and close; or -1 */
    int64_t offset;
};

/* Returns 0 or an errno value. A keeper that answers late has still been joined. */
int join_keeper(struct join *join);

/* Whether that keeper is there, even if it is stuck and has not yet seen this rank. */
bool join_keeper_listens(const struct join *join);

#endif
