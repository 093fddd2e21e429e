/* The lines of Python that a thread is in, as frames of stack.h. Where there is no CPython of a
 * known version there are none. Async-signal-safe after python_init(). May change errno. */
#ifndef MPIWHY_STACK_PYTHON_H
#define MPIWHY_STACK_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

void python_init(void);

/* The calling thread's innermost line outside mpi4py and the import system, or 0. */
uint64_t python_site(void);

/* A thread's innermost frame in the interpreter's own terms, or 0. */
uint64_t python_frame_of_self(void);
uint64_t python_frame_of_thread(pid_t tid);

/* Stores the lines of one native call of the evaluator, and moves the frame's `address` on. */
typedef size_t python_line_taker(uint64_t *address, uint64_t *lines, size_t max);
python_line_taker python_take_lines;

/* For the calling thread, outside a signal handler: these make system calls only for a new line.
 * The lines are those that python_site() could give, and one that finds no room is 0. */
uint64_t python_own_frame(void);
python_line_taker python_take_own_lines;
/* Folds where all its frames are into `key`, as memo_mix does. Keeps errno. */
uint64_t python_mix_own_frames(uint64_t key);

bool python_is_evaluator(uint64_t address);
bool python_is_interpreter(uint64_t address);

#endif
