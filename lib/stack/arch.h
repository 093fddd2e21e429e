/* All that depends on the processor. Only x86-64 and aarch64 are known: elsewhere no register is,
 * and so there are no stacks. Async-signal-safe. */
#ifndef MPIWHY_STACK_ARCH_H
#define MPIWHY_STACK_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#include "stack/peek.h"

/* With a link register, a function saves its return address wherever it likes in its frame, after
 * its caller's frame pointer, or not at all. Otherwise that address is the frame's last word. */
#ifdef __aarch64__
enum { ARCH_REGISTERS = 32, ARCH_FRAME_POINTER = 29, ARCH_STACK_POINTER = 31 };
enum { ARCH_HAS_LINK_REGISTER = true };
#else
enum { ARCH_REGISTERS = 17, ARCH_FRAME_POINTER = 6, ARCH_STACK_POINTER = 7 };
enum { ARCH_HAS_LINK_REGISTER = false };
#endif

/* Numbered as in DWARF. */
struct registers {
    uint64_t pc, sp; /* where the stack pointer is not `known`, `sp` is the least that it can be */
    uint64_t values[ARCH_REGISTERS];
    uint32_t known; /* a bit for each value */
};

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

static inline uint64_t extend_sign(uint64_t value, unsigned bits)
{
    return bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

struct registers arch_registers_of_context(const void *ucontext);
struct registers arch_registers_at(uint64_t pc, uint64_t sp);

/* After a call through a wild pointer, steps back to the caller. False if that is not the case. */
bool arch_undo_wild_call(struct registers *registers);

/* Works out the frame pointer of `function`, which is at `registers`, from its code and its stack.
 * The kernel does not tell a sleeping thread's, and unoptimised code cannot be unwound without. */
bool arch_find_frame_pointer(struct registers *registers, uint64_t function,
                             struct peek_cache *cache);

/* Whether the call that returns there does not name the function that it calls. */
bool arch_called_through_pointer(uint64_t return_address);

/* A saved return address without the signature that pointer authentication puts in its top bits. */
static inline uint64_t arch_unsigned(uint64_t address)
{
#ifdef __aarch64__
    register uint64_t link __asm__("x30") = address;

    __asm__("hint 7" : "+r"(link)); /* xpaclri, which does nothing on older processors */
    return link;
#else
    return address;
#endif
}

/* The call whose return address lies at `slot`. ASan has no say in other functions' frames. */
__attribute__((no_sanitize("address"))) static inline uint64_t arch_site_at(uint64_t slot)
{
    return arch_unsigned(*(const uint64_t *)(uintptr_t)slot) - 1;
}

/* Where one of our own running functions keeps its return address, given its
 * __builtin_dwarf_cfa(). */
__attribute__((no_sanitize("address"))) static inline const uint64_t *
arch_return_slot(const void *cfa)
{
#ifdef __aarch64__
    const void *const *record = __builtin_frame_address(0);

    while (*record > (const void *)record && *record < cfa)
        record = *record;
    return (const uint64_t *)record + 1;
#else
    return (const uint64_t *)cfa - 1;
#endif
}

/* The registers of a caller at `pc`, as far as the return address that lies at `slot` tells. */
static inline struct registers arch_registers_above(uint64_t pc, uint64_t slot)
{
    struct registers registers = arch_registers_at(pc, slot + 8);

    if (ARCH_HAS_LINK_REGISTER) {
        registers.values[ARCH_FRAME_POINTER] = peek_word(slot - 8);
        registers.known = 1U << ARCH_FRAME_POINTER;
    }
    return registers;
}

#ifdef __aarch64__

/* If `pc` is the kernel's code for returning from a handler, which has no table, sets the registers
 * to those that the signal interrupted. */
bool arch_leave_handler(struct registers *registers, struct peek_cache *cache);

/* Steps out of a `function` that has left its return address in the link register, which the kernel
 * does not tell of a sleeping thread. Its frame ends at `end`. The step may pass over a caller. */
bool arch_leave_leaf(struct registers *registers, uint64_t function, uint64_t end,
                     struct peek_cache *cache);

#else
#define arch_leave_handler(registers, cache) false
#define arch_leave_leaf(registers, function, end, cache) false
#endif

#endif
