/* The state's table of call sites. While editing. */
#ifndef MPIWHY_RECORD_TABLES_SITES_H
#define MPIWHY_RECORD_TABLES_SITES_H

#include "record/tables/recorder.h"

/* Calls of a site that are checked before it takes the short way. */
enum { SITE_FIRST_CHECKS = 64 };

struct site_found {
    uint32_t entry;  /* 0 when there is no room */
    bool is_new;     /* or may be: the caller must see that its object is in the log */
    bool is_checked; /* one of its first calls, one that was asked for, or any in strict mode */
};

struct site_found sites_search(uint64_t site, uint16_t call);

/* Has the site's next call checked. From any thread at any time. */
void sites_check_next(uint64_t site, uint16_t call);

/* The same without a search, for nearly every call; false if sites_search is needed. An atomic
 * load would cost an instruction, and a mark that is seen late does no harm. */
__attribute__((no_sanitize("thread"))) static inline bool sites_find(uint64_t site, uint16_t call,
                                                                     uint32_t *entry)
{
    const struct site_index *known = &recorder.indexes->sites[hash_index(site, SITE_INDEX_BITS)];

    *entry = known->entry;
    return known->site == site && known->call == call;
}

uint32_t sites_find_twin(const struct recorder_thread *thread, uint32_t entry);

/* The entry in which this thread counts the calls of the site that was found. */
static inline uint32_t sites_of_thread(const struct recorder_thread *thread, uint32_t entry)
{
    return RARELY(thread->number) && entry ? sites_find_twin(thread, entry) : entry;
}

/* Whether the thread may change the entry with no lock. */
static inline bool sites_is_own(const struct recorder_thread *thread, uint32_t entry)
{
    return entry && owner_of(&recorder.indexes->site_owners, entry) == thread->number;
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
