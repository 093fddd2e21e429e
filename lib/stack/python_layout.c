#include "stack/python_layout.h"

#include <stdlib.h>
#include <string.h>

/* From each version's headers. `make check-pythons` tries them on real interpreters. */
static const struct python_layout layouts[] = {
    { 6, false, { 152, 24, -1 }, { 24, 32, 120, 0 }, { 96, 104, 36, 112, 0 }, { 48, 72, 2 } },
    { 7, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 96, 104, 36, 112, 0 }, { 48, 72, 2 } },
    { 8, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 9, false, { 176, 24, -1 }, { 24, 32, 104, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 10, false, { 176, 24, -1 }, { 24, 32, 96, 0 }, { 104, 112, 40, 120, 0 }, { 48, 72, 2 } },
    { 11, false, { 152, 56, 8 }, { 48, 32, 56, 68 }, { 112, 120, 72, 136, 184 }, { 48, 72, 2 } },
    { 12, false, { 136, 56, 0 }, { 8, 0, 56, 70 }, { 112, 120, 68, 136, 192 }, { 40, 56, 2 } },
    { 13, false, { 152, 72, -1 }, { 8, 0, 56, 70 }, { 112, 120, 68, 136, 200 }, { 40, 56, 2 } },
    { 13, true, { 152, 72, -1 }, { 8, 0, 56, 70 }, { 128, 136, 84, 152, 216 }, { 56, 72, 2 } },
    { 14, false, { 152, 72, -1 }, { 8, 0, 56, 74 }, { 112, 120, 68, 136, 208 }, { 40, 56, 2 } },
    { 14, true, { 152, 72, -1 }, { 8, 0, 56, 78 }, { 128, 136, 84, 152, 232 }, { 56, 72, 8 } },
};

const struct python_layout *python_layout_for(const char *version)
{
    char *rest;

    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || strncmp(version, "3.", 2) != 0)
        return NULL;
    long minor = strtol(version + 2, &rest, 10);
    bool free_threaded = strstr(version, "free-threading") != NULL;

    /* Layouts still change in alphas and betas. */
    rest += strspn(rest, ".0123456789");
    if (*rest == 'a' || *rest == 'b')
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
            return &layouts[i];
    return NULL;
}
