#include "launch/say.h"

#include <stdio.h>

#include "base/text.h"

void say(const char *format, ...)
{
    struct arena arena = { 0 };
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    fputs(arena_printf(&arena, "mpiwhy: %s\n", text_safe(&arena, message)), stderr);
    arena_free(&arena);
}
