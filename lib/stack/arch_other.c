#include "stack/arch.h"

#if !defined(__x86_64__) && !defined(__aarch64__)

struct registers arch_registers_of_context(const void *ucontext)
{
    (void)ucontext;
    return (struct registers){ 0 };
}

struct registers arch_registers_at(uint64_t pc, uint64_t sp)
{
    return (struct registers){ .pc = pc, .sp = sp };
}

bool arch_called_through_pointer(uint64_t return_address)
{
    (void)return_address;
    return false;
}

bool arch_undo_wild_call(struct registers *registers)
{
    (void)registers;
    return false;
}

bool arch_find_frame_pointer(struct registers *registers, uint64_t function,
                             struct peek_cache *cache)
{
    (void)registers;
    (void)function;
    (void)cache;
    return false;
}

#endif
