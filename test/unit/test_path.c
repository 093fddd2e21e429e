#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <ucontext.h>

#include "record/tables/recorder.h"
#include "stack/path.h"
#include "stack/stack.h"
#include "support/stacks.h"
#include "unit.h"

static struct state state;
static uint16_t path;
static uint64_t unwound[STACK_MAX_FRAMES];
static size_t unwound_depth;
static bool also_unwind;

static void set_up(void)
{
    stack_init();
    state_describe(&state);
    recorder_start(&state);
}

static OWN_FRAME void collective(void)
{
    path = path_of_caller(__builtin_dwarf_cfa());
    /* The first meets the guess that an earlier call has left, and the last one of its own. */
    for (int i = 0; i < PATH_GUESS_REPEATS + 2; i++)
        if (path_of_caller_at(__builtin_dwarf_cfa(), 1) != path)
            ck_abort_msg("a guess has given another path");
    if (also_unwind)
        unwound_depth = stack_of_self(unwound, STACK_MAX_FRAMES);
    KEEP_FRAME();
}

static size_t read_path(uint64_t frames[STACK_MAX_FRAMES])
{
    size_t depth = 0;

    for (uint16_t node = path; node; node = state.paths[node].parent)
        frames[depth++] = state.paths[node].address;
    return depth;
}

static void expect_path(const char *functions)
{
    uint64_t frames[STACK_MAX_FRAMES];
    size_t depth = read_path(frames);

    stacks_expect(frames, depth, functions);
}

static OWN_FRAME void sum(void)
{
    collective();
    KEEP_FRAME();
}

static OWN_FRAME void dot(void)
{
    sum();
    KEEP_FRAME();
}

static OWN_FRAME void norm(void)
{
    sum();
    KEEP_FRAME();
}

static OWN_FRAME void with_array(size_t bytes, void (*inner)(void))
{
    void *array = alloca(bytes);

    __asm__ volatile("" : : "r"(array));
    inner();
    KEEP_FRAME();
}

static OWN_FRAME void realigned(size_t bytes, void (*inner)(void))
{
    _Alignas(256) char aligned[8];
    void *array = alloca(bytes);

    __asm__ volatile("" : : "r"(array), "r"(aligned));
    with_array(bytes, inner);
    KEEP_FRAME();
}

static OWN_FRAME void descend(unsigned turns, int depth)
{
    if (depth == 0) {
        sum();
    } else if (turns & 1) {
        descend(turns >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(turns >> 1, depth - 1);
    }
    KEEP_FRAME();
}

/* A volatile counter keeps a loop from being unrolled into calls from several places. */
START_TEST(callers_at_the_same_depth_are_told_apart)
{
    SKIP_WITHOUT_STACKS();
    uint32_t nodes = 0;

    errno = EDOM;
    for (volatile unsigned i = 0; i < 6; i++) {
        with_array(16, i % 2 ? norm : dot);
        ck_assert_int_eq(errno, EDOM);
        expect_path(i % 2 ? "sum norm with_array" : "sum dot with_array");
        nodes = i < 2 ? STATE_COUNT(&state, paths) : nodes;
        errno = EDOM;
    }
    ck_assert_uint_eq(STATE_COUNT(&state, paths), nodes);
}
END_TEST

START_TEST(a_path_is_what_unwinding_gives)
{
    SKIP_WITHOUT_STACKS();
    uint64_t frames[STACK_MAX_FRAMES];

    also_unwind = true;
    for (volatile unsigned i = 0; i < 40; i++) {
        realigned(16 + (size_t)i % 7 * 48, i % 3 ? norm : dot);
        ck_assert_uint_eq(read_path(frames), unwound_depth - 1);
        ck_assert_mem_eq(frames, unwound + 1, (unwound_depth - 1) * sizeof *frames);
    }
}
END_TEST

START_TEST(ever_new_places_on_the_stack_are_one_path)
{
    SKIP_WITHOUT_STACKS();
    uint16_t first = 0;
    unsigned others = 0;

    for (volatile unsigned i = 0; i < 70000; i++) {
        with_array(16 + (size_t)i * 16, dot);
        first = first ? first : path;
        others += path != first;
    }
    ck_assert(first != 0 && others == 0);
}
END_TEST

START_TEST(a_full_tree_keeps_its_paths)
{
    SKIP_WITHOUT_STACKS();
    uint16_t first = 0, last = 0;

    for (volatile unsigned i = 0; i < (1U << 16) + 1; i++) {
        last = path;
        descend(i, 16);
        first = first ? first : path;
    }
    ck_assert_uint_eq(STATE_COUNT(&state, paths), STATE_PATHS);
    ck_assert_uint_eq(last, 0);
    ck_assert(path != 0 && path == first);
}
END_TEST

START_TEST(a_deep_path_keeps_its_inner_frames)
{
    SKIP_WITHOUT_STACKS();
    uint64_t frames[STACK_MAX_FRAMES];

    descend(0, 1000);
    ck_assert_uint_eq(read_path(frames), STACK_MAX_FRAMES);
    expect_path("sum descend descend");
}
END_TEST

static void *run_thread(void *unused)
{
    norm();
    return unused;
}

START_TEST(another_thread_has_paths)
{
    SKIP_WITHOUT_STACKS();
    pthread_t thread;

    ck_assert_int_eq(pthread_create(&thread, NULL, run_thread, NULL), 0);
    pthread_join(thread, NULL);
    expect_path("sum norm run_thread");
}
END_TEST

START_TEST(a_coroutine_has_none)
{
    UNIT_SKIP_IF(IS_SANITIZED, "the sanitizers do not follow swapcontext");
    static char stack[1 << 16];
    ucontext_t coroutine, back;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    coroutine.uc_link = &back;
    makecontext(&coroutine, dot, 0);
    path = 1;
    swapcontext(&back, &coroutine);
    ck_assert_uint_eq(path, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, callers_at_the_same_depth_are_told_apart);
    tcase_add_test(tests, a_path_is_what_unwinding_gives);
    tcase_add_test(tests, ever_new_places_on_the_stack_are_one_path);
    tcase_add_test(tests, a_full_tree_keeps_its_paths);
    tcase_add_test(tests, a_deep_path_keeps_its_inner_frames);
    tcase_add_test(tests, another_thread_has_paths);
    tcase_add_test(tests, a_coroutine_has_none);
}
