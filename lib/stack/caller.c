#include "stack/caller.h"

#include <ucontext.h>

#include "stack/interpreter.h"
#include "stack/memo.h"
#include "stack/stack.h"
#include "stack/unwinder.h"
#include "system/keep_errno.h"

/* What is known of a site: one of these, or the shape of its frame in a binding. That is its size
 * and, above SHAPE_SIZE_BITS, how much of it lies past its return address. */
enum {
    SITE_FINAL = 1, /* the program's, or as far as one can get */
    SITE_SCRIPT = 2,
    SITE_MAY_GROW = 4, /* added to a size: the function has a frame pointer, so perhaps alloca */
    SITE_MARKS = 7,
};

enum { SHAPE_SIZE_BITS = 32 };
enum { FRAME_BYTES_MAX = 1 << 20, GROWING_FRAME_BYTES_MAX = 2048, STEPS_MAX = 32 };

static struct memo known;
_Atomic uint64_t caller_shortcuts[CALLER_SHORTCUTS];

void caller_init(void)
{
    KEEP_ERRNO;

    stack_init();
    bindings_find();
}

/* Of the frame that started at `sp`, which the unwinder has just left; 0 if it cannot be used. */
static uint64_t shape_of(const struct unwinder *unwinder, uint64_t sp, uint64_t most_bytes)
{
    uint64_t size = unwinder->sp - sp, slot = unwinder_call_slot(unwinder);
    bool is_sound = size <= most_bytes && size % 8 == 0 && slot >= sp && slot < unwinder->sp &&
                    (unwinder->registers.known >> ARCH_STACK_POINTER & 1);

    return is_sound ? size | (unwinder->sp - slot - 8) << SHAPE_SIZE_BITS : 0;
}

static uint64_t site_above(uint64_t sp, uint64_t shape)
{
    return arch_site_at(sp + (uint32_t)shape - (shape >> SHAPE_SIZE_BITS) - 8);
}

/* The shape of the frame that starts at `sp`, by unwinding from here with every register. */
static __attribute__((noinline)) uint64_t measure_frame(uint64_t sp)
{
    KEEP_ERRNO;
    ucontext_t context = { 0 };
    struct unwinder unwinder;

    getcontext(&context);
    struct registers registers = arch_registers_of_context(&context);
    bool more = unwinder_start(&unwinder, &registers);
    for (int i = 0; more && unwinder.sp <= sp && i < STEPS_MAX; i++)
        more = unwinder_step(&unwinder);
    return more ? shape_of(&unwinder, sp, GROWING_FRAME_BYTES_MAX) : 0;
}

static uint64_t learn_frame(uint64_t site, uint64_t sp)
{
    struct registers registers = arch_registers_at(site, sp);
    struct unwinder unwinder;
    bool stepped = unwinder_start(&unwinder, &registers) && unwinder_step(&unwinder);
    uint64_t shape = unwinder.searched ? measure_frame(sp)
                     : stepped         ? shape_of(&unwinder, sp, FRAME_BYTES_MAX)
                                       : 0;

    return !shape ? SITE_FINAL : unwinder.searched ? shape | SITE_MAY_GROW : shape;
}

/* The first site to want a slot keeps it, so that two of them do not write it in turn. */
static void add_shortcut(uint64_t site, uint64_t size)
{
    uint64_t unused = 0;

    if (size >> CALLER_SIZE_BITS == 0 && site >> (64 - CALLER_SIZE_BITS) == 0)
        atomic_compare_exchange_strong(&caller_shortcuts[site % CALLER_SHORTCUTS], &unused,
                                       site << CALLER_SIZE_BITS | size);
}

static __attribute__((noinline)) uint64_t learn_site(uint64_t site, uint64_t sp)
{
    KEEP_ERRNO;

    if (memo_is_full(&known))
        return SITE_FINAL;
    enum binding binding = bindings_check(image_at(site));
    uint64_t facts = binding == BINDING_COMPILED ? learn_frame(site, sp)
                     : binding == BINDING_SCRIPT ? SITE_SCRIPT
                                                 : SITE_FINAL;
    memo_put(&known, site, facts);
    if (!(facts & SITE_MARKS) && !ARCH_HAS_LINK_REGISTER)
        add_shortcut(site, facts);
    return facts;
}

/* A shape is believed for callers that it has been right about before. Once wrong, never again. */
static bool has_not_grown(uint64_t site, uint64_t sp, uint64_t shape)
{
    uint64_t pair = memo_mix(memo_mix(0, site), site_above(sp, shape)) | STACK_SCRIPT_BIT;

    if (memo_get(&known, pair))
        return true;
    if (memo_is_full(&known))
        return false;
    bool is_right = measure_frame(sp) == shape;
    memo_put(&known, is_right ? pair : site, SITE_FINAL);
    return is_right;
}

uint64_t caller_site_slowly(uint64_t site, uint64_t sp)
{
    for (int i = 0; i < STEPS_MAX && bindings_may_hold(site); i++) {
        uint64_t facts = memo_get(&known, site);

        if (!facts)
            facts = learn_site(site, sp);
        if (facts == SITE_SCRIPT) {
            uint64_t line = interpreter_site();

            return line ? line : site;
        }
        uint64_t shape = facts & ~(uint64_t)SITE_MARKS;
        if (facts == SITE_FINAL || ((facts & SITE_MAY_GROW) && !has_not_grown(site, sp, shape)))
            break;
        site = site_above(sp, shape);
        sp += (uint32_t)shape;
    }
    return site;
}
