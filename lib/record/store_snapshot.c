#include "record/store_snapshot.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum { PIECE_BYTES = 4096, PIECE_TRIES = 8, WHOLE_TRIES = 4 };

/* A piece that compares equal after it was copied is as it was at one instant. Comparing first
 * leaves the copy's unused pages untouched. */
static void copy_pieces(char *to, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        size_t length = size - at < PIECE_BYTES ? size - at : PIECE_BYTES;
        for (int tries = 0; tries < PIECE_TRIES && memcmp(to + at, from + at, length); tries++) {
            memcpy(to + at, from + at, length);
            atomic_signal_fence(memory_order_seq_cst);
        }
    }
}

static uint64_t progress_of(const struct state_thread *thread)
{
    return __atomic_load_n(&thread->progress, __ATOMIC_SEQ_CST);
}

static bool try_copy(struct state *copy, const struct state *state)
{
    uint64_t before[STATE_THREADS];
    for (int i = 0; i < STATE_THREADS; i++)
        before[i] = progress_of(&state->threads[i]);
    copy_pieces((char *)copy, (const char *)state, sizeof *copy);
    bool still = true;
    for (int i = 0; i < STATE_THREADS; i++) {
        if (progress_of(&state->threads[i]) != before[i]) {
            copy->threads[i].phase = STATE_EDITING;
            still = false;
        }
    }
    return still;
}

void store_snapshot_take(struct state *copy, const struct state *state)
{
    for (int tries = 0; tries < WHOLE_TRIES && !try_copy(copy, state); tries++)
        continue;
}
