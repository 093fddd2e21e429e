#include "launch/preload.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "launch/path.h"
#include "launch/say.h"

static const char SEPARATORS[] = ": ";

/* Ours goes last, because a sanitizer's runtime insists on being first. */
char *preload_join(const char *list, const char *wanted)
{
    struct strbuf joined = { 0 };
    char *entries = xstrdup(list ? list : "");
    char *rest = entries;
    for (char *entry; (entry = strsep(&rest, SEPARATORS));)
        if (*entry && strcmp(text_basename(entry), PRELOAD_NAME) != 0)
            strbuf_printf(&joined, "%s:", entry);
    free(entries);
    strbuf_add(&joined, wanted);
    return strbuf_take(&joined);
}

static void set_and_free(struct words *names, const char *name, char *value)
{
    setenv(name, value, 1);
    free(value);
    if (names)
        words_add(names, name);
}

/* LD_PRELOAD has no way to quote a blank, but the search path takes one. */
static void add_to_search_path(struct words *names, const char *library)
{
    const char *old = getenv("LD_LIBRARY_PATH") ? getenv("LD_LIBRARY_PATH") : "";
    int length = (int)(text_basename(library) - library - 1);
    set_and_free(names, "LD_LIBRARY_PATH",
                 xasprintf("%s%s%.*s", old, *old ? ":" : "", length, library));
}

bool preload_set(struct words *names)
{
    char *library = path_installed(PRELOAD_FILE);
    if (!library)
        return false;
    bool usable = !strchr(library, ':');
    bool has_blank = strchr(library, ' ');
    if (usable && has_blank)
        add_to_search_path(names, library);
    if (usable)
        set_and_free(names, "LD_PRELOAD",
                     preload_join(getenv("LD_PRELOAD"), has_blank ? PRELOAD_NAME : library));
    else
        say("%s cannot be preloaded from a path with a colon in it: move mpiwhy", library);
    free(library);
    return usable;
}

const char *preload_entry(void)
{
    const char *list = getenv("LD_PRELOAD");
    const char *colon = strrchr(list, ':');
    return colon ? colon + 1 : list;
}
