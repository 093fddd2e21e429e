/* For tests of stacks. */
#ifndef MPIWHY_TEST_STACKS_H
#define MPIWHY_TEST_STACKS_H

#include <stddef.h>
#include <stdint.h>

/* Keeps a function's frame on the stack, under its own name, when put after its last call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

#if defined(__x86_64__) || defined(__aarch64__)
#define SKIP_WITHOUT_STACKS() ((void)0)
#else
#define SKIP_WITHOUT_STACKS() UNIT_SKIP_IF(true, "only x86-64 and aarch64 have stacks")
#endif

/* " inner outer main ". The next call overwrites it. */
const char *stacks_names(const uint64_t *frames, size_t count);

/* Fails the test unless those functions are on the stack, each called by the next. */
void stacks_expect(const uint64_t *frames, size_t count, const char *functions);

#endif
