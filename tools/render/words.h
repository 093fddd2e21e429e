/* Phrases that all formats share. Those that are values last for the statement, as in human.h. */
#ifndef MPIWHY_RENDER_WORDS_H
#define MPIWHY_RENDER_WORDS_H

#include "model/describe.h"
#include "model/findings.h"

#include <time.h>

/* "0-3,7", "0,2,4,... (256 in all)", or in a spawned world "0-3,7 of world 1". */
struct rankset_text words_ranks(int world, const struct rankset *ranks);

/* The same after "rank" or "ranks". */
struct rankset_text words_ranks_noun(int world, const struct rankset *ranks);
const char *words_rank(const struct rank *rank);

/* As place_text, but "" for NULL. */
const char *words_place(const struct place *place);

/* "application, certain", "layer unknown". */
struct human words_verdict(const struct finding *finding);

/* At most `characters` of `text`. The middle becomes "...", so a long C++ name keeps its line. */
const char *words_shortened(struct arena *arena, const char *text, size_t characters);

/* Lines of the user's source, when the file is at hand. */

/* False if the place (which may be NULL) has no line, or the line cannot be read. Logs may come
 * from a stranger, so only regular files with the suffix of a source file are opened. */
bool source_quote(const struct place *place, time_t job_started, struct arena *arena,
                  struct source_quote *quote);

#endif
