/* What the hot path asks of the compiler. */
#ifndef MPIWHY_SYSTEM_HINTS_H
#define MPIWHY_SYSTEM_HINTS_H

/* Inlines all that a function calls, as far as it can. */
#define FLAT __attribute__((flatten))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
/* Keeps a pointer as it is, where the compiler would work it out again for each use. */
#define KEEP_POINTER(pointer) __asm__("" : "+r"(pointer))
/* On a declaration, spares a load through the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))

#endif
