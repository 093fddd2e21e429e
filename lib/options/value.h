/* Values as people type them: in either case, with blanks or quotes around them.
 * A parser that returns false leaves its result alone. */
#ifndef MPIWHY_OPTIONS_VALUE_H
#define MPIWHY_OPTIONS_VALUE_H

#include <stdbool.h>
#include <stdint.h>

#define DURATION_MAX_MS (UINT32_C(24) * 24 * 60 * 60 * 1000) /* 24 days: fits an int */

/* 90, 90s, 1.5m, 2 min, 1h30m, 500ms, 01:30 (minutes), 01:30:00, 1-12:00:00 (days, as in Slurm),
 * or "never", which is DURATION_MAX_MS. Anything longer than that is refused. */
bool duration_parse(const char *text, uint32_t *milliseconds);

/* The same forms, and 2w or 1y, up to 100 years. There is no "never". */
bool age_parse(const char *text, uint64_t *milliseconds);

/* yes, y, true, on, 1 and their opposites. */
bool boolean_parse(const char *text, bool *value);

/* Returns the index of text in words, such as "auto|always|never", or -1. */
int word_parse(const char *text, const char *words);

#endif
