#include "record/store_snapshot.h"

#include <stdbool.h>

typedef uint64_t word __attribute__((may_alias));

enum { WORDS = sizeof(struct state) / sizeof(word), PIECE = 512, PIECE_TRIES = 8, WHOLE_TRIES = 4 };

/* The race with the rank's plain stores is meant: it is detected here, and marked in the copy. */
#define READS_RACILY __attribute__((no_sanitize("thread")))

/* Returns whether anything changed. Comparing first leaves the copy's unused pages untouched. */
READS_RACILY static bool update(word *to, const word *from, size_t count)
{
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        word value = __atomic_load_n(&from[i], __ATOMIC_ACQUIRE);
        if (to[i] != value) {
            to[i] = value;
            changed = true;
        }
    }
    return changed;
}

/* A piece that reads the same twice is as it was at one instant. */
static void copy_pieces(word *to, const word *from)
{
    for (size_t at = 0; at < WORDS; at += PIECE) {
        size_t count = WORDS - at < PIECE ? WORDS - at : PIECE;
        for (int tries = 0; tries < PIECE_TRIES && update(to + at, from + at, count); tries++)
            continue;
    }
}

READS_RACILY static uint64_t progress_of(const struct state_thread *thread)
{
    return __atomic_load_n(&thread->progress, __ATOMIC_ACQUIRE);
}

static bool try_copy(struct state *copy, const struct state *state)
{
    uint64_t before[STATE_THREADS];
    for (int i = 0; i < STATE_THREADS; i++)
        before[i] = progress_of(&state->threads[i]);
    copy_pieces((word *)copy, (const word *)state);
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
