#include "stack/unwinder.h"

#include <string.h>

#include "stack/image.h"

/* Exported for those who bring their own tables, as perf does, but declared in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

/* .eh_frame_hdr in the one encoding that linkers write. Pairs of 32-bit offsets follow. */
struct unwind_index {
    unsigned char format[4];
    int32_t frames;
    uint32_t count;
};

static const unsigned char index_format[] = { 1, 0x1b, 0x03, 0x3b };

static unw_addr_space_t _Atomic own_space;

/* A step from a made-up stack and frame pointer, through memory in which each word holds its own
 * address plus MADE_UP_LOAD, shows how a frame is laid out. */
#define MADE_UP_SP (UINT64_C(2) << 59)
#define MADE_UP_FP (UINT64_C(4) << 59)
#define MADE_UP_LOAD (UINT64_C(8) << 59)

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct unwinder *unwinder = context;
    const struct image *image = image_at(address);
    struct unwind_index index;

    if (!image || !peek_cached(&unwinder->cache, image->unwind_index, &index, sizeof index) ||
        memcmp(index.format, index_format, sizeof index_format) != 0)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = image->start,
        .end_ip = image->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = { .segbase = image->unwind_index,
                   .table_data = image->unwind_index + sizeof index,
                   .table_len = index.count },
    };
    int status = search_unwind_table(space, address, &table, info, need_unwind_info, context);
    if (status == 0)
        unwinder->function = info->start_ip;
    return status;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space;
    (void)info;
    (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space;
    (void)list;
    (void)context;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context)
{
    struct unwinder *unwinder = context;

    (void)space;
    if (!write && unwinder->registers.sp == MADE_UP_SP && address >= MADE_UP_SP / 2) {
        *value = address + MADE_UP_LOAD;
        return 0;
    }
    return !write && peek_cached(&unwinder->cache, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *context)
{
    struct unwinder *unwinder = context;

    (void)space;
    if (write || (unsigned)number >= ARCH_REGISTERS || !(unwinder->registers.known >> number & 1)) {
        unwinder->lacks_register = true;
        return -UNW_EBADREG;
    }
    *value = unwinder->registers.values[number];
    return 0;
}

void unwinder_init(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    unw_addr_space_t space = own_space ? NULL : unw_create_addr_space(&accessors, 0);

    if (space) {
        /* A cache would need a lock, and would go stale when a library is unloaded. */
        unw_set_caching_policy(space, UNW_CACHE_NONE);
        own_space = space;
    }
}

static bool place_cursor(struct unwinder *unwinder)
{
    return unw_init_remote(&unwinder->cursor, own_space, unwinder) == 0;
}

bool unwinder_start(struct unwinder *unwinder, const struct registers *registers)
{
    memset(unwinder->cache.addresses, 0, sizeof unwinder->cache.addresses);
    unwinder->registers = *registers;
    unwinder->address = registers->pc;
    unwinder->sp = registers->sp;
    unwinder->searched = false;
    return own_space && registers->known && place_cursor(unwinder);
}

static bool step_cursor(struct unwinder *unwinder)
{
    unwinder->function = 0;
    unwinder->lacks_register = false;
    return unw_step(&unwinder->cursor) > 0;
}

static bool step_after_search(struct unwinder *unwinder)
{
    if (!unwinder->lacks_register || !unwinder->function)
        return false;
    unwinder->searched = true;
    unwinder->registers = arch_registers_at(unwinder->address, unwinder->sp);
    return arch_find_frame_pointer(&unwinder->registers, unwinder->function, &unwinder->cache) &&
           place_cursor(unwinder) && step_cursor(unwinder);
}

bool unwinder_step(struct unwinder *unwinder)
{
    unw_word_t pc, sp;

    if (!step_cursor(unwinder) && !step_after_search(unwinder))
        return false;
    if (unw_get_reg(&unwinder->cursor, UNW_REG_IP, &pc) != 0 ||
        unw_get_reg(&unwinder->cursor, UNW_REG_SP, &sp) != 0 || pc == 0)
        return false;
    /* With no table libunwind follows frame pointers, which may be anything. */
    if (!unwinder->function && !image_is_code(pc))
        return false;
    /* A frame that a signal interrupted made no call. */
    unwinder->address = unw_is_signal_frame(&unwinder->cursor) > 0 ? pc : pc - 1;
    unwinder->sp = sp;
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
    unw_word_t pc, end, fp;

    registers.values[ARCH_FRAME_POINTER] = MADE_UP_FP;
    registers.known |= registers.known ? 1U << ARCH_FRAME_POINTER : 0;
    if (!unwinder_start(&unwinder, &registers) || !step_cursor(&unwinder) || !unwinder.function ||
        unw_get_reg(&unwinder.cursor, UNW_REG_IP, &pc) != 0 ||
        unw_get_reg(&unwinder.cursor, UNW_REG_SP, &end) != 0 ||
        unw_get_reg(&unwinder.cursor, ARCH_FRAME_POINTER, &fp) != 0 || pc != end - 8 + MADE_UP_LOAD)
        return (struct frame_layout){ 0 };

    enum frame_base base = is_near(end, MADE_UP_SP)                  ? FRAME_FROM_SP
                           : is_near(end, MADE_UP_FP)                ? FRAME_FROM_FP
                           : is_near(end, MADE_UP_FP + MADE_UP_LOAD) ? FRAME_REALIGNED
                                                                     : FRAME_UNKNOWN;
    int64_t saved_fp = (int64_t)(fp - MADE_UP_LOAD - (base == FRAME_REALIGNED ? MADE_UP_FP : end));

    if (fp != MADE_UP_FP && saved_fp != (int16_t)saved_fp)
        return (struct frame_layout){ 0 };
    return (struct frame_layout){ (int32_t)end, (int16_t)saved_fp, base, fp != MADE_UP_FP };
}
