#include "launch/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

static struct arena lasting;

char *lasting_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(&lasting, format, arguments);
    va_end(arguments);
    return text;
}

char *lasting_take(char *text)
{
    char *copy = text ? arena_strdup(&lasting, text) : NULL;
    free(text);
    return copy;
}

const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

struct words words_split(const char *text, const char *separators)
{
    struct words words = { 0 };
    char *rest = arena_strdup(&lasting, text);
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word)
            words_add(&words, word);
    return words;
}

void words_insert(struct words *words, size_t at, const char *word)
{
    if (words->count + 2 > words->capacity) {
        char **old = words->items;
        words->capacity = 2 * words->count + 2;
        words->items = ARENA_ARRAY(&lasting, char *, words->capacity);
        if (old)
            memcpy(words->items, old, words->count * sizeof *old);
    }
    memmove(words->items + at + 1, words->items + at, (words->count++ - at) * sizeof(char *));
    words->items[at] = arena_strdup(&lasting, word);
}

void words_add(struct words *words, const char *word)
{
    words_insert(words, words->count, word);
}

bool words_contain(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}
