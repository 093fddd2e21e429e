/* libc's calls on files. Until a back end asks to see them, each only passes the call on. */
#ifndef MPIWHY_FRONT_FILE_CALLS_H
#define MPIWHY_FRONT_FILE_CALLS_H

#include "front/libc_call.h"

libc_observe_fn file_calls_observe;

extern const struct libc_observer *_Atomic file_calls_observer
    __attribute__((visibility("hidden")));

/* The body of a function that returns the value of `forward`. The rest fill in the call. */
#define OBSERVE(forward, ...)                                                                      \
    const struct libc_observer *observer = file_calls_observer;                                    \
    if (!observer)                                                                                 \
        return forward;                                                                            \
    struct libc_call call = { .caller = __builtin_return_address(0), __VA_ARGS__ };                \
    observer->before(&call);                                                                       \
    __auto_type result = forward;                                                                  \
    call.result = result;                                                                          \
    observer->after(&call);                                                                        \
    return result

#endif
