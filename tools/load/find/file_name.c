#include "load/find/catalog.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_DIGITS_MAX = 9, WORLD_DIGITS = 16 };

static size_t count_digits(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits <= NUMBER_DIGITS_MAX ? digits : 0;
}

bool rank_file_name_parse(const char *name, struct rank_file_name *parsed)
{
    *parsed = (struct rank_file_name){ .rank = -1, .is_state = true };
    if (!text_starts_with(name, "rank-"))
        return text_starts_with(name, "host-") && text_ends_with(name, ".record");
    const char *number = name + strlen("rank-");
    size_t digits = count_digits(number);
    parsed->rank = (int)strtol(number, NULL, 10);
    parsed->is_state = strcmp(number + digits, ".state") == 0;
    return digits && (parsed->is_state || strcmp(number + digits, ".log") == 0);
}

bool rank_file_name_is_compressed(const char *name)
{
    static const char *const endings[] = { ".gz", ".bz2", ".xz", ".zst", ".zip", NULL };
    const char *dot = strrchr(name, '.');
    for (const char *const *ending = endings; dot && *ending; ending++) {
        if (strcmp(dot, *ending) == 0) {
            char plain[NAME_MAX + 1];
            snprintf(plain, sizeof plain, "%.*s", (int)(dot - name), name);
            return rank_file_name_parse(plain, &(struct rank_file_name){ 0 });
        }
    }
    return false;
}

bool folder_name_parse(const char *name, struct folder_name *parsed)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (strspn(dot + 1, "0123456789abcdef") != WORLD_DIGITS)
            continue;
        const char *rest = dot + 1 + WORLD_DIGITS;
        bool clashed = *rest == '.' && count_digits(rest + 1) && !rest[1 + count_digits(rest + 1)];
        if (*rest && !clashed)
            continue;
        *parsed = (struct folder_name){
            .job_length = (size_t)(dot - name),
            .world = strtoull(dot + 1, NULL, 16),
            .clash = clashed ? strtol(rest + 1, NULL, 10) : 0,
        };
        return true;
    }
    return false;
}
