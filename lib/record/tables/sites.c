#include "record/tables/sites.h"

#include "record/tables/growth.h"

enum { INDEX_SIZE = 1 << SITE_INDEX_BITS, INDEXED_MAX = INDEX_SIZE / 2 };

static uint32_t add_entry(uint64_t site, uint16_t call)
{
    uint32_t entry = recorder.indexes->site_count + 1;

    if (!table_grow(recorder.state, SECTION_sites, entry + 1)) {
        recorder_gap(STATE_GAP_SITES);
        return 0;
    }
    recorder.state->sites[entry] =
        (struct state_site){ .site = site, .call = call, .low_tag = INT32_MAX, .high_tag = -1 };
    return ++recorder.indexes->site_count;
}

uint32_t sites_search(uint64_t site, uint16_t call, bool *added)
{
    struct site_index *site_index = recorder.indexes->sites;
    size_t at = hash_index(site, SITE_INDEX_BITS);

    for (; site_index[at].call; at = (at + 1) % INDEX_SIZE) {
        if (site_index[at].site == site && site_index[at].call == call) {
            *added = false;
            return site_index[at].entry;
        }
    }
    *added = true;
    if (recorder.indexes->sites_indexed == INDEXED_MAX)
        return 0;
    recorder.indexes->sites_indexed++;
    site_index[at] = (struct site_index){ site, call, add_entry(site, call) };
    return site_index[at].entry;
}
