/* Small jobs that between them use every table of the state: something for damage to work on. */
#ifndef MPIWHY_TEST_SAMPLES_H
#define MPIWHY_TEST_SAMPLES_H

#include "support/builder.h"

enum { SAMPLE_RANKS = 5, SAMPLES = 8 };

struct builder *sample_build(size_t which);

#endif
