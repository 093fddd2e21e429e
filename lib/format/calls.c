#include "format/calls.h"

#include <stddef.h>

struct call_facts {
    const char *name;
    uint16_t kind;
    uint16_t traits;
};

#define CALL_FACTS(number, Name, kind, traits) [number] = { "MPI_" #Name, kind, traits },
static const struct call_facts calls[] = { CALL_LIST(CALL_FACTS) };

static const struct call_facts *facts_of(uint32_t call)
{
    static const struct call_facts unknown = { "MPI_?", CALL_KIND_NONE, 0 };

    return call < sizeof calls / sizeof *calls && calls[call].name ? &calls[call] : &unknown;
}

const char *call_name(uint32_t call)
{
    return facts_of(call)->name;
}

enum call_kind call_kind(uint32_t call)
{
    return (enum call_kind)facts_of(call)->kind;
}

bool call_has(uint32_t call, unsigned traits)
{
    return (facts_of(call)->traits & traits) != 0;
}
