#include "stack/unwinder.h"

#include <string.h>

#include "stack/cfi.h"
#include "stack/image.h"

enum { UNTABLED_FRAME_BYTES_MAX = 16 * 1024 };

/* A step from a made-up stack and frame pointer, through memory in which each word holds its own
 * address plus MADE_UP_LOAD, shows how a frame is laid out. */
#define MADE_UP_SP (UINT64_C(2) << 59)
#define MADE_UP_FP (UINT64_C(4) << 59)
#define MADE_UP_LOAD (UINT64_C(8) << 59)

static bool read_word(void *context, uint64_t address, uint64_t *value)
{
    struct unwinder *unwinder = context;

    if (unwinder->registers.sp == MADE_UP_SP && address >= MADE_UP_SP / 2) {
        *value = address + MADE_UP_LOAD;
        return true;
    }
    return peek_cached(&unwinder->cache, address, value, sizeof *value);
}

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    struct unwinder *unwinder = context;

    if (number >= ARCH_REGISTERS || !(unwinder->registers.known >> number & 1)) {
        unwinder->lacks_register = true;
        return false;
    }
    *value = unwinder->registers.values[number];
    return true;
}

static bool evaluate(struct unwinder *unwinder, uint64_t expression, uint64_t *value)
{
    const struct cfi_source source = { read_register, read_word, unwinder };

    return cfi_evaluate(expression, &source, &unwinder->cache, value);
}

/* What the caller had in a register, given the end of this frame. */
static bool recover(struct unwinder *unwinder, const struct cfi_row *row, uint64_t number,
                    uint64_t end, uint64_t *value)
{
    uint64_t operand = (uint64_t)row->rules[number].operand;

    *value = end;
    switch (row->rules[number].way) {
    case CFI_SAME:
        return number == ARCH_STACK_POINTER || read_register(unwinder, number, value);
    case CFI_AT_OFFSET:
        return read_word(unwinder, end + operand, value);
    case CFI_IS_OFFSET:
        *value += operand;
        return true;
    case CFI_IN_REGISTER:
        return read_register(unwinder, operand, value);
    case CFI_AT_EXPRESSION:
        return evaluate(unwinder, operand, value) && read_word(unwinder, *value, value);
    case CFI_IS_EXPRESSION:
        return evaluate(unwinder, operand, value);
    default:
        return false;
    }
}

/* With a link register, the frame pointer is the place where the caller's is saved. That serves
 * where the stack pointer is unknown, or the frame's size depends on the length of vectors. */
static bool find_end(struct unwinder *unwinder, const struct cfi_row *row, uint64_t *end)
{
    const struct cfi_rule *saved_fp = &row->rules[ARCH_FRAME_POINTER];

    if (row->end_expression ? evaluate(unwinder, row->end_expression, end)
                            : read_register(unwinder, row->end_register, end)) {
        *end += row->end_expression ? 0 : (uint64_t)row->end_offset;
        return true;
    }
    if (!ARCH_HAS_LINK_REGISTER || saved_fp->way != CFI_AT_OFFSET ||
        !read_register(unwinder, ARCH_FRAME_POINTER, end))
        return false;
    *end -= (uint64_t)saved_fp->operand;
    return true;
}

static bool step_by_table(struct unwinder *unwinder, const struct cfi_frame *frame)
{
    const struct cfi_row *row = &frame->row;
    const struct cfi_rule *saved_pc = &row->rules[frame->return_register];
    uint64_t end = 0, pc, sp;

    unwinder->lacks_register = false;
    if (!find_end(unwinder, row, &end))
        return false;
    if (!recover(unwinder, row, frame->return_register, end, &pc))
        return saved_pc->way == CFI_SAME &&
               arch_leave_leaf(&unwinder->registers, frame->function, end, &unwinder->cache);
    pc = unwinder->registers.sp == MADE_UP_SP ? pc : arch_unsigned(pc);
    if (!recover(unwinder, row, ARCH_STACK_POINTER, end, &sp) ||
        (pc == unwinder->registers.pc && sp == unwinder->registers.sp))
        return false;
    unwinder->slot = saved_pc->way == CFI_AT_OFFSET ? end + (uint64_t)saved_pc->operand : 0;

    struct registers caller = arch_registers_at(pc, sp);

    for (uint64_t i = 0; i < ARCH_REGISTERS; i++)
        if (!(caller.known >> i & 1) && recover(unwinder, row, i, end, &caller.values[i]))
            caller.known |= UINT64_C(1) << i;
    unwinder->registers = caller;
    return true;
}

