/* Addresses for lines of a script. Async-signal-safe. */
#ifndef MPIWHY_STACK_SCRIPT_H
#define MPIWHY_STACK_SCRIPT_H

#include <stdint.h>

enum { SCRIPT_LABEL_MAX = 48 };

/* The same in every process. Logs a `script` event the first time. After MEMO_ENTRIES lines, new
 * ones all get STACK_SCRIPT_BIT alone, which nothing defines. */
uint64_t script_address(const char *file, int line, const char *function);

/* "function@file.py:line", perhaps shortened; NULL for an address that is not defined. */
const char *script_label(uint64_t address);

/* Folds `text` into `key`, as memo_mix does a word. */
uint64_t script_mix_text(uint64_t key, const char *text);

#endif
