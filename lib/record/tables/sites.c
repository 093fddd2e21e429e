#include "record/tables/sites.h"

#include "record/tables/call_cache.h"

enum { INDEX_SIZE = 1 << SITE_INDEX_BITS, INDEXED_MAX = INDEX_SIZE / 2 };

/* On the call in the index. It makes sites_find fail, so that checks cost other calls nothing. */
enum { CHECK_MARK = 1 << 15 };

static uint32_t describe_entry(int32_t entry, uint64_t site, uint16_t call)
{
    if (entry < 0) {
        recorder_gap(STATE_GAP_SITES);
        return 0;
    }
    if (!recorder.state->sites[entry].call)
        recorder.state->sites[entry] =
            (struct state_site){ .site = site, .call = call, .low_tag = INT32_MAX, .high_tag = -1 };
    return (uint32_t)entry;
}

static uint32_t add_entry(uint64_t site, uint16_t call)
{
    struct owners *owners = &recorder.indexes->site_owners;

    if (owners_is_empty(owners))
        owners_add(owners, recorder.state, SECTION_sites); /* for whatever finds no room */
    return describe_entry(owners_add(owners, recorder.state, SECTION_sites), site, call);
}

uint32_t sites_find_twin(const struct recorder_thread *thread, uint32_t entry)
{
    const struct state_site *first = &recorder.state->sites[entry];

    return describe_entry(owners_find_twin(&recorder.indexes->site_owners, recorder.state,
                                           SECTION_sites, entry, thread->number),
                          first->site, first->call);
}

/* The site's place in the index, or the free one that it would take. */
static struct site_index *place_of(uint64_t site, uint16_t call)
{
    for (size_t at = hash_index(site, SITE_INDEX_BITS);; at = (at + 1) % INDEX_SIZE) {
        struct site_index *known = &recorder.indexes->sites[at];
        uint16_t marked = __atomic_load_n(&known->call, __ATOMIC_ACQUIRE);

        if (!marked || (known->site == site && (marked & ~CHECK_MARK) == call))
            return known;
    }
}

struct site_found sites_search(uint64_t site, uint16_t call)
{
    struct site_index *known = place_of(site, call);
    uint16_t marked = __atomic_load_n(&known->call, __ATOMIC_RELAXED);

    if (marked == call)
        return (struct site_found){ known->entry, false, false };
    if (!marked && recorder.indexes->sites_indexed == INDEXED_MAX)
        return (struct site_found){ 0, true, recorder.strict };
    if (!marked) {
        recorder.indexes->sites_indexed++;
        known->site = site;
        known->entry = add_entry(site, call);
    }

    known->checks += known->checks < SITE_FIRST_CHECKS;

    bool stays = recorder.strict || known->checks < SITE_FIRST_CHECKS;

    __atomic_store_n(&known->call, stays ? call | CHECK_MARK : call, __ATOMIC_RELEASE);
    return (struct site_found){ known->entry, !marked, true };
}

void sites_check_next(uint64_t site, uint16_t call)
{
    __atomic_compare_exchange_n(&place_of(site, call)->call, &call, call | CHECK_MARK, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    call_cache_forget_all();
}
