/* A made-up job of any size, for timing `mpiwhy merge`. Its files come from
 * the library's own recorder and the keeper's writer; only MPI and the watchdog are played. */
#ifndef MPIWHY_BENCH_GENERATE_H
#define MPIWHY_BENCH_GENERATE_H

#include "format/state.h"

enum shape {
    SHAPE_SKIP,     /* one rank skips a collective */
    SHAPE_CYCLE,    /* each rank receives from the next */
    SHAPE_WILDCARD, /* each rank receives from any */
    SHAPES
};

struct player {
    enum shape shape;
    int rank, size;
    struct state *state;
    uint64_t shift;    /* added to every address, as by address randomisation */
    bool logs_address; /* of its host, which no other may have */
};

/* The address of a call to it: a real line of the generator, in a binary with debug information. */
uint64_t player_here(const struct player *player);

/* Once, before any rank is played. */
void play_prepare(void);

/* Fills the tables as LAMMPS does on its melt example, and then hangs. */
void play_calls(const struct player *player);

/* Fills in what the watchdog would, and logs the events that the rank would have. */
void play_watchdog(const struct player *player);

#endif
