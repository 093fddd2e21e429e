/* Functions built with -O0, which cannot be unwound without their frame pointer. Each calls
 * unoptimised_inner(), which blocks reading a byte from `descriptor`. */
#ifndef MPIWHY_TEST_UNOPTIMISED_H
#define MPIWHY_TEST_UNOPTIMISED_H

void unoptimised_plain(int descriptor);
void unoptimised_by_pointer(int descriptor);
/* The inner frame has an array of variable length, full of old return addresses. */
void unoptimised_littered(int descriptor);

#endif
