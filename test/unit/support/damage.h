/* The fuzz targets, which the unit tests also run. Each makes a job from `data`,
 * loads it, and checks support/contract.h. */
#ifndef MPIWHY_TEST_DAMAGE_H
#define MPIWHY_TEST_DAMAGE_H

#include <stddef.h>
#include <stdint.h>

/* `data` is a host's file. */
void damage_host(const uint8_t *data, size_t size);

/* A state is mostly zeros, so `data` is not the file but changes to it. Its first byte picks the
 * sample. Each change is then a byte for the rank and the length, a byte for the section, two for
 * the offset in it, and the new bytes; length 0 cuts the file there. */
void damage_state(const uint8_t *data, size_t size);

/* `data` is the log of rank 1, which is read both with its state and without. */
void damage_log(const uint8_t *data, size_t size);

#endif
