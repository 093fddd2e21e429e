#include "stack/memo.h"

bool memo_is_full(struct memo *memo)
{
    return atomic_load_explicit(&memo->count, memory_order_relaxed) >= MEMO_ENTRIES;
}

bool memo_put(struct memo *memo, uint64_t key, uint64_t value)
{
    for (size_t i = memo_home(key);; i = (i + 1) % MEMO_SLOTS) {
        uint64_t found = atomic_load(&memo->slots[i].key);

        if (found == 0) {
            /* Room is taken before the slot, so that empty slots always remain to end a search. */
            if (memo_is_full(memo) || atomic_fetch_add(&memo->count, 1) >= MEMO_ENTRIES)
                return false;
            if (atomic_compare_exchange_strong(&memo->slots[i].key, &found, key))
                found = key;
        }
        if (found == key) {
            atomic_store(&memo->slots[i].value, value);
            return true;
        }
    }
}
