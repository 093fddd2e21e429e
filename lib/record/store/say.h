/* The rank's voice on standard error. Async-signal-safe, and errno is preserved. */
#ifndef MPIWHY_RECORD_STORE_SAY_H
#define MPIWHY_RECORD_STORE_SAY_H

#include "format/link.h"

/* Notes which file standard error is. `link` is NULL for a rank that has no keeper. */
void say_start(struct link *link);

/* Prints "mpiwhy: TEXT\n" in one write, with control characters replaced. If the program has put
 * another file in place of standard error, the line waits for a thread that has the original. */
void say_line(const char *text);

/* As say_line, but only the first rank of the world to raise `topic`, a word, prints; where ranks
 * share no folder, the first on each host. It does not wait for the line to be printed. */
void say_once(const char *topic, const char *text);

/* Prints the lines that are waiting, the keeper's among them. */
void say_waiting(void);

#endif
