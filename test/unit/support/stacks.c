#include "support/stacks.h"

#include <stdio.h>
#include <string.h>

#include "stack/symtab.h"
#include "unit.h"

const char *stacks_names(const uint64_t *frames, size_t count)
{
    static char names[8192];
    struct textbuf text = textbuf_on(names, sizeof names);

    textbuf_add(&text, " ");
    for (size_t i = 0; i < count; i++) {
        char name[128];
        struct textbuf one = textbuf_on(name, sizeof name);

        symtab_describe(frames[i], &one);
        textbuf_add_n(&text, name, strcspn(name, "+"));
        textbuf_add(&text, " ");
    }
    return names;
}

void stacks_expect(const uint64_t *frames, size_t count, const char *functions)
{
    const char *names = stacks_names(frames, count);
    char wanted[256];

    snprintf(wanted, sizeof wanted, " %s ", functions);
    ck_assert_msg(strstr(names, wanted), "no '%s' in '%.800s'", functions, names);
}
