#include "stack/arch.h"

#if defined(__x86_64__)

#include <string.h>
#include <ucontext.h>

#include "stack/image.h"

enum { PROGRAM_COUNTER = 16 };
enum { PROLOGUE_BYTES = 64, CALL_BYTES_MAX = 7, SCAN_BYTES_MAX = 256 * 1024 };

static const unsigned char endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

struct registers arch_registers_at(uint64_t pc, uint64_t sp)
{
    struct registers registers = { .pc = pc, .sp = sp };

    registers_set(&registers, PROGRAM_COUNTER, pc);
    registers_set(&registers, ARCH_STACK_POINTER, sp);
    return registers;
}

struct registers arch_registers_of_context(const void *ucontext)
{
    static const int places[ARCH_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    struct registers registers = { .pc = saved[REG_RIP], .sp = saved[REG_RSP] };

    for (int i = 0; i < ARCH_REGISTERS; i++)
        registers_set(&registers, i, saved[places[i]]);
    return registers;
}

static int64_t signed_32(const unsigned char *bytes)
{
    int32_t value;

    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Of "ff /2", which is a call through a register or memory; 0 for anything else. */
static int indirect_call_length(const unsigned char *code)
{
    int mode = code[1] >> 6;
    int base = code[1] & 7;
    bool indexed = mode != 3 && base == 4;

    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 2 || (mode == 0 && (indexed ? code[2] & 7 : base) == 5))
        return 6 + indexed;
    return 2 + indexed + (mode == 1);
}

/* Whether `address` follows a call. `target` is 0 unless the code tells where that call went. */
static bool is_return_address(uint64_t address, uint64_t *target)
{
    unsigned char code[CALL_BYTES_MAX + 1] = { 0 };
    const unsigned char *end = code + CALL_BYTES_MAX;
    bool is_call = false;

    *target = 0;
    if (address < 1 << 16 || address >> 56 || !peek(address - CALL_BYTES_MAX, code, CALL_BYTES_MAX))
        return false;
    if (end[-5] == 0xe8)
        *target = address + signed_32(end - 4);
    else if (end[-6] == 0xff && end[-5] == 0x15)
        *target = peek_word(address + signed_32(end - 4));
    for (int length = 2; length <= CALL_BYTES_MAX; length++)
        is_call |= indirect_call_length(end - length) == length;
    return (is_call || *target) && image_is_code(address);
}

bool arch_called_through_pointer(uint64_t return_address)
{
    uint64_t target;

    return is_return_address(return_address, &target) && !(target && image_is_code(target));
}

bool arch_undo_wild_call(struct registers *registers)
{
    uint64_t address = peek_word(registers->sp);
    uint64_t target;

    if (image_is_code(registers->pc) || !is_return_address(address, &target))
        return false;
    registers->pc = address - 1;
    registers->sp += 8;
    registers_set(registers, PROGRAM_COUNTER, registers->pc);
    registers_set(registers, ARCH_STACK_POINTER, registers->sp);
    return true;
}

/* Where a stub in the procedure linkage table leads; 0 if `address` is not one. */
static uint64_t stub_target(uint64_t address)
{
    unsigned char code[sizeof endbr64 + 7];
    size_t at = 0;

    if (!peek(address, code, sizeof code))
        return 0;
    if (memcmp(code, endbr64, sizeof endbr64) == 0)
        at += sizeof endbr64;
    at += code[at] == 0xf2;
    if (code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return peek_word(address + at + 6 + signed_32(code + at + 2));
}

/* Returns the length of one instruction of a prologue, and adds what it takes of the stack. */
static size_t prologue_step(const unsigned char *code, uint64_t *taken)
{
    size_t prefix = (code[0] & 0xf0) == 0x40;
    const unsigned char *op = code + prefix;

    if ((op[0] & 0xf8) == 0x50) { /* push */
        *taken += 8;
        return prefix + 1;
    }
    if (op[0] == 0x89 && op[1] >= 0xc0) /* mov between registers */
        return prefix + 2;
    if (code[0] == 0x48 && op[0] == 0x81 && op[1] == 0xec) { /* sub $n, %rsp */
        *taken += signed_32(op + 2);
        return 7;
    }
    if (code[0] == 0x48 && op[0] == 0x83 && (op[1] == 0xec || op[1] == 0xc4)) { /* or add */
        *taken += op[1] == 0xec ? (int8_t)op[2] : -(int8_t)op[2];
        return 4;
    }
    return memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
}

/* What a function puts below its return address at the least. */
static uint64_t least_frame_size(uint64_t function)
{
    unsigned char code[PROLOGUE_BYTES + 8] = { 0 };
    uint64_t taken = 0;
    size_t length = peek(function, code, PROLOGUE_BYTES);

    for (size_t at = 0; length && at < PROLOGUE_BYTES; at += length)
        length = prologue_step(code + at, &taken);
    return taken;
}

/* The frame pointer is the slot below the return address. Old return addresses litter a frame, so
 * the best is one from a call to this very function. Failing that, as after a call through a
 * pointer, it must lie just where the prologue says. */
bool arch_find_frame_pointer(struct registers *registers, uint64_t function,
                             struct peek_cache *cache)
{
    uint64_t first = registers->sp + least_frame_size(function);
    uint64_t found = 0;
    uint64_t word, target;

    for (uint64_t slot = first;
         slot - first < SCAN_BYTES_MAX && peek_cached(cache, slot, &word, sizeof word); slot += 8) {
        if (!is_return_address(word, &target))
            continue;
        bool is_exact = target == function || stub_target(target) == function;
        if (is_exact || slot == first)
            found = slot;
        if (is_exact)
            break;
    }
    if (found)
        registers_set(registers, ARCH_FRAME_POINTER, found - 8);
    return found != 0;
}

#endif
