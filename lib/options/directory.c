#include "options/directory.h"

#include <string.h>

#include "options/value.h"

/* Returns the placeholder that `text` starts with, or -1. */
static int placeholder_at(const char *text)
{
    char word[sizeof "{user}"] = "";
    size_t length = text[0] == '{' ? strcspn(text, "}") + 1 : sizeof word;
    if (length >= sizeof word)
        return -1;
    memcpy(word, text, length);
    return word_parse(word, "{user}|{job}|{date}");
}

void directory_expand(struct textbuf *out, const char *pattern,
                      const char *const values[PLACEHOLDER_COUNT])
{
    for (const char *at = pattern; *at; at++) {
        int placeholder = placeholder_at(at);
        if (placeholder < 0) {
            textbuf_add_n(out, at, 1);
        } else {
            textbuf_add(out, values[placeholder]);
            at = strchr(at, '}');
        }
    }
}

size_t directory_fixed_length(const char *pattern)
{
    size_t fixed = 0, at = 0;
    for (; pattern[at]; at++) {
        if (placeholder_at(pattern + at) >= 0)
            return fixed;
        if (pattern[at] == '/')
            fixed = at + 1;
    }
    return at;
}
