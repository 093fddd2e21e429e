/* The calls that R is in, as frames of stack.h. R runs on the process's first thread, and a frame
 * here is one of its contexts. The functions are those of python.h. Async-signal-safe after
 * r_init(). May change errno. */
#ifndef MPIWHY_STACK_R_H
#define MPIWHY_STACK_R_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Not in a program that merely embeds R, which may call MPI from anywhere. */
bool r_is_the_program(void);

void r_init(void);

/* False before r_init(), and in any other program. */
extern bool r_is_running __attribute__((visibility("hidden")));

/* The innermost call outside Rmpi and pbdMPI, or 0. */
uint64_t r_site(void);

uint64_t r_frame_of_self(void);
uint64_t r_frame_of_thread(pid_t tid);
size_t r_take_lines(uint64_t *address, uint64_t *lines, size_t max);
size_t r_take_own_lines(uint64_t *address, uint64_t *lines, size_t max);
uint64_t r_mix_own_frames(uint64_t key);
bool r_is_interpreter(uint64_t address);

/* Whether this thread is writing the message of R's latest error. */
bool r_is_error_message(const void *bytes, size_t length);

#endif
