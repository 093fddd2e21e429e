#include "stack/caller.h"

#include <ucontext.h>

#include "stack/interpreter.h"
#include "stack/memo.h"
#include "stack/stack.h"
#include "stack/unwinder.h"
#include "system/keep_errno.h"

/* What is known of a site: one of these, or the size of its frame in a binding. */
enum {
    SITE_FINAL = 1, /* the program's, or as far as one can get */
    SITE_SCRIPT = 2,
    SITE_MAY_GROW = 4, /* added to a size: the function has a frame pointer, so perhaps alloca */
    SITE_MARKS = 7,
};

enum { FRAME_BYTES_MAX = 1 << 20, GROWING_FRAME_BYTES_MAX = 2048, STEPS_MAX = 32 };

static struct memo known;
_Atomic uint64_t caller_shortcuts[CALLER_SHORTCUTS];

void caller_init(void)
{
    KEEP_ERRNO;

    stack_init();
    bindings_find();
}

/* The size of the frame that starts at `sp`, by unwinding from here with every register. */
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
    more = more && unwinder.sp > sp && peek_word(unwinder.sp - 8) - 1 == unwinder.address;
    return more ? unwinder.sp - sp : 0;
}

static uint64_t learn_frame(uint64_t site, uint64_t sp)
{
    struct registers registers = arch_registers_at(site, sp);
    struct unwinder unwinder;
    bool stepped = unwinder_start(&unwinder, &registers) && unwinder_step(&unwinder);

    if (unwinder.searched) {
        uint64_t size = measure_frame(sp);

        return size && size <= GROWING_FRAME_BYTES_MAX ? size | SITE_MAY_GROW : SITE_FINAL;
    }
    uint64_t size = unwinder.sp - sp;
    bool is_sound = stepped && size && size <= FRAME_BYTES_MAX && size % 8 == 0 &&
                    peek_word(unwinder.sp - 8) - 1 == unwinder.address;
    return is_sound ? size : SITE_FINAL;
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
    if (!(facts & SITE_MARKS))
        add_shortcut(site, facts);
    return facts;
}

/* A size is believed for callers that it has been right about before. Once wrong, never again. */
static bool has_not_grown(uint64_t site, uint64_t sp, uint64_t size)
{
    uint64_t pair = memo_mix(memo_mix(0, site), caller_before(sp + size)) | STACK_SCRIPT_BIT;

    if (memo_get(&known, pair))
        return true;
    if (memo_is_full(&known))
        return false;
    bool is_right = measure_frame(sp) == size;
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
        uint64_t size = facts & ~(uint64_t)SITE_MARKS;
        if (facts == SITE_FINAL || ((facts & SITE_MAY_GROW) && !has_not_grown(site, sp, size)))
            break;
        sp += size;
        site = caller_before(sp);
    }
    return site;
}
