#include "render/render.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { NARROWEST = 40, WIDEST = 120 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The variables, not the locale: compute nodes often lack the one that the user's terminal has. */
static bool wants_utf8(void)
{
    static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = variable(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct render_options render_options_for(FILE *stream)
{
    struct render_options options = { .unicode = wants_utf8() };
    if (!isatty(fileno(stream)))
        return options;

    const char *terminal = variable("TERM");
    options.colour = !variable("NO_COLOR") && terminal && strcmp(terminal, "dumb") != 0;
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST)
        options.width = size.ws_col < WIDEST ? size.ws_col : WIDEST;
    return options;
}
