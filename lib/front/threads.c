#include "front/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "front/next.h"

enum {
    STACK_BYTES = 256 * 1024, /* the program's handlers may run on it too; untouched, it is free */
    GUARD_BYTES = 64 * 1024,
};

/* Lies in a new thread's alternate stack until that thread runs. */
struct start {
    void *(*run)(void *);
    void *argument;
    size_t stack_size;
};

static HANDLER_LOCAL struct {
    char *alternate;
    uint64_t top, size; /* of the thread's own stack */
} self;

static atomic_bool watched;
static pthread_key_t key;
static bool have_key;

void threads_free_stack(void *stack)
{
    munmap((char *)stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
}

static void release(void *stack)
{
    stack_t current;

    next()->sigaltstack(NULL, &current);
    if (current.ss_sp == stack && next()->sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL))
        return;
    self.alternate = NULL;
    threads_free_stack(stack);
}

static void create_key(void)
{
    have_key = pthread_key_create(&key, release) == 0;
}

static void *map_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);
    char *mapping = have_key ? mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)
                             : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return NULL;
    if (mprotect(mapping + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
        return mapping + GUARD_BYTES;
    threads_free_stack(mapping + GUARD_BYTES);
    return NULL;
}

static void install_if_none(void)
{
    stack_t current;

    if (self.alternate && next()->sigaltstack(NULL, &current) == 0 &&
        (current.ss_flags & SS_DISABLE))
        next()->sigaltstack(&(stack_t){ .ss_sp = self.alternate, .ss_size = STACK_BYTES }, NULL);
}

static void keep(void *stack)
{
    self.alternate = stack;
    pthread_setspecific(key, stack);
    install_if_none();
}

static bool is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

void threads_adopt(void)
{
    int saved_errno = errno;
    void *stack = self.alternate ? NULL : map_stack();
    pthread_attr_t attributes;

    if (stack)
        keep(stack);
    if (stack && !is_main_thread() && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low;
        size_t size;

        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        self.top = (uintptr_t)low + size;
        self.size = size;
    }
    errno = saved_errno;
}

void threads_watch(void)
{
    watched = true;
    threads_adopt();
}

bool threads_are_watched(void)
{
    return watched;
}

void *threads_prepare(const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    int saved_errno = errno;
    struct start *start = map_stack();
    pthread_attr_t defaults;

    if (start) {
        *start = (struct start){ .run = run, .argument = argument };
        pthread_attr_init(&defaults);
        pthread_attr_getstacksize(attributes ? attributes : &defaults, &start->stack_size);
        pthread_attr_destroy(&defaults);
    }
    errno = saved_errno;
    return start;
}

/* pthread_getattr_np would allocate, and so cost the thread an arena. glibc keeps a thread's
 * descriptor in the top page of its stack. */
__attribute__((noinline)) static void enter(struct start *start)
{
    self.top = (uintptr_t)pthread_self();
    self.size = start->stack_size;
    keep(start);
}

/* The last call is a jump, so the thread's stack shows no frame of ours. */
void *threads_run(void *prepared)
{
    struct start *start = prepared;
    void *(*run)(void *) = start->run;
    void *argument = start->argument;

    enter(start);
    return run(argument);
}

int threads_sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = next()->sigaltstack(stack, old);

    if (result == 0 && old && self.alternate && old->ss_sp == self.alternate)
        *old = (stack_t){ .ss_flags = SS_DISABLE };
    if (result == 0 && stack)
        install_if_none();
    return result;
}

void threads_describe(struct signal_seen *seen)
{
    struct rlimit limit;

#if defined(__x86_64__)
    seen->stack_pointer = ((const ucontext_t *)seen->context)->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    seen->stack_pointer = ((const ucontext_t *)seen->context)->uc_mcontext.sp;
#endif
    seen->is_main_thread = is_main_thread();
    seen->stack_top = self.top;
    seen->stack_size = self.size;
    if (seen->is_main_thread && getrlimit(RLIMIT_STACK, &limit) == 0) {
        /* The kernel puts the program's name at the very top. */
        seen->stack_top = getauxval(AT_EXECFN);
        seen->stack_size = limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
    }
}

bool threads_left_own_stack(const struct signal_seen *seen, bool wants_alternate)
{
    const stack_t *alternate = &((const ucontext_t *)seen->context)->uc_stack;
    uintptr_t low = (uintptr_t)alternate->ss_sp;
    bool moved = (uintptr_t)seen->context - low < alternate->ss_size && seen->stack_pointer &&
                 seen->stack_pointer - low >= alternate->ss_size;

    return moved && (!wants_alternate || alternate->ss_sp == self.alternate);
}
