/* Numbers as people read them. The result is a value that lasts for the statement:
 *     printf("%s in %s", human_bytes(size).text, human_duration(seconds).text); */
#ifndef MPIWHY_BASE_HUMAN_H
#define MPIWHY_BASE_HUMAN_H

#include <stdint.h>

struct human {
    char text[32];
};

struct human human_bytes(uint64_t bytes);    /* "1 byte", "512 bytes", "4 MiB", "1.7 GiB" */
struct human human_count(uint64_t count);    /* "9999", "131,072": exact */
struct human human_rounded(double count);    /* "0.5", "950", "12.5k", "3.1M" */
struct human human_duration(double seconds); /* "250 ms", "2.5 s", "60 s", "5 min 3 s", "2 h" */

/* "s" unless the count is 1. */
const char *human_plural(uint64_t count);

#endif
