/* The bytes of one file that the program asked to write, and that are not there. */
#ifndef MPIWHY_FILES_MISSING_H
#define MPIWHY_FILES_MISSING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MISSING_RANGES = 16, MISSING_SAMPLE = 32 };

/* The first bytes of some data. They tell a second try from other data at the same offset. */
struct missing_sample {
    size_t length; /* 0: any data will do */
    char bytes[MISSING_SAMPLE];
};

struct missing_write {
    int64_t offset, asked, done;
    bool appends;
    bool drops_rest;                   /* what it did not store will not be tried again */
    struct missing_sample start, rest; /* at `offset`, and after what was done */
};

/* A zeroed struct lacks nothing. */
struct missing {
    size_t count;
    struct missing_range {
        int64_t first, end;
        struct missing_sample sample;
    } ranges[MISSING_RANGES];
    int64_t for_good;   /* bytes that no later write can make up for */
    int64_t displaced;  /* those of them whose place later data has taken */
    int64_t first, end; /* bounds of those */
};

void missing_note_write(struct missing *missing, const struct missing_write *write);

/* Bytes in all. `first` and `end` bound them, in the file as it was meant to be. */
int64_t missing_total(const struct missing *missing, int64_t *first, int64_t *end);

#endif
