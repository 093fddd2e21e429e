#include "support/unoptimised.h"

#include <alloca.h>
#include <stddef.h>
#include <unistd.h>

static void *some_return_address(void)
{
    return __builtin_return_address(0);
}

static void unoptimised_inner(int descriptor, size_t litter)
{
    void **words = litter ? alloca(litter * sizeof *words) : NULL;
    char byte;

    for (size_t i = 8; i < litter; i++)
        words[i] = some_return_address();
    for (size_t i = 0; i < 8 && i < litter; i++)
        words[i] = NULL;
    if (read(descriptor, &byte, 1) != 1)
        _exit(1);
}

void unoptimised_plain(int descriptor)
{
    unoptimised_inner(descriptor, 0);
}

void unoptimised_by_pointer(int descriptor)
{
    void (*volatile inner)(int, size_t) = unoptimised_inner;

    inner(descriptor, 0);
}

void unoptimised_littered(int descriptor)
{
    unoptimised_inner(descriptor, 500);
}
