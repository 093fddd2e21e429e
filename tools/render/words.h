/* Phrases that all formats share. Results belong to the arena. */
#ifndef MPIWHY_RENDER_WORDS_H
#define MPIWHY_RENDER_WORDS_H

#include "model/findings.h"
#include "model/job.h"

/* "0-3,7", "0,2,4,... (256 in all)", or in a spawned world "0-3,7 of world 1". */
const char *words_ranks(struct arena *arena, int world, const struct rankset *ranks);

/* The same after "rank" or "ranks". */
const char *words_ranks_noun(struct arena *arena, int world, const struct rankset *ranks);
const char *words_rank(struct arena *arena, const struct rank *rank);

/* As place_format and place_format_short, but "" for NULL. */
const char *words_place(struct arena *arena, const struct place *place);
const char *words_place_short(struct arena *arena, const struct place *place);

/* "application, certain", "layer unknown". */
const char *words_verdict(struct arena *arena, const struct finding *finding);

/* At most `characters` of `text`. The middle becomes "...", so a long C++ name keeps its line. */
const char *words_shortened(struct arena *arena, const char *text, size_t characters);

#endif
