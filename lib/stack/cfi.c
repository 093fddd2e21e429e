#include "stack/cfi.h"

#include <string.h>

enum { ENTRY_BYTES_MAX = 1 << 20, REMEMBERED_MAX = 4, OPERANDS_MAX = 8 };

/* How an address is stored. */
enum { SIZE_MASK = 0x07, IS_SIGNED = 0x08, BASE_MASK = 0x70, FROM_HERE = 0x10 };

/* clang-format off */
enum {
    CFA_nop, CFA_set_loc, CFA_advance_loc1, CFA_advance_loc2, CFA_advance_loc4,
    CFA_offset_extended, CFA_restore_extended, CFA_undefined, CFA_same_value, CFA_register,
    CFA_remember_state, CFA_restore_state, CFA_def_cfa, CFA_def_cfa_register, CFA_def_cfa_offset,
    CFA_def_cfa_expression, CFA_expression, CFA_offset_extended_sf, CFA_def_cfa_sf,
    CFA_def_cfa_offset_sf, CFA_val_offset, CFA_val_offset_sf, CFA_val_expression,
    CFA_negate_ra_state = 0x2d, CFA_GNU_args_size,
    CFA_advance_loc = 0x40, CFA_offset = 0x80, CFA_restore = 0xc0,
};

enum {
    OP_deref = 0x06, OP_const1u = 0x08, OP_const8s = 0x0f, OP_constu, OP_consts, OP_drop = 0x13,
    OP_and = 0x1a, OP_minus = 0x1c, OP_mul = 0x1e, OP_plus = 0x22, OP_plus_uconst, OP_shl,
    OP_ge = 0x2a, OP_lit0 = 0x30, OP_lit31 = 0x4f, OP_breg0 = 0x70, OP_breg31 = 0x8f,
};
/* clang-format on */

/* Past its end, or at a byte that cannot be read, it gives zeros and fails. */
struct reader {
    struct peek_cache *cache;
    uint64_t at, end;
    bool failed;
};

/* What a CIE says for all its functions. */
struct common {
    uint64_t code_unit;
    int64_t data_unit;
    unsigned encoding;
    bool has_augmentation;
    struct cfi_row first_row;
};

static uint64_t read_fixed(struct reader *reader, unsigned size, bool is_signed)
{
    unsigned char bytes[sizeof(uint64_t)] = { 0 };
    uint64_t value = 0;

    reader->failed |=
        reader->at + size > reader->end || !peek_cached(reader->cache, reader->at, bytes, size);
    reader->at += size;
    for (unsigned i = size; !reader->failed && i-- > 0;)
        value = value << 8 | bytes[i];
    return is_signed ? extend_sign(value, 8 * size) : value;
}

static unsigned read_byte(struct reader *reader)
{
    return (unsigned)read_fixed(reader, 1, false);
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned bits = 0;

    for (unsigned byte = 0x80; (byte & 0x80) && bits < 64; bits += 7) {
        byte = read_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << bits;
    }
    return is_signed ? extend_sign(value, bits) : value;
}

static uint64_t read_address(struct reader *reader, unsigned encoding)
{
    uint64_t base = (encoding & BASE_MASK) == FROM_HERE ? reader->at : 0;
    unsigned size = encoding & SIZE_MASK;

    if (size == 1)
        return base + read_leb128(reader, encoding & IS_SIGNED);
    return base + read_fixed(reader, size == 2 ? 2 : size == 3 ? 4 : 8, encoding & IS_SIGNED);
}

/* Passes over a length and that many bytes, and returns where the length was. */
static uint64_t skip_block(struct reader *reader)
{
    uint64_t start = reader->at;
    uint64_t length = read_leb128(reader, false);

    reader->failed |= length > reader->end - reader->at;
    reader->at += length;
    return start;
}

static struct reader open_entry(struct peek_cache *cache, uint64_t address)
{
    struct reader reader = { cache, address, UINT64_MAX, false };
    uint64_t length = read_fixed(&reader, 4, false);

    reader.failed |= length > ENTRY_BYTES_MAX;
    reader.end = reader.at + length;
    return reader;
}

static void set_rule(struct cfi_row *row, uint64_t number, enum cfi_way way, uint64_t operand)
{
    if (number < ARCH_REGISTERS)
        row->rules[number] = (struct cfi_rule){ way, (int64_t)operand };
}

