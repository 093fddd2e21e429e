/* What a datatype is made of, and where its bytes lie, for the calls that are checked. While
 * editing. */
#ifndef MPIWHY_WRAP_TYPE_SHAPE_H
#define MPIWHY_WRAP_TYPE_SHAPE_H

#include "wrap/types.h"

enum { REGION_RUNS = 32 };

/* Some data of a call. With no elements, the rest may be anything. */
struct data {
    const void *buffer;
    int64_t count;
    MPI_Datatype type;
};

/* The first runs of bytes that some data takes up. */
struct region {
    int count;
    int64_t low, high;
    struct run {
        int64_t first, length;
    } runs[REGION_RUNS];
};

/* As in struct state_signature. It starts with 0 if nothing is known. */
void data_elements(struct data data, uint8_t elements[STATE_SIGNATURE_ELEMENTS]);
void data_region(struct data data, struct region *region);
bool regions_overlap(const struct region *a, const struct region *b);

/* From any thread at any time. */
void type_shape_forget(MPI_Datatype type);

#endif
