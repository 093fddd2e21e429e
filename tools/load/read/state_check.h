/* Makes the records of a state file safe to use, in place: afterwards every count and index is in
 * range, every enum is known and all text is safe. What had to be changed or dropped is noted. */
#ifndef MPIWHY_LOAD_READ_STATE_CHECK_H
#define MPIWHY_LOAD_READ_STATE_CHECK_H

#include "format/state.h"

#include <stdbool.h>

struct state_check {
    int world_size;      /* 0 if unknown */
    const char *invalid; /* the first kind of record that was impossible, or NULL */
};

/* The summary, watch, end and threads, once the rings have been read too. */
void check_head(struct state_check *check, struct state *state);

/* These return false for an entry that is free or impossible. An impossible call is zeroed. */
bool check_call(struct state_check *check, struct state_call *call);
bool check_request(struct state_check *check, struct state_request_entry *request);
bool check_peer(struct state_check *check, struct state_peer *peer);
bool check_team(struct state_check *check, struct state_team *team);
bool check_epoch(struct state_check *check, struct state_epoch *epoch);
bool check_site(struct state_check *check, struct state_site *site);
bool check_signature(struct state_check *check, struct state_signature *signature);
bool check_stack(struct state_check *check, struct state_stack *stack);
bool check_file(struct state_io_file *file);
bool check_extent(struct state_io_extent *extent);

#endif
