/* The recorder's own knowledge of a record's tables. Start it zeroed: untouched, it costs no
 * memory. */
#ifndef MPIWHY_RECORD_TABLES_INDEXES_H
#define MPIWHY_RECORD_TABLES_INDEXES_H

#include "format/state.h"
#include "record/tables/handles.h"
#include "record/tables/owners.h"

enum { SITE_INDEX_BITS = 14, ORDER_COUNTERS = 64 };

struct site_index {
    uint64_t site;
    uint16_t call;   /* 0: free */
    uint16_t checks; /* made so far */
    uint32_t entry;
};

struct request {
    _Alignas(64) struct handle_link link; /* its handle is 0 while it has none */
    struct state_request_entry *entry;
    uint64_t binding; /* the recorder's count of them, when it got its handle */
    bool in_use;

    /* The wrappers' own. */
    uint8_t flags;
    uint16_t owner; /* of `tallies` */
    uint32_t partition_count;
    struct state_peer *tallies;
    void *subject;
};

struct indexes {
    struct site_index sites[1 << SITE_INDEX_BITS];
    uint32_t sites_indexed, request_count, team_count, epoch_count, list_count, handle_words;
    uint32_t next_to_recycle;
    struct owners site_owners, peer_owners;
    /* The latest order of a request, by its team, once there are threads. */
    struct {
        _Alignas(64) uint64_t latest;
    } orders[ORDER_COUNTERS];
    /* A queue of the places of freed teams, so that the oldest is forgotten first. */
    uint32_t freed_in, freed_out;
    uint16_t freed_teams[STATE_TEAMS];
    struct request requests[STATE_REQUESTS];
    uint16_t entry_of_peer[STATE_RANKS_MAX]; /* counted from 1; or 0 */
};

#endif
