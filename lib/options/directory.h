/* The placeholders {user}, {job} and {date} in the log directory's name, in any letter case. Ranks
 * pass the name on as it is. base/log_directory.h makes and finds the folders that it stands for.
 */
#ifndef MPIWHY_OPTIONS_DIRECTORY_H
#define MPIWHY_OPTIONS_DIRECTORY_H

#include "format/textbuf.h"

enum placeholder { PLACEHOLDER_USER, PLACEHOLDER_JOB, PLACEHOLDER_DATE, PLACEHOLDER_COUNT };

void directory_expand(struct textbuf *out, const char *pattern,
                      const char *const values[PLACEHOLDER_COUNT]);

/* The length of the leading components that hold no placeholder, with the slash after them; of the
 * whole name if it has none. */
size_t directory_fixed_length(const char *pattern);

#endif
