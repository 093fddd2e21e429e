/* Copies records, while their ranks run on, into the bytes of a host's file. */
#ifndef MPIWHY_KEEPER_PACK_H
#define MPIWHY_KEEPER_PACK_H

#include "base/array.h"
#include "format/state.h"

enum { PACK_PERIOD_MS = 10000 };

/* A zeroed struct is empty. */
struct pack {
    ARRAY(char) bytes;
    ARRAY(size_t) starts;
};

/* Adds the entries of `state` that are in use. Returns the copy's header, which lasts until the
 * next call. */
struct state_header *pack_add(struct pack *pack, const struct state *state);

/* Finishes the copies for a place of `room` bytes, at least their own length. `lock` is from
 * file_lock_take. It may be called again, for another place. */
void pack_seal(struct pack *pack, size_t room, uint64_t lock);

void pack_free(struct pack *pack);

#endif
