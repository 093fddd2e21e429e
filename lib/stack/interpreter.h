/* The process's interpreter, which is R or else perhaps Python. python.h has the contracts. */
#ifndef MPIWHY_STACK_INTERPRETER_H
#define MPIWHY_STACK_INTERPRETER_H

#include "stack/python.h"
#include "stack/r.h"

typedef python_line_taker line_taker;

static inline uint64_t interpreter_site(void)
{
    return r_is_running ? r_site() : python_site();
}

static inline uint64_t interpreter_frame_of_self(void)
{
    return r_is_running ? r_frame_of_self() : python_frame_of_self();
}

static inline uint64_t interpreter_frame_of_thread(pid_t tid)
{
    return r_is_running ? r_frame_of_thread(tid) : python_frame_of_thread(tid);
}

static inline size_t interpreter_take_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    return (r_is_running ? r_take_lines : python_take_lines)(address, lines, max);
}

static inline uint64_t interpreter_own_frame(void)
{
    return r_is_running ? r_frame_of_self() : python_own_frame();
}

static inline size_t interpreter_take_own_lines(uint64_t *address, uint64_t *lines, size_t max)
{
    return (r_is_running ? r_take_own_lines : python_take_own_lines)(address, lines, max);
}

static inline uint64_t interpreter_mix_own_frames(uint64_t key)
{
    return r_is_running ? r_mix_own_frames(key) : python_mix_own_frames(key);
}

/* R's lines all stand where its first native frame does. */
static inline bool interpreter_is_evaluator(uint64_t address)
{
    return !r_is_running && python_is_evaluator(address);
}

static inline bool interpreter_holds(uint64_t address)
{
    return r_is_running ? r_is_interpreter(address) : python_is_interpreter(address);
}

#endif
