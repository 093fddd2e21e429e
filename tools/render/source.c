#include "render/words.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 32 << 20, LONGEST_LINE = 160, TAB_STOP = 4, CLOCK_SLACK_SECONDS = 2 };

static bool is_source_name(const char *path)
{
    static const char *const suffixes[] = {
        "c",   "cc",  "cpp", "cxx", "c++", "cu",  "cuh", "hip", "h",   "hh",   "hpp",
        "hxx", "tcc", "tpp", "inl", "inc", "f",   "for", "ftn", "f77", "f90",  "f95",
        "f03", "f08", "fpp", "cuf", "py",  "pyx", "r",   "rs",  "jl",  "fypp", "go",
    };
    const char *dot = strrchr(text_basename(path), '.');
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

static const char *readable_line(const char *line, size_t length, struct arena *arena)
{
    while (length > 0 && strchr(" \t\r\n", line[length - 1]))
        length--;
    struct strbuf expanded = { 0 };
    size_t used = text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    for (; used < length; used++) {
        if (expanded.length >= LONGEST_LINE && (line[used] & 0xc0) != 0x80)
            break;
        if (line[used] == '\t')
            strbuf_printf(&expanded, "%*s", TAB_STOP - (int)(expanded.length % TAB_STOP), "");
        else
            strbuf_add_char(&expanded, line[used]);
    }
    struct strbuf safe = { 0 };
    text_add_safe(&safe, strbuf_text(&expanded), expanded.length);
    strbuf_add(&safe, used < length ? "..." : "");
    strbuf_free(&expanded);
    return strbuf_finish(&safe, arena);
}

bool source_quote(const struct place *place, time_t job_started, struct arena *arena,
                  struct source_quote *quote)
{
    if (place && place->quote) {
        *quote = *place->quote;
        return quote->lines[SOURCE_CONTEXT] != NULL;
    }
    struct stat status;
    if (!place || !place->file || place->line <= 0 || !is_source_name(place->file) ||
        stat(place->file, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_FILE)
        return false;
    FILE *file = fopen(place->file, "re");
    if (!file)
        return false;

    *quote = (struct source_quote){
        .edited = job_started > 0 && status.st_mtime - CLOCK_SLACK_SECONDS > job_started,
    };
    char *line = NULL;
    size_t capacity = 0;
    for (long slot = 1L + SOURCE_CONTEXT - place->line; slot < SOURCE_LINES; slot++) {
        ssize_t length = getline(&line, &capacity, file);
        if (length < 0)
            break;
        if (slot >= 0)
            quote->lines[slot] = readable_line(line, (size_t)length, arena);
    }
    free(line);
    fclose(file);
    return quote->lines[SOURCE_CONTEXT] != NULL;
}
