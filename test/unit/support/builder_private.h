/* What builder.c and builder_calls.c share. */
#ifndef MPIWHY_TEST_BUILDER_PRIVATE_H
#define MPIWHY_TEST_BUILDER_PRIVATE_H

#include "load/read/input.h"
#include "record/tables/teams.h"
#include "support/builder.h"

enum { BUILDER_TICK = 100 * 1000 / STATE_TICK_MS, BUILDER_FIRST_PID = 1000 };

struct built_rank {
    struct state *state;
    struct strbuf events;
    size_t state_size;
    struct input log; /* with no path, it is made from the events */
    int world, number;
    bool alive, moved, no_state, no_log;
    struct recorder recorder;
    ARRAY(struct recorder_thread) threads;
    ARRAY(struct team *) teams;
    uint32_t sets;
};

struct built_world {
    int first_rank, size, parent;
    uint64_t parent_comm;
};

struct builder {
    ARRAY(struct built_rank) ranks;
    ARRAY(struct built_world) worlds;
    ARRAY(struct place) sites;
    uint32_t slot;
    struct state_request_entry *posted; /* by the latest call */
    struct job *job;
    struct arena arena;
};

#endif
