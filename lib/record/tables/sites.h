/* The state's table of call sites. While editing. */
#ifndef MPIWHY_RECORD_TABLES_SITES_H
#define MPIWHY_RECORD_TABLES_SITES_H

#include "record/tables/recorder.h"

/* The entry for this call from this site, or 0 when there is no room. Sets `added` when the site
 * may be new, for the caller to see that its object is in the log. */
uint32_t sites_search(uint64_t site, uint16_t call, bool *added);

/* The same without a search, for nearly every call; false if sites_search is needed. */
static inline bool sites_find(uint64_t site, uint16_t call, uint32_t *entry)
{
    const struct site_index *known = &recorder.indexes->sites[hash_index(site, SITE_INDEX_BITS)];

    *entry = known->entry;
    return known->site == site && known->call == call;
}

static inline void site_sent(struct state_site *site, uint64_t team, int32_t peer, int32_t tag)
{
    if (RARELY(site->team != team))
        site->team = team;
    site->peer = peer;
    if (RARELY(tag < site->low_tag))
        site->low_tag = tag;
    if (RARELY(tag > site->high_tag))
        site->high_tag = tag;
}

#endif
