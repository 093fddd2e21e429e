/* Finds a record by MPI's handle for it, taken as an integer. Of equal handles the newest is found:
 * one thread may be given a handle again before another has finished with its old record. */
#ifndef MPIWHY_RECORD_TABLES_HANDLES_H
#define MPIWHY_RECORD_TABLES_HANDLES_H

#include <stddef.h>
#include <stdint.h>

#include "system/hints.h"

enum { HANDLE_BUCKET_BITS = 14 };

/* The first member of whatever is kept. */
struct handle_link {
    uint64_t handle;
    struct handle_link *next;
};

struct handle_table {
    struct handle_link *buckets[1 << HANDLE_BUCKET_BITS];
};

/* A signal handler may leave an edit by longjmp at any instruction. Whatever a later call would
 * follow must be whole before it can be reached, so this keeps the compiler to the written order.
 * Other processes rely on that order of stores too, which x86 keeps by itself and Arm does not. */
static inline void keep_order(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#ifdef __aarch64__
    __asm__ volatile("dmb ishst" ::: "memory");
#endif
}

/* Spreads addresses and small integers alike over `bits` bits. */
static inline size_t hash_index(uint64_t key, unsigned bits)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits));
}

/* A thread that holds no lock may search a table whose links are never freed. It may then miss. */
static inline struct handle_link *handle_find_from(struct handle_link **place, uint64_t handle)
{
    struct handle_link *link = __atomic_load_n(place, __ATOMIC_ACQUIRE);

    while (link && RARELY(__atomic_load_n(&link->handle, __ATOMIC_ACQUIRE) != handle))
        link = __atomic_load_n(&link->next, __ATOMIC_ACQUIRE);
    return link;
}

static inline void *handle_find(struct handle_table *table, uint64_t handle)
{
    return handle_find_from(&table->buckets[hash_index(handle, HANDLE_BUCKET_BITS)], handle);
}

static inline void handle_add(struct handle_table *table, struct handle_link *link, uint64_t handle)
{
    struct handle_link **bucket = &table->buckets[hash_index(handle, HANDLE_BUCKET_BITS)];

    __atomic_store_n(&link->handle, handle, __ATOMIC_RELEASE);
    __atomic_store_n(&link->next, *bucket, __ATOMIC_RELEASE);
    __atomic_store_n(bucket, link, __ATOMIC_RELEASE);
}

/* Harmless for a link that is not in the table. */
static inline void handle_remove(struct handle_table *table, struct handle_link *link)
{
    struct handle_link **place = &table->buckets[hash_index(link->handle, HANDLE_BUCKET_BITS)];

    while (RARELY(*place != link)) {
        if (!*place)
            return;
        place = &(*place)->next;
    }
    __atomic_store_n(place, link->next, __ATOMIC_RELEASE);
    keep_order();
}

#endif
