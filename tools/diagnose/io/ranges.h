/* Sets of bytes in a file. */
#ifndef MPIWHY_DIAGNOSE_IO_RANGES_H
#define MPIWHY_DIAGNOSE_IO_RANGES_H

#include "base/array.h"

#include <stdint.h>

struct byte_range {
    int64_t first, end;
};

/* A zeroed struct is empty; free it with ARRAY_FREE. */
typedef ARRAY(struct byte_range) byte_ranges;

/* An empty or unknown range adds nothing. */
void ranges_add(byte_ranges *ranges, int64_t first, int64_t end);

/* Sorts the ranges and joins those that touch, as the functions below need. */
void ranges_join(byte_ranges *ranges);

int64_t ranges_total(const byte_ranges *ranges);

/* Adds to `out` what `ranges` leave uncovered from `first` to `end`. */
void ranges_missing(const byte_ranges *ranges, int64_t first, int64_t end, byte_ranges *out);

/* "4,194,304-4,920,131", both ends included; "0-9, 20-29, 40-49 and 7 more ranges". */
struct ranges_text {
    char text[256];
};
struct ranges_text range_text(int64_t first, int64_t end);
struct ranges_text ranges_text(const byte_ranges *ranges);

#endif
