#include "static/names.h"

#include <stdlib.h>
#include <string.h>

#include "options/off.h"
#include "stack/image.h"
#include "static_names.h"
#include "system/hints.h"

#define DECLARE_WRAPPED(name) extern char __real_##name[], __wrap_##name[];
#define DECLARE_OTHER(name, symbol)                                                                \
    extern char other_##name[] __asm__(#symbol) __attribute__((weak));
NAMES(DECLARE_WRAPPED, DECLARE_OTHER)

/* A program must not come to depend on what is private to one build of a shared glibc. */
__asm__(".hidden __abort_msg");

#define LIST_WRAPPED(name) { #name, __real_##name, __wrap_##name },
#define LIST_OTHER(name, symbol) { #name, other_##name, NULL },
static const struct linked_name names[] = { NAMES(LIST_WRAPPED, LIST_OTHER) };

static int compare(const void *name, const void *entry)
{
    return strcmp(name, ((const struct linked_name *)entry)->name);
}

const struct linked_name *linked_name(const char *name)
{
    return bsearch(name, names, sizeof names / sizeof *names, sizeof *names, compare);
}

#define DECLARE_PART(number, next, name) extern HIDDEN char mpiwhy_code_##next[];
extern HIDDEN char mpiwhy_code_1[], mpiwhy_units[], mpiwhy_units_end[];
PARTS(DECLARE_PART)

#define LIST_PART(number, next, name) { name, mpiwhy_code_##number, mpiwhy_code_##next },
const struct image_part image_parts[] = { PARTS(LIST_PART){ NULL, NULL, NULL } };
const struct image_part image_fortran_data = { NULL, mpiwhy_units, mpiwhy_units_end };

__attribute__((visibility("default"))) bool (*const mpiwhy_linked_in)(void) = off_for_this_process;
