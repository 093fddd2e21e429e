#include "record/tables/call_cache.h"

static uint32_t stamp_of(const struct cached_call *cached)
{
    return call_cache_generation() +
           (cached->type_frees ? __atomic_load_n(cached->type_frees, __ATOMIC_RELAXED) : 0);
}

static bool holds_other(const struct cached_call *cached, struct call_key key)
{
    return cached->site && !cached_call_has_key(cached, key) && cached->stamp == stamp_of(cached);
}

/* What was kept before it grew is then mostly in the wrong place, and is looked up again. */
static void count_eviction(struct recorder_thread *thread)
{
    uint32_t size = UINT32_C(1) << (32 - thread->cache_shift);

    if (size < CALL_CACHE_SIZE && ++thread->calls_evicted >= size) {
        thread->calls_evicted = 0;
        thread->cache_shift--;
    }
}

void call_cache_keep(struct recorder_thread *thread, struct call_key key, struct cached_call facts)
{
    struct cached_call *place = call_cache_place(thread, key);
    struct cached_call *other = call_cache_other_place(thread, place);

    if (thread->depth)
        return;
    if (holds_other(place, key) && !holds_other(other, key))
        place = other;
    bool evicts = holds_other(place, key);
    facts.site = 0;
    facts.handle = key.handle;
    facts.type = key.type;
    facts.rank = key.rank;
    facts.id = key.id;
    facts.generation = call_cache_generation();
    facts.stamp = stamp_of(&facts);
    place->site = 0;
    keep_order();
    *place = facts;
    keep_order();
    place->site = key.site;
    if (evicts)
        count_eviction(thread);
}
