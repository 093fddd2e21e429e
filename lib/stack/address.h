/* A stack is an array of addresses, innermost first. Each is looked up as it is: a return address
 * is stored minus 1. One with STACK_SCRIPT_BIT stands for a line of a script, which a `script` log
 * event defines. */
#ifndef MPIWHY_STACK_ADDRESS_H
#define MPIWHY_STACK_ADDRESS_H

#include <stdint.h>

#define STACK_SCRIPT_BIT (UINT64_C(1) << 63)

/* No capture returns more. */
#define STACK_MAX_FRAMES 64

#endif
