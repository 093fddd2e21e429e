#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "stack/frames.h"
#include "stack/image.h"
#include "stack/memo.h"
#include "stack/python_code.h"
#include "stack/script.h"
#include "stack/stack.h"
#include "support/stacks.h"
#include "unit.h"

enum { PROMISED_STACK_BYTES = 16 * 1024 };

static uint64_t frames[STACK_MAX_FRAMES], own_frames[STACK_MAX_FRAMES];
static size_t depth, own_depth;
static sigjmp_buf recovery;
static unsigned char signal_stack[128 * 1024];
static size_t handler_bytes;

static OWN_FRAME void inner(size_t max)
{
    depth = stack_of_self(frames, max);
    KEEP_FRAME();
}

static OWN_FRAME void outer(size_t max)
{
    inner(max);
    KEEP_FRAME();
}

START_TEST(own_stack_starts_at_the_caller)
{
    SKIP_WITHOUT_STACKS();
    errno = EDOM;
    outer(STACK_MAX_FRAMES);
    ck_assert_int_eq(errno, EDOM);
    stacks_expect(frames, 2, "inner outer");
    stacks_expect(frames, depth, "main");

    outer(1);
    ck_assert_uint_eq(depth, 1);
}
END_TEST

START_TEST(stacks_work_where_process_vm_readv_is_forbidden)
{
    SKIP_WITHOUT_STACKS();
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = { UNIT_COUNT(rules), rules };

    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    outer(STACK_MAX_FRAMES);
    stacks_expect(frames, depth, "inner outer");
}
END_TEST

static void on_fault(int signal, siginfo_t *info, void *context)
{
    size_t untouched = 0;

    (void)info;
    depth = stack_of_signal(context, frames, STACK_MAX_FRAMES);
    while (!IS_SANITIZED && signal_stack[untouched] == 0)
        untouched++;
    handler_bytes = (unsigned char *)__builtin_frame_address(0) - (signal_stack + untouched);
    own_depth = stack_of_self(own_frames, STACK_MAX_FRAMES);
    siglongjmp(recovery, signal);
}

static OWN_FRAME void provoke(void (*fault)(void))
{
    stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof signal_stack };
    struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };

    sigaltstack(&stack, NULL);
    sigaction(SIGSEGV, &action, NULL);
    if (sigsetjmp(recovery, 1) == 0)
        fault();
    KEEP_FRAME();
}

static OWN_FRAME void write_to_nowhere(void)
{
    static int *volatile nowhere = (int *)64;

    *nowhere = 1;
}

static OWN_FRAME void call_nowhere(void)
{
    static void (*volatile nowhere)(void);

    nowhere();
    KEEP_FRAME();
}

static OWN_FRAME void recurse(void)
{
    static void (*volatile again)(void) = recurse;
    volatile char room[256] = { 0 };

    again();
    room[0] = room[1];
}

START_TEST(a_fault_has_the_stack_that_it_interrupted)
{
    SKIP_WITHOUT_STACKS();
    char names[256];

    provoke(write_to_nowhere);
    stacks_expect(frames, 2, "write_to_nowhere provoke");
    ck_assert(IS_SANITIZED || handler_bytes < PROMISED_STACK_BYTES);

    /* From inside the handler, the same frames lie beyond the handler's own. */
    ck_assert_uint_gt(own_depth, depth);
    snprintf(names, sizeof names, "%s", stacks_names(own_frames, own_depth));
    ck_assert_msg(memcmp(own_frames + own_depth - depth, frames, depth * sizeof *frames) == 0, "%s",
                  names);
}
END_TEST

START_TEST(a_wild_call_shows_its_caller)
{
    SKIP_WITHOUT_STACKS();
    provoke(call_nowhere);
    stacks_expect(frames, 2, "call_nowhere provoke");
}
END_TEST

START_TEST(an_overflow_shows_the_recursion)
{
    SKIP_WITHOUT_STACKS();
    provoke(recurse);
    ck_assert_uint_eq(depth, STACK_MAX_FRAMES);
    stacks_expect(frames, depth, "recurse recurse recurse");
}
END_TEST

static atomic_bool loader_is_locked;

static int keep_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    loader_is_locked = true;
    return pause();
}

static int lock_loader(void *unused)
{
    return dl_iterate_phdr(keep_lock, unused);
}

START_TEST(the_loaders_lock_is_not_needed)
{
    SKIP_WITHOUT_STACKS();
    UNIT_SKIP_IF(IS_SANITIZED, "the leak checker needs that lock at exit");
    thrd_t thread;

    ck_assert_int_eq(thrd_create(&thread, lock_loader, NULL), thrd_success);
    while (!loader_is_locked)
        thrd_yield();
    provoke(write_to_nowhere);
    stacks_expect(frames, depth, "write_to_nowhere provoke");
}
END_TEST

START_TEST(a_corrupt_stack_ends_the_walk)
{
    SKIP_WITHOUT_STACKS();
    uint64_t garbage[512];
    uint64_t seed = _i + 1;

    outer(STACK_MAX_FRAMES);
    for (int i = 0; i < UNIT_COUNT(garbage); i++) {
        uint64_t kinds[] = { seed, frames[seed % depth] + 1, (uintptr_t)&garbage[seed % 512] };

        seed = memo_mix(seed, i) >> 8;
        garbage[i] = kinds[(seed >> 20) % 3];
    }
    struct registers registers = arch_registers_at(frames[0], _i ? (uintptr_t)garbage : 4096);
    size_t count = frames_unwind(&registers, 0, own_frames, STACK_MAX_FRAMES);
    ck_assert(count >= 1 && count <= STACK_MAX_FRAMES);
    ck_assert_uint_eq(own_frames[0], frames[0]);
}
END_TEST

