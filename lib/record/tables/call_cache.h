/* What a thread has found out about its recent calls, so that the next call from the same site,
 * with the same communicator, datatype and peer, takes one look-up and no lock. */
#ifndef MPIWHY_RECORD_TABLES_CALL_CACHE_H
#define MPIWHY_RECORD_TABLES_CALL_CACHE_H

#include "record/tables/recorder.h"

/* A thread uses the start of its cache, and twice as much whenever that has proved too little. */
enum { CALL_CACHE_FIRST_BITS = 9, CALL_CACHE_SIZE = 1 << 13 };

/* What a call does not have is 0. */
struct call_key {
    uint64_t site;
    uint64_t handle; /* of the communicator or window */
    uint64_t type;
    int32_t rank;
    uint16_t id;
};

struct cached_call {
    uint64_t site; /* 0: free */
    uint64_t team_id;
    uint64_t handle, type;
    int32_t rank;
    uint32_t id;
    const uint32_t *type_frees; /* moves when the datatype may have been freed */
    uint32_t stamp;             /* that count and the recorder's generation, added up */
    uint32_t site_entry;
    uint64_t type_bytes;

    /* As in struct state_call. */
    uint16_t call, flags;
    int32_t peer;
    uint8_t type_code, op_code;
    uint16_t no_path;

    struct state_site *profile;
    struct state_peer *tallies;
    struct team *team;
    union {
        uint64_t op;      /* of a reduction */
        uint64_t instant; /* the handle of a send that was complete at once */
    };
    uint32_t generation; /* as it was when the call was kept */
    uint32_t unused[3];
};

_Static_assert(sizeof(struct cached_call) == 128, "two cache lines");

/* Whatever any thread has cached no longer holds. From any thread at any time. */
static inline void call_cache_forget_all(void)
{
    __atomic_fetch_add(&recorder.generation, 1, __ATOMIC_RELAXED);
}

static inline uint32_t call_cache_generation(void)
{
    return __atomic_load_n(&recorder.generation, __ATOMIC_RELAXED);
}

/* The call is there, or in the other place of that pair. */
static inline struct cached_call *call_cache_place(const struct recorder_thread *thread,
                                                   struct call_key key)
{
    uint32_t sum = (uint32_t)(key.site + key.handle + key.type) + (uint32_t)key.rank + key.id;

    return &thread->cache[sum * UINT32_C(0x9e3779b1) >> thread->cache_shift];
}

static inline struct cached_call *call_cache_other_place(const struct recorder_thread *thread,
                                                         struct cached_call *place)
{
    return &thread->cache[(place - thread->cache) ^ 1];
}

static inline bool cached_call_has_key(const struct cached_call *cached, struct call_key key)
{
    return !RARELY(cached->site != key.site) && !RARELY(cached->id != key.id) &&
           !RARELY(cached->handle != key.handle) && !RARELY(cached->type != key.type) &&
           !RARELY(cached->rank != key.rank);
}

/* `has_type` spares a call that has none a load. */
static inline bool cached_call_holds(const struct cached_call *cached, struct call_key key,
                                     bool has_type)
{
    return cached_call_has_key(cached, key) &&
           !RARELY(cached->stamp !=
                   call_cache_generation() +
                       (has_type ? __atomic_load_n(cached->type_frees, __ATOMIC_RELAXED) : 0));
}

/* NULL unless it is there and still holds. */
static inline struct cached_call *call_cache_find(const struct recorder_thread *thread,
                                                  struct call_key key, bool has_type)
{
    struct cached_call *cached = call_cache_place(thread, key);

    if (cached_call_holds(cached, key, has_type))
        return cached;
    cached = call_cache_other_place(thread, cached);
    return cached_call_holds(cached, key, has_type) ? cached : NULL;
}

/* `facts` has all but the key and the stamp. A call from a callback is not kept, since the call
 * around it may be using the place. */
void call_cache_keep(struct recorder_thread *thread, struct call_key key, struct cached_call facts);

#endif
