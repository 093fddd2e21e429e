/* Hands the program's calls of the C library to the parts that they concern. */
#ifndef MPIWHY_WRAP_LIBC_CALLS_H
#define MPIWHY_WRAP_LIBC_CALLS_H

#include "front/libc_call.h"

void libc_calls_connect(libc_observe_fn *observe);

/* Once there is a record. */
void libc_calls_start(void);

#endif