START_TEST(images_agree_with_the_loader)
{
    void *library = dlopen("libutil.so.1", RTLD_NOW);
    struct link_map *link;
    char path[IMAGE_PATH_MAX];
    unsigned char id[IMAGE_BUILD_ID_MAX];

    ck_assert_ptr_nonnull(library);
    dlinfo(library, RTLD_DI_LINKMAP, &link);
    uint64_t address = (uintptr_t)link->l_ld;
    const struct image *image = image_at(address);
    ck_assert_ptr_nonnull(image);
    ck_assert_uint_eq(image->bias, link->l_addr);
    image_path(image, path);
    ck_assert_str_eq(path, link->l_name);
    ck_assert_uint_gt(image_build_id(image, id), 0);

    dlclose(library);
    ck_assert_ptr_null(image_at(address));
    ck_assert_ptr_null(image_at((uintptr_t)path));
    ck_assert(image_at((uintptr_t)frames)->is_executable);
}
END_TEST

START_TEST(peeking_stops_at_unmapped_memory)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t edge = (uintptr_t)pages + page;
    struct peek_cache cache = { 0 };
    char text[16];

    memset(pages, 'x', page);
    munmap(pages + page, page);
    ck_assert(peek(edge - 8, text, 8) && peek_cached(&cache, edge - 8, text, 8));
    ck_assert(!peek(edge - 4, text, 8) && !peek_cached(&cache, edge - 4, text, 8));
    ck_assert(!peek_cached(&cache, 8, text, 8));
    peek_string(edge - 3, text, sizeof text);
    ck_assert_str_eq(text, "xxx");
}
END_TEST

START_TEST(a_full_memo_keeps_what_it_has)
{
    static struct memo memo;
    bool all_right = true;

    for (uint64_t key = 1; key <= MEMO_SLOTS; key++)
        all_right &= memo_put(&memo, key, key + 1) == (key <= MEMO_ENTRIES);
    for (uint64_t key = 1; key <= MEMO_SLOTS; key++)
        all_right &= memo_get(&memo, key) == (key <= MEMO_ENTRIES ? key + 1 : 0);
    ck_assert(all_right);
    ck_assert(memo_put(&memo, 1, 9));
    ck_assert_uint_eq(memo_get(&memo, 1), 9);
}
END_TEST

START_TEST(script_lines_have_addresses_until_there_is_no_room)
{
    uint64_t address = script_address("/home/app/main.py", 12, "solve");

    ck_assert(address & STACK_SCRIPT_BIT);
    ck_assert_str_eq(script_label(address), "solve@main.py:12");
    ck_assert_uint_ne(script_address("/home/app/main.py", 13, "solve"), address);
    ck_assert_uint_ne(script_address("/other/main.py", 12, "solve"), address);
    for (int line = 0; line < MEMO_ENTRIES; line++)
        script_address("long.py", line, "f");
    ck_assert_uint_eq(script_address("late.py", 1, "f"), STACK_SCRIPT_BIT);
    ck_assert_uint_eq(script_address("/home/app/main.py", 12, "solve"), address);
}
END_TEST

static const struct {
    const char *version;
    int minor; /* 0: not known */
    bool free_threaded;
} PYTHONS[] = {
    { "3.6.15 (default, Jan  1 2024)", 6, false },
    { "3.11.2 (main, Aug 26 2024, 07:20:54) [GCC 12.2.0]", 11, false },
    { "3.13.0rc2 (main)", 13, false },
    { "3.13.1 experimental free-threading build | packaged by conda-forge", 13, true },
    { "3.14.0a3 (main)", 0, false },
    { "3.99.0 (main)", 0, false },
    { "2.7.18 (default)", 0, false },
    { "", 0, false },
};

START_TEST(only_known_pythons_are_read)
{
    const struct python_layout *layout = python_layout_for(PYTHONS[_i].version);

    ck_assert_int_eq(layout ? layout->minor : 0, PYTHONS[_i].minor);
    ck_assert_int_eq(layout && layout->free_threaded, PYTHONS[_i].free_threaded);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stack_init, NULL);
    tcase_add_test(tests, images_agree_with_the_loader);
    tcase_add_test(tests, peeking_stops_at_unmapped_memory);
    tcase_add_test(tests, a_full_memo_keeps_what_it_has);
    tcase_add_test(tests, script_lines_have_addresses_until_there_is_no_room);
    tcase_add_loop_test(tests, only_known_pythons_are_read, 0, UNIT_COUNT(PYTHONS));
    tcase_add_test(tests, own_stack_starts_at_the_caller);
    tcase_add_test(tests, stacks_work_where_process_vm_readv_is_forbidden);
    tcase_add_test(tests, a_fault_has_the_stack_that_it_interrupted);
    tcase_add_test(tests, a_wild_call_shows_its_caller);
    tcase_add_test(tests, an_overflow_shows_the_recursion);
    tcase_add_loop_test(tests, a_corrupt_stack_ends_the_walk, 0, 20);
    tcase_add_test(tests, the_loaders_lock_is_not_needed);
}
