/* The off switch: MPIWHY_DISABLE and MPIWHY_EXCLUDE, from the environment or the site file. */
#ifndef MPIWHY_OPTIONS_OFF_H
#define MPIWHY_OPTIONS_OFF_H

#include <stdbool.h>

/* `patterns` has colons or commas between them. One with a slash is matched against the whole of
 * `program`, and any other against its last component. */
bool off_excludes(const char *patterns, const char *program);

/* Whether this process is to be left alone. It reads the site file, says nothing, and keeps errno.
 */
bool off_for_this_process(void);

/* A program that has the recorder linked in points this at its own copy. The preload is then off.
 */
extern bool (*const mpiwhy_linked_in)(void) __attribute__((weak, visibility("default")));

#endif
