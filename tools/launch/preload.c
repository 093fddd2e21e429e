#include "launch/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "launch/path.h"

/* Ours goes last, because a sanitizer's runtime insists on being first. */
const char *preload_join(const char *list, const char *wanted)
{
    struct words entries = words_split(list, ": ");
    for (size_t i = entries.count; i-- > 0;)
        if (strcmp(text_basename(entries.items[i]), PRELOAD_NAME) != 0)
            wanted = lasting_printf("%s:%s", entries.items[i], wanted);
    return wanted;
}

void variable_set(struct words *names, const char *name, const char *value)
{
    setenv(name, value, 1);
    words_add(names, name);
}

bool preload_set(struct words *names)
{
    const char *library = path_installed(PRELOAD_FILE);
    if (!library)
        return false;
    if (strchr(library, ':')) {
        say("%s cannot be preloaded from a path with a colon in it: move mpiwhy", library);
        return false;
    }
    /* LD_PRELOAD has no way to quote a blank, but the search path takes one. */
    if (strchr(library, ' ')) {
        const char *old = variable_or("LD_LIBRARY_PATH", "");
        variable_set(names, "LD_LIBRARY_PATH",
                     lasting_printf("%s%s%s", old, *old ? ":" : "", path_directory(library)));
        library = PRELOAD_NAME;
    }
    variable_set(names, "LD_PRELOAD", preload_join(variable_or("LD_PRELOAD", ""), library));
    return true;
}

const char *preload_entry(void)
{
    const char *list = variable_or("LD_PRELOAD", PRELOAD_NAME);
    const char *colon = strrchr(list, ':');
    return colon ? colon + 1 : list;
}
