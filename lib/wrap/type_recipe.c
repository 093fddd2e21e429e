#include "wrap/type_recipe.h"

#include <stdlib.h>

#include "files/layout.h"

/* MPI 4's forms, which alone may be asked about a type built with large counts. */
static int (*get_envelope_c)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
                             int *);
static int (*get_contents_c)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int *,
                             MPI_Aint *, MPI_Count *, MPI_Datatype *);

void recipes_start(void)
{
    *(void **)&get_envelope_c = library.find_function("PMPI_Type_get_envelope_c");
    *(void **)&get_contents_c = library.find_function("PMPI_Type_get_contents_c");
}

struct recipe recipe_of(MPI_Datatype type)
{
    struct recipe recipe = { .combiner = MPI_COMBINER_NAMED };
    int ints = 0, addresses = 0, types = 0;

    if (get_envelope_c) {
        get_envelope_c(type, &recipe.int_count, &recipe.address_count, &recipe.large_count,
                       &recipe.type_count, &recipe.combiner);
        return recipe;
    }
    mpi.Type_get_envelope(type, &ints, &addresses, &types, &recipe.combiner);
    recipe.int_count = ints;
    recipe.address_count = addresses;
    recipe.type_count = types;
    return recipe;
}

bool combiner_is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

bool recipe_read(MPI_Datatype type, struct recipe *recipe)
{
    MPI_Count all =
        recipe->int_count + recipe->address_count + recipe->large_count + recipe->type_count;

    if (all > LAYOUT_BYTES_MAX / (MPI_Count)sizeof(MPI_Count))
        return false;
    recipe->ints = calloc((size_t)recipe->int_count + 1, sizeof(int));
    recipe->addresses = calloc((size_t)recipe->address_count + 1, sizeof(MPI_Aint));
    recipe->large = calloc((size_t)recipe->large_count + 1, sizeof(MPI_Count));
    recipe->types = calloc((size_t)recipe->type_count + 1, sizeof(MPI_Datatype));
    if (!recipe->ints || !recipe->addresses || !recipe->large || !recipe->types)
        return false;
    if (recipe->large_count > 0)
        return get_contents_c(type, recipe->int_count, recipe->address_count, recipe->large_count,
                              recipe->type_count, recipe->ints, recipe->addresses, recipe->large,
                              recipe->types) == MPI_SUCCESS;
    return mpi.Type_get_contents(type, (int)recipe->int_count, (int)recipe->address_count,
                                 (int)recipe->type_count, recipe->ints, recipe->addresses,
                                 recipe->types) == MPI_SUCCESS;
}

void recipe_free(struct recipe *recipe)
{
    for (MPI_Count i = 0; recipe->types && i < recipe->type_count; i++)
        if (recipe->types[i] && !combiner_is_predefined(recipe_of(recipe->types[i]).combiner))
            mpi.Type_free(&recipe->types[i]);
    free(recipe->ints);
    free(recipe->addresses);
    free(recipe->large);
    free(recipe->types);
}
