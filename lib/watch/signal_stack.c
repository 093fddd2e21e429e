#include "watch/signal_stack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_BYTES = 256 * 1024, /* the program's handlers may run on it too; untouched, it is free */
    GUARD_BYTES = 64 * 1024,
    USEFUL_BYTES = 64 * 1024,
    UNWINDING_BYTES = 24 * 1024,
};

/* This model is the one that a handler can read without allocating. */
static _Thread_local struct {
    uint64_t top;
    uint64_t size;
} own_stack __attribute__((tls_model("initial-exec")));

static pthread_key_t mapping_key;
static bool have_key;

static void release(void *mapping)
{
    stack_t current;
    stack_t none = { .ss_flags = SS_DISABLE };
    if (sigaltstack(NULL, &current) != 0)
        return;
    if (current.ss_sp != (char *)mapping + GUARD_BYTES || sigaltstack(&none, NULL) == 0)
        munmap(mapping, GUARD_BYTES + STACK_BYTES);
}

static void create_key(void)
{
    have_key = pthread_key_create(&mapping_key, release) == 0;
}

static bool is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

static void measure_thread(void)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (is_main_thread() || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
        own_stack.top = (uintptr_t)low + size;
        own_stack.size = size;
    }
    pthread_attr_destroy(&attributes);
}

void signal_stack_provide(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stack_t current;

    measure_thread();
    pthread_once(&once, create_key);
    if (!have_key || pthread_getspecific(mapping_key) || sigaltstack(NULL, &current) != 0)
        return;
    if (!(current.ss_flags & SS_DISABLE) && current.ss_size >= USEFUL_BYTES)
        return;
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    stack_t ours = { .ss_sp = mapping + GUARD_BYTES, .ss_size = STACK_BYTES };
    if (mprotect(ours.ss_sp, STACK_BYTES, PROT_READ | PROT_WRITE) != 0 ||
        sigaltstack(&ours, NULL) != 0 || pthread_setspecific(mapping_key, mapping) != 0)
        release(mapping);
}

void signal_stack_describe(struct state_fault *fault)
{
    struct rlimit limit;

    fault->stack_top = own_stack.top;
    fault->stack_size = own_stack.size;
    if (is_main_thread() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        /* The kernel puts the program's name at the very top. */
        fault->stack_top = getauxval(AT_EXECFN);
        fault->stack_size = limit.rlim_cur == RLIM_INFINITY ? STATE_UNLIMITED : limit.rlim_cur;
    }
}

bool signal_stack_has_room(void)
{
    stack_t current;
    if (sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_ONSTACK))
        return true;
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)current.ss_sp >= UNWINDING_BYTES;
}
