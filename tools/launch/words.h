/* Command lines, and the text that they are made of. A job is launched once, so all of it lasts
 * until the tool ends, and none is freed. One thread at a time. */
#ifndef MPIWHY_LAUNCH_WORDS_H
#define MPIWHY_LAUNCH_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

char *lasting_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Takes over text from malloc. NULL gives NULL. */
char *lasting_take(char *text);

/* The variable's value, unless it is unset or empty. */
const char *variable_or(const char *name, const char *fallback);

/* Zeroed, it is empty. Once it has a word, `items` ends with NULL, as exec wants it. */
struct words {
    char **items;
    size_t count, capacity;
};

/* There is no quoting, and empty words are dropped. */
struct words words_split(const char *text, const char *separators);
void words_insert(struct words *words, size_t at, const char *word);
void words_add(struct words *words, const char *word);
bool words_contain(const struct words *words, const char *word);

#endif
