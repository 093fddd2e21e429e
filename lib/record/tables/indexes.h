/* The recorder's own knowledge of a record's tables. Start it zeroed: untouched, it costs no
 * memory. */
#ifndef MPIWHY_RECORD_TABLES_INDEXES_H
#define MPIWHY_RECORD_TABLES_INDEXES_H

#include "format/state.h"
#include "record/tables/handles.h"

enum { SITE_INDEX_BITS = 14 };

struct site_index {
    uint64_t site;
    uint16_t call; /* 0: free */
    uint32_t entry;
};

struct request {
    struct handle_link link;
    struct state_request_entry *entry;

    /* The wrappers' own. */
    uint8_t flags;
    uint32_t cell;
    struct wait_list *list;
    struct state_peer *tallies;
    void *subject;
    struct request *started_before; /* by the same MPI_Startall */
    int started_at;                 /* its index there */
    uint32_t partition_count;
};

struct indexes {
    struct site_index sites[1 << SITE_INDEX_BITS];
    uint32_t sites_indexed, site_count, request_count, peer_count, team_count, epoch_count;
    /* A queue of the places of freed teams, so that the oldest is forgotten first. */
    uint32_t freed_in, freed_out;
    uint16_t freed_teams[STATE_TEAMS];
    struct request requests[STATE_REQUESTS];
    uint16_t entry_of_peer[STATE_RANKS_MAX]; /* counted from 1; or 0 */
};

#endif
