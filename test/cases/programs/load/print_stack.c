/* Prints its callers as a log's `stack` field, as if the program were loaded at bias 0. */
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

void print_stack(void);

void print_stack(void)
{
    void *frames[16];
    int depth = backtrace(frames, 16);
    for (int i = 1; i < depth; i++)
        printf("%s0x%lx", i > 1 ? "," : "", (unsigned long)frames[i] - 1 - _r_debug.r_map->l_addr);
    fflush(stdout);
}
