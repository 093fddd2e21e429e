/* Asks MPI how a datatype was built. */
#ifndef MPIWHY_WRAP_TYPE_RECIPE_H
#define MPIWHY_WRAP_TYPE_RECIPE_H

#include "wrap/library.h"

/* The arguments of the call that built a type. Each is taken from the front of its list. */
struct recipe {
    int combiner;
    MPI_Count int_count, address_count, large_count, type_count;
    int *ints;
    MPI_Aint *addresses;
    MPI_Count *large; /* if there are any, they stand for all counts and displacements */
    MPI_Datatype *types;
    int64_t ints_taken, addresses_taken, large_taken;
};

void recipes_start(void);

/* Only the combiner and the counts. recipe_read gets the arguments, and needs recipe_free even if
 * it fails. */
struct recipe recipe_of(MPI_Datatype type);
bool recipe_read(MPI_Datatype type, struct recipe *recipe);
void recipe_free(struct recipe *recipe);

bool combiner_is_predefined(int combiner);

/* One argument, which may be an array. One of the pointers is set. */
struct numbers {
    const int *ints;
    const MPI_Aint *addresses;
    const MPI_Count *large;
};

static inline int64_t number(struct numbers numbers, int64_t index)
{
    if (numbers.large)
        return numbers.large[index];
    return numbers.addresses ? numbers.addresses[index] : numbers.ints[index];
}

static inline struct numbers take_ints(struct recipe *recipe, int64_t count)
{
    recipe->ints_taken += count;
    return (struct numbers){ .ints = recipe->ints + recipe->ints_taken - count };
}

static inline struct numbers take_counts(struct recipe *recipe, int64_t count)
{
    if (recipe->large_count == 0)
        return take_ints(recipe, count);
    recipe->large_taken += count;
    return (struct numbers){ .large = recipe->large + recipe->large_taken - count };
}

static inline struct numbers take_distances(struct recipe *recipe, int64_t count, bool in_bytes)
{
    if (!in_bytes || recipe->large_count > 0)
        return take_counts(recipe, count);
    recipe->addresses_taken += count;
    return (struct numbers){ .addresses = recipe->addresses + recipe->addresses_taken - count };
}

#endif
