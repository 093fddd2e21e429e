/* The C library's functions that the front also exports, as they would be without it. */
#ifndef MPIWHY_FRONT_NEXT_H
#define MPIWHY_FRONT_NEXT_H

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

typedef void jump_function(jmp_buf target, int value);

struct next_functions {
    __typeof__(sigaction) *sigaction;
    __typeof__(signal) *signal, *sysv_signal;
    int (*siginterrupt)(int signal, int interrupts);
    __typeof__(sigaltstack) *sigaltstack;
    __typeof__(pthread_create) *pthread_create;
    int (*thrd_create)(pthread_t *thread, int (*run)(void *), void *argument);
    void (*_exit)(int status), (*quick_exit)(int status);
    jump_function *longjmp, *_longjmp, *siglongjmp, *__longjmp_chk;
};

/* Async-signal-safe once the library's constructors have run. Other libraries' may run earlier. */
const struct next_functions *next(void);

#endif