static uint64_t read_offset(struct reader *reader, const struct common *common, bool is_signed)
{
    return read_leb128(reader, is_signed) * (uint64_t)common->data_unit;
}

/* The instructions that name a register. */
static void change_register(struct reader *reader, const struct common *common, unsigned operation,
                            uint64_t number, struct cfi_row *row)
{
    switch (operation) {
    case CFA_offset:
    case CFA_offset_extended:
    case CFA_offset_extended_sf:
        set_rule(row, number, CFI_AT_OFFSET,
                 read_offset(reader, common, operation == CFA_offset_extended_sf));
        break;
    case CFA_val_offset:
    case CFA_val_offset_sf:
        set_rule(row, number, CFI_IS_OFFSET,
                 read_offset(reader, common, operation == CFA_val_offset_sf));
        break;
    case CFA_restore:
    case CFA_restore_extended:
        if (number < ARCH_REGISTERS)
            row->rules[number] = common->first_row.rules[number];
        break;
    case CFA_undefined:
    case CFA_same_value:
        set_rule(row, number, operation == CFA_undefined ? CFI_UNDEFINED : CFI_SAME, 0);
        break;
    case CFA_register:
        set_rule(row, number, CFI_IN_REGISTER, read_leb128(reader, false));
        break;
    case CFA_expression:
    case CFA_val_expression:
        set_rule(row, number, operation == CFA_expression ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION,
                 skip_block(reader));
        break;
    case CFA_def_cfa:
    case CFA_def_cfa_sf:
        row->end_offset = (int64_t)(operation == CFA_def_cfa ? read_leb128(reader, false)
                                                             : read_offset(reader, common, true));
        /* fall through */
    case CFA_def_cfa_register:
        row->end_register = number;
        row->end_expression = 0;
        break;
    default:
        reader->failed = true;
    }
}

/* Follows the instructions from the code at `here` until they have covered `address`. */
static bool run(struct reader *reader, const struct common *common, uint64_t here, uint64_t address,
                struct cfi_row *row)
{
    struct cfi_row remembered[REMEMBERED_MAX];
    size_t depth = 0;

    while (!reader->failed && reader->at < reader->end && here <= address) {
        unsigned byte = read_byte(reader);
        unsigned operation = byte & 0xc0 ? byte & 0xc0 : byte;

        if (operation == CFA_advance_loc)
            here += (byte & 0x3f) * common->code_unit;
        else if (operation >= CFA_advance_loc1 && operation <= CFA_advance_loc4)
            here +=
                read_fixed(reader, 1U << (operation - CFA_advance_loc1), false) * common->code_unit;
        else if (operation == CFA_set_loc)
            here = read_address(reader, common->encoding);
        else if (operation == CFA_remember_state && depth < REMEMBERED_MAX)
            remembered[depth++] = *row;
        else if (operation == CFA_restore_state && depth > 0)
            *row = remembered[--depth];
        else if (operation == CFA_def_cfa_offset)
            row->end_offset = (int64_t)read_leb128(reader, false);
        else if (operation == CFA_def_cfa_offset_sf)
            row->end_offset = (int64_t)read_offset(reader, common, true);
        else if (operation == CFA_def_cfa_expression)
            row->end_expression = skip_block(reader);
        else if (operation == CFA_GNU_args_size)
            read_leb128(reader, false);
        else if (operation != CFA_nop && operation != CFA_negate_ra_state)
            change_register(reader, common, operation,
                            byte & 0xc0 ? byte & 0x3f : read_leb128(reader, false), row);
    }
    return !reader->failed;
}

static bool read_common(struct reader reader, struct common *common, struct cfi_frame *frame)
{
    char letters[8] = "";

    if (read_fixed(&reader, 4, false) != 0)
        return false;
    unsigned version = read_byte(&reader);
    for (size_t i = 0; (letters[i] = (char)read_byte(&reader)); i++)
        if (i + 1 == sizeof letters)
            return false;
    common->code_unit = read_leb128(&reader, false);
    common->data_unit = (int64_t)read_leb128(&reader, true);
    frame->return_register = version == 1 ? read_byte(&reader) : read_leb128(&reader, false);
    frame->is_signal = strchr(letters, 'S');
    common->has_augmentation = letters[0] == 'z';
    if (common->has_augmentation) {
        struct reader data = reader;

        skip_block(&reader);
        read_leb128(&data, false);
        for (const char *letter = letters; *letter; letter++) {
            unsigned encoding = strchr("LPR", *letter) ? read_byte(&data) : 0;

            if (*letter == 'P')
                read_address(&data, encoding);
            if (*letter == 'R')
                common->encoding = encoding;
        }
    }
    return frame->return_register < ARCH_REGISTERS &&
           run(&reader, common, 0, UINT64_MAX, &common->first_row);
}

