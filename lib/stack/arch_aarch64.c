#include "stack/arch.h"

#if defined(__aarch64__)

#include <signal.h>
#include <ucontext.h>

#include "stack/cfi.h"
#include "stack/image.h"

enum { LINK_REGISTER = 30, STUB_REGISTER = 17, STUB_LENGTH = 4, LOAD_DISTANCE = 8 };
enum { SCAN_BYTES_MAX = 256 * 1024, FRAME_BYTES_MAX = 1 << 30 };

struct registers arch_registers_at(uint64_t pc, uint64_t sp)
{
    struct registers registers = { .pc = pc, .sp = sp };

    registers_set(&registers, ARCH_STACK_POINTER, sp);
    return registers;
}

/* The kernel's and libc's contexts both start so. */
struct saved_registers {
    uint64_t values[ARCH_REGISTERS], pc;
};

static struct registers from_saved(const struct saved_registers *saved)
{
    struct registers registers = { .pc = saved->pc, .sp = saved->values[ARCH_STACK_POINTER] };

    for (int i = 0; i < ARCH_REGISTERS; i++)
        registers_set(&registers, i, saved->values[i]);
    return registers;
}

struct registers arch_registers_of_context(const void *ucontext)
{
    const mcontext_t *context = &((const ucontext_t *)ucontext)->uc_mcontext;
    struct saved_registers saved = { .values[ARCH_STACK_POINTER] = context->sp, .pc = context->pc };

    for (int i = 0; i <= LINK_REGISTER; i++)
        saved.values[i] = context->regs[i];
    return from_saved(&saved);
}

bool arch_leave_handler(struct registers *registers, struct peek_cache *cache)
{
    static const uint64_t calls_sigreturn = 0xd4000001d2801168; /* mov x8, #139; svc 0 */
    uint64_t start = registers->sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    struct saved_registers saved;
    uint64_t code;

    if (!peek_cached(cache, registers->pc, &code, sizeof code) || code != calls_sigreturn ||
        !peek(start, &saved, sizeof saved))
        return false;
    *registers = from_saved(&saved);
    return true;
}

static uint32_t bits(uint32_t instruction, int low, int count)
{
    return instruction >> low & ((1U << count) - 1);
}

/* Where a bl at `address` goes; 0 for any other instruction. */
static uint64_t direct_target(uint32_t instruction, uint64_t address)
{
    return bits(instruction, 26, 6) == 0x25
               ? address + 4 * extend_sign(bits(instruction, 0, 26), 26)
               : 0;
}

/* What an adrp and an ldr among `count` instructions from `start` leave in a register, which is how
 * a function of another object is reached. 0 if they do not. */
static uint64_t loaded_from_table(uint64_t start, int count, uint32_t number)
{
    uint32_t code[LOAD_DISTANCE];
    int at = peek(start, code, count * sizeof *code) ? count - 1 : -1;

    while (at >= 0 && !(bits(code[at], 22, 10) == 0x3e5 && bits(code[at], 0, 5) == number))
        at--;
    for (uint32_t load = at >= 0 ? code[at] : 0; at-- > 0;) {
        if ((code[at] & 0x9f000000) != 0x90000000 || bits(code[at], 0, 5) != bits(load, 5, 5))
            continue;
        uint64_t pages = extend_sign(bits(code[at], 5, 19) << 2 | bits(code[at], 29, 2), 21);
        return peek_word((((start + 4UL * at) >> 12) + pages) * 4096 + 8UL * bits(load, 10, 12));
    }
    return 0;
}

/* Past a stub in the procedure linkage table. */
static uint64_t final_target(uint64_t target)
{
    uint64_t behind_stub = loaded_from_table(target, STUB_LENGTH, STUB_REGISTER);

    return behind_stub ? behind_stub : target;
}

/* Whether `address` follows a call. `target` is 0 unless the code tells where that call went. */
static bool is_return_address(uint64_t address, uint64_t *target)
{
    uint32_t call;

    *target = 0;
    if (address < 1 << 16 || address % 4 || !peek(address - 4, &call, sizeof call))
        return false;
    bool is_indirect = (call & 0xfffffc1f) == 0xd63f0000; /* blr */
    *target = is_indirect ? loaded_from_table(address - 4 - 4 * LOAD_DISTANCE, LOAD_DISTANCE,
                                              bits(call, 5, 5))
                          : direct_target(call, address - 4);
    return (is_indirect || *target) && image_is_code(address);
}

bool arch_called_through_pointer(uint64_t return_address)
{
    uint64_t target;

    return is_return_address(return_address, &target) && !(target && image_is_code(target));
}

bool arch_undo_wild_call(struct registers *registers)
{
    uint64_t address = arch_unsigned(registers->values[LINK_REGISTER]), target;

    if (image_is_code(registers->pc) || !is_return_address(address, &target))
        return false;
    registers->pc = address - 1;
    return true;
}

/* The lowest frame record from `start` up: a frame pointer further up, and a return address. With a
 * `function`, that address follows a call to it or through a pointer. 0 if there is none. */
static uint64_t find_record(uint64_t start, uint64_t function, struct peek_cache *cache,
                            uint64_t *target)
{
    uint64_t record[2];

    for (uint64_t at = start;
         at - start < SCAN_BYTES_MAX && peek_cached(cache, at, record, sizeof record); at += 8)
        if ((!record[0] || record[0] - at - sizeof record < FRAME_BYTES_MAX) &&
            is_return_address(arch_unsigned(record[1]), target) &&
            (!function || !*target || final_target(*target) == function))
            return at;
    return 0;
}

bool arch_find_frame_pointer(struct registers *registers, uint64_t function,
                             struct peek_cache *cache)
{
    uint64_t target, record = find_record(registers->sp, function, cache, &target);

    if (record)
        registers_set(registers, ARCH_FRAME_POINTER, record);
    return record != 0;
}

/* The return address of the one call to `function` in `caller`; 0 if it has none, or several. */
static uint64_t find_only_call(uint64_t caller, uint64_t function, struct peek_cache *cache)
{
    const struct image *image = image_at(caller);
    struct cfi_frame frame;
    uint64_t found = 0;
    uint32_t code;

    if (!image || !cfi_find(image->unwind_index, caller, cache, &frame))
        return 0;
    for (uint64_t at = frame.function; at - frame.function < frame.function_bytes; at += 4) {
        if (at - frame.function > SCAN_BYTES_MAX || !peek_cached(cache, at, &code, sizeof code))
            return 0;
        uint64_t target = direct_target(code, at);
        if (!target || final_target(target) != function)
            continue;
        if (found)
            return 0;
        found = at + 4;
    }
    return found;
}

/* The first record above is the caller's, and the call before its return address names the caller.
 */
bool arch_leave_leaf(struct registers *registers, uint64_t function, uint64_t end,
                     struct peek_cache *cache)
{
    uint64_t caller, record = find_record(end, 0, cache, &caller);
    uint64_t address = record && caller ? find_only_call(final_target(caller), function, cache) : 0;

    if (address) {
        *registers = arch_registers_at(address, end);
        registers_set(registers, ARCH_FRAME_POINTER, record);
    } else if (record) {
        *registers = arch_registers_above(arch_unsigned(peek_word(record + 8)), record + 8);
    }
    return record != 0;
}

#endif