static bool step_after_search(struct unwinder *unwinder, const struct cfi_frame *frame)
{
    if (!unwinder->lacks_register)
        return false;
    unwinder->searched = true;
    unwinder->registers = arch_registers_at(unwinder->address, unwinder->sp);
    return arch_find_frame_pointer(&unwinder->registers, frame->function, &unwinder->cache) &&
           step_by_table(unwinder, frame);
}

/* For code with no table. What looks like a frame pointer there may be anything. */
static bool step_by_frame_pointer(struct unwinder *unwinder)
{
    uint64_t fp, outer_fp, pc;

    if (!read_register(unwinder, ARCH_FRAME_POINTER, &fp) ||
        fp - unwinder->sp > UNTABLED_FRAME_BYTES_MAX || !read_word(unwinder, fp, &outer_fp) ||
        !read_word(unwinder, fp + 8, &pc) || !image_is_code(arch_unsigned(pc)))
        return false;
    unwinder->slot = fp + 8;
    unwinder->registers = arch_registers_above(arch_unsigned(pc), unwinder->slot);
    unwinder->registers.values[ARCH_FRAME_POINTER] = outer_fp;
    unwinder->registers.known |= 1U << ARCH_FRAME_POINTER;
    return true;
}

static bool find_frame(struct unwinder *unwinder, struct cfi_frame *frame)
{
    const struct image *image = image_at(unwinder->address);

    return image && cfi_find(image->unwind_index, unwinder->address, &unwinder->cache, frame);
}

bool unwinder_start(struct unwinder *unwinder, const struct registers *registers)
{
    memset(unwinder->cache.addresses, 0, sizeof unwinder->cache.addresses);
    unwinder->registers = *registers;
    unwinder->address = registers->pc;
    unwinder->sp = registers->sp;
    unwinder->searched = false;
    return registers->known;
}

bool unwinder_step(struct unwinder *unwinder)
{
    struct cfi_frame frame;
    bool was_interrupted = arch_leave_handler(&unwinder->registers, &unwinder->cache);

    unwinder->slot = 0;
    if (!was_interrupted) {
        bool has_table = find_frame(unwinder, &frame);
        bool stepped = has_table
                           ? step_by_table(unwinder, &frame) || step_after_search(unwinder, &frame)
                           : step_by_frame_pointer(unwinder);
        if (!stepped)
            return false;
        was_interrupted = has_table && frame.is_signal;
    }
    if (unwinder->registers.pc == 0)
        return false;
    /* A frame that a signal interrupted made no call. */
    unwinder->address = unwinder->registers.pc - !was_interrupted;
    unwinder->sp = unwinder->registers.sp;
    return true;
}

static bool is_near(uint64_t value, uint64_t base)
{
    return (int64_t)(value - base) == (int32_t)(value - base);
}

struct frame_layout unwinder_frame_layout(uint64_t address)
{
    struct registers registers = arch_registers_at(address, MADE_UP_SP);
    struct unwinder unwinder;
    struct cfi_frame frame;
    uint64_t end, fp;

    registers.values[ARCH_FRAME_POINTER] = MADE_UP_FP;
    registers.known |= registers.known ? 1U << ARCH_FRAME_POINTER : 0;
    if (!unwinder_start(&unwinder, &registers) || !find_frame(&unwinder, &frame) ||
        !step_by_table(&unwinder, &frame) || !read_register(&unwinder, ARCH_STACK_POINTER, &end) ||
        !read_register(&unwinder, ARCH_FRAME_POINTER, &fp) ||
        unwinder.registers.pc != (ARCH_HAS_LINK_REGISTER ? unwinder.slot : end - 8) + MADE_UP_LOAD)
        return (struct frame_layout){ 0 };

    enum frame_base base = is_near(end, MADE_UP_SP)                  ? FRAME_FROM_SP
                           : is_near(end, MADE_UP_FP)                ? FRAME_FROM_FP
                           : is_near(end, MADE_UP_FP + MADE_UP_LOAD) ? FRAME_REALIGNED
                                                                     : FRAME_UNKNOWN;
    int64_t saved_fp = (int64_t)(fp - MADE_UP_LOAD - (base == FRAME_REALIGNED ? MADE_UP_FP : end));

    if (ARCH_HAS_LINK_REGISTER) {
        saved_fp = (int64_t)(unwinder.slot - 8 - (base == FRAME_FROM_SP ? MADE_UP_SP : MADE_UP_FP));
        if (saved_fp != (int16_t)saved_fp ||
            (fp != MADE_UP_FP && fp != unwinder.slot - 8 + MADE_UP_LOAD))
            return (struct frame_layout){ 0 };
    }
    if (fp != MADE_UP_FP && saved_fp != (int16_t)saved_fp)
        return (struct frame_layout){ 0 };
    return (struct frame_layout){ (int32_t)end, (int16_t)saved_fp, base, fp != MADE_UP_FP };
}