/* The entry of the last function that starts at or before `address`, or 0. */
static uint64_t search_index(uint64_t index, uint64_t address, struct peek_cache *cache)
{
    /* The one encoding that linkers write: sorted pairs of 32-bit offsets follow the head. */
    static const unsigned char format[] = { 1, 0x1b, 0x03, 0x3b };
    struct {
        unsigned char format[sizeof format];
        int32_t entries;
        uint32_t count;
    } head;
    int32_t pair[2];
    uint64_t found = 0;

    if (!peek_cached(cache, index, &head, sizeof head) ||
        memcmp(head.format, format, sizeof format) != 0)
        return 0;
    for (uint64_t low = 0, high = head.count; low < high;) {
        uint64_t middle = (low + high) / 2;

        if (!peek_cached(cache, index + sizeof head + middle * sizeof pair, pair, sizeof pair))
            return 0;
        if (index + pair[0] <= address) {
            found = index + pair[1];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

bool cfi_find(uint64_t index, uint64_t address, struct peek_cache *cache, struct cfi_frame *frame)
{
    struct reader reader = open_entry(cache, search_index(index, address, cache));
    struct common common = { 0 };
    uint64_t common_entry = reader.at;

    common_entry -= read_fixed(&reader, 4, false);
    if (reader.failed || !read_common(open_entry(cache, common_entry), &common, frame))
        return false;
    frame->function = read_address(&reader, common.encoding);
    frame->function_bytes = read_address(&reader, common.encoding & ~BASE_MASK);
    if (address - frame->function >= frame->function_bytes)
        return false;
    if (common.has_augmentation)
        skip_block(&reader);
    frame->row = common.first_row;
    return run(&reader, &common, frame->function, address, &frame->row);
}

static bool combine(unsigned operation, uint64_t *left, uint64_t right)
{
    if (operation == OP_and)
        *left &= right;
    else if (operation == OP_minus)
        *left -= right;
    else if (operation == OP_mul)
        *left *= right;
    else if (operation == OP_plus)
        *left += right;
    else if (operation == OP_shl)
        *left <<= right & 63;
    else if (operation == OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return operation == OP_drop;
    return true;
}

bool cfi_evaluate(uint64_t expression, const struct cfi_source *source, struct peek_cache *cache,
                  uint64_t *value)
{
    struct reader reader = { cache, expression, UINT64_MAX, false };
    uint64_t length = read_leb128(&reader, false);
    uint64_t stack[1 + OPERANDS_MAX] = { 0, *value };
    uint64_t *top = &stack[1];

    for (reader.end = reader.at + length; !reader.failed && reader.at < reader.end;) {
        unsigned operation = read_byte(&reader);

        if (top == &stack[OPERANDS_MAX])
            return false;
        if (operation >= OP_lit0 && operation <= OP_lit31) {
            *++top = operation - OP_lit0;
        } else if (operation >= OP_const1u && operation <= OP_const8s) {
            *++top = read_fixed(&reader, 1U << (operation - OP_const1u) / 2, operation & 1);
        } else if (operation == OP_constu || operation == OP_consts) {
            *++top = read_leb128(&reader, operation == OP_consts);
        } else if (operation >= OP_breg0 && operation <= OP_breg31) {
            reader.failed |= !source->read_register(source->context, operation - OP_breg0, ++top);
            *top += read_leb128(&reader, true);
        } else if (operation == OP_plus_uconst) {
            *top += read_leb128(&reader, false);
        } else if (operation == OP_deref) {
            reader.failed |= !source->read_word(source->context, *top, top);
        } else if (top == stack || !combine(operation, top - 1, *top)) {
            return false;
        } else {
            top--;
        }
    }
    *value = *top;
    return !reader.failed && top != stack;
}
