/* A command line that owns its words. Zeroed, it is empty. Once it has a word, `items` ends with
 * NULL, as exec wants it. */
#ifndef MPIWHY_LAUNCH_WORDS_H
#define MPIWHY_LAUNCH_WORDS_H

#include <stdbool.h>
#include <stddef.h>

struct words {
    char **items;
    size_t count, capacity;
};

struct words words_copy(char *const *argv);
/* Splits at blanks; there is no quoting. */
struct words words_split(const char *text);
void words_insert(struct words *words, size_t at, const char *word);
void words_add(struct words *words, const char *word);
/* Takes over `word`, which came from malloc. */
void words_replace(struct words *words, size_t at, char *word);
void words_free(struct words *words);

/* Whether `word` is in a list that ends with NULL. */
bool words_contain(const char *const *list, const char *word);

#endif
