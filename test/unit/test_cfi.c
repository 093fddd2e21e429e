#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>

#include "stack/cfi.h"
#include "stack/frames.h"
#include "stack/image.h"
#include "unit.h"

static uint64_t ours[STACK_MAX_FRAMES];
static void *theirs[STACK_MAX_FRAMES];
static size_t our_count, their_count;

static void take_both(int signal)
{
    (void)signal;
    our_count = frames_of_self(ours);
    their_count = (size_t)backtrace(theirs, STACK_MAX_FRAMES);
}

static __attribute__((noinline)) int compare(const void *a, const void *b)
{
    _Alignas(128) volatile char realigned[128] = { 0 };
    volatile char *grown = __builtin_alloca(*(const size_t *)a + *(const size_t *)b);

    grown[0] = realigned[0];
    raise(SIGUSR1);
    return grown[0];
}

START_TEST(a_stack_through_a_signal_and_libc_is_that_of_libgcc)
{
    size_t sizes[] = { 100, 200 };

    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = take_both }, NULL);
    qsort(sizes, 2, sizeof *sizes, compare);
    ck_assert_uint_ge(their_count, 8);
    /* From the outermost frame to the handler's caller. An interrupted frame made no call. */
    for (size_t i = 1; i + 2 < their_count; i++) {
        ck_assert_uint_le(i, our_count);
        ck_assert_uint_le((uintptr_t)theirs[their_count - i] - ours[our_count - i], 1);
    }
}

START_TEST(a_damaged_table_gives_a_frame_or_none)
{
    const struct image *image = image_at((uintptr_t)compare);
    size_t size = 0, found = 0, lost = 0;
    static unsigned char copy[1 << 22];
    struct cfi_frame frame;

    while (size < sizeof copy && peek(image->unwind_index + size, copy + size, 16))
        size += 16;
    uint64_t address = (uintptr_t)compare + 8 - image->unwind_index + (uintptr_t)copy;
    ck_assert(cfi_find((uintptr_t)copy, address, &(struct peek_cache){ 0 }, &frame));
    ck_assert_uint_eq(frame.function, address - 8);

    for (size_t round = 0; round < 200; round++) {
        size_t stride = 7 + round;

        for (size_t at = 12 + round; at < size; at += stride)
            copy[at] ^= (unsigned char)(round + 1);
        if (cfi_find((uintptr_t)copy, address, &(struct peek_cache){ 0 }, &frame)) {
            ck_assert_uint_lt(frame.return_register, ARCH_REGISTERS);
            found++;
        } else {
            lost++;
        }
        for (size_t at = 12 + round; at < size; at += stride)
            copy[at] ^= (unsigned char)(round + 1);
    }
    ck_assert(found && lost);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stack_through_a_signal_and_libc_is_that_of_libgcc);
    tcase_add_test(tests, a_damaged_table_gives_a_frame_or_none);
}
