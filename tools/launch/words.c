#include "launch/words.h"

#include <string.h>

#include "base/alloc.h"
#include "base/array.h"

struct words words_copy(char *const *argv)
{
    struct words words = { 0 };
    while (*argv)
        words_add(&words, *argv++);
    return words;
}

struct words words_split(const char *text)
{
    struct words words = { 0 };
    char *copy = xstrdup(text);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, " \t"));)
        if (*word)
            words_add(&words, word);
    free(copy);
    return words;
}

void words_insert(struct words *words, size_t at, const char *word)
{
    ARRAY_RESERVE(words, words->count + 2);
    memmove(words->items + at + 1, words->items + at, (words->count - at) * sizeof(char *));
    words->items[at] = xstrdup(word);
    words->items[++words->count] = NULL;
}

void words_add(struct words *words, const char *word)
{
    words_insert(words, words->count, word);
}

void words_replace(struct words *words, size_t at, char *word)
{
    free(words->items[at]);
    words->items[at] = word;
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    ARRAY_FREE(words);
}

bool words_contain(const char *const *list, const char *word)
{
    for (; *list; list++)
        if (strcmp(*list, word) == 0)
            return true;
    return false;
}
