/* Finds the line of an R call in the script that R is running. R keeps no lines unless it is told
 * to, so the call's names and constants are looked for in the text. Async-signal-safe. */
#ifndef MPIWHY_STACK_R_SOURCE_H
#define MPIWHY_STACK_R_SOURCE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { R_CALL_WORDS = 32, R_WORD_BYTES = 64 };

/* In the order in which they are written. A full list is the start of a longer call. */
struct r_call {
    uint64_t words[R_CALL_WORDS];
    size_t count;
};

/* For a name or a string. 0 for an operator, which the text has in another place than the call. */
uint64_t r_word_of_text(const char *text, size_t length, bool is_called);
uint64_t r_word_of_number(double number);

struct r_script {
    char path[PATH_MAX];
    char text[1 << 20];
};

/* Both stay empty if R was given no script, or a longer one. Not for signal handlers. */
void r_source_read(struct r_script *script);

/* The line of a call that `function` makes, or the top level if that is NULL. 0 unless exactly one
 * place fits. */
int r_source_line(const char *text, const struct r_call *call, const char *function);

#endif
