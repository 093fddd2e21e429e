/* DWARF's call frame information, as .eh_frame holds it: where a function keeps its caller's
 * registers. Takes no lock and trusts no byte. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_CFI_H
#define MPIWHY_STACK_CFI_H

#include "stack/arch.h"

enum cfi_way {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* saved at `operand` from the frame's end */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION, /* `operand` is the address of the expression's length */
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    enum cfi_way way;
    int64_t operand;
};

struct cfi_row {
    uint64_t end_register; /* the frame ends at `end_offset` from it, */
    int64_t end_offset;
    uint64_t end_expression; /* unless this is set */
    struct cfi_rule rules[ARCH_REGISTERS];
};

struct cfi_frame {
    uint64_t function, function_bytes;
    uint64_t return_register;
    bool is_signal; /* its caller was interrupted */
    struct cfi_row row;
};

/* `index` is the .eh_frame_hdr of the object that holds `address`. False if it says nothing. */
bool cfi_find(uint64_t index, uint64_t address, struct peek_cache *cache, struct cfi_frame *frame);

/* What an expression may read. Each returns false if there is no such value. */
struct cfi_source {
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    bool (*read_word)(void *context, uint64_t address, uint64_t *value);
    void *context;
};

/* Starts with `*value` on the stack, and leaves the result there. Knows what compilers, linkers
 * and glibc write: sums, masks, shifts and comparisons of registers, constants and memory. */
bool cfi_evaluate(uint64_t expression, const struct cfi_source *source, struct peek_cache *cache,
                  uint64_t *value);

#endif
