/* Lines of the user's source, when the file is at hand. */
#ifndef MPIWHY_RENDER_SOURCE_H
#define MPIWHY_RENDER_SOURCE_H

#include "base/arena.h"
#include "model/place.h"

#include <time.h>

enum { SOURCE_CONTEXT = 2, SOURCE_LINES = 2 * SOURCE_CONTEXT + 1 };

/* Safe text of a bounded length. The place's own line is lines[SOURCE_CONTEXT]. */
struct source_quote {
    const char *lines[SOURCE_LINES]; /* NULL before the start and past the end of the file */
    bool edited;                     /* the file changed after the job started */
};

/* False if the place (which may be NULL) has no line, or the line cannot be read. Logs may come
 * from a stranger, so only regular files with the suffix of a source file are opened. */
bool source_quote(const struct place *place, time_t job_started, struct arena *arena,
                  struct source_quote *quote);

#endif
