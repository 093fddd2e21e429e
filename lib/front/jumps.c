/* A longjmp out of an MPI call runs no clean-up, so without these the rank would seem to be in that
 * call still. */
#undef _FORTIFY_SOURCE /* it would give three of them the name of the fourth */

#include <setjmp.h>

#include "front/front.h"
#include "front/next.h"

#if defined(__x86_64__)
#define READ_STACK_POINTER "mov %%rsp, %0"
enum { SAVED_STACK_POINTER = 6, ROTATION = 17 };
#elif defined(__aarch64__)
#define READ_STACK_POINTER "mov %0, sp"
enum { SAVED_STACK_POINTER = 13, ROTATION = 0 };
#endif

#ifdef READ_STACK_POINTER
static uintptr_t masked_stack_pointer(const jmp_buf buffer)
{
    uintptr_t word = (uintptr_t)buffer->__jmpbuf[SAVED_STACK_POINTER];

    return word >> ROTATION | word << (-ROTATION & 63);
}

/* glibc masks what it saves with a secret, which a buffer of our own gives away. */
static uintptr_t stack_pointer_of(const jmp_buf target)
{
    jmp_buf here;
    uintptr_t stack_pointer;

    _setjmp(here);
    __asm__ volatile(READ_STACK_POINTER : "=r"(stack_pointer));
    return masked_stack_pointer(target) ^ masked_stack_pointer(here) ^ stack_pointer;
}

#define DEFINE_JUMP(name)                                                                          \
    EXPORTED __attribute__((noreturn)) void name(jmp_buf target, int value);                       \
    void name(jmp_buf target, int value)                                                           \
    {                                                                                              \
        const struct backend *backend = front_backend();                                           \
                                                                                                   \
        if (backend)                                                                               \
            backend->jumping(stack_pointer_of(target));                                            \
        next()->name(target, value);                                                               \
        __builtin_unreachable();                                                                   \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif
