#include "wrap/types.h"

#include "system/keep_errno.h"

#include "wrap/leaks.h"
#include "wrap/type_shape.h"

struct type_facts type_cache[1 << TYPE_CACHE_BITS];
uint32_t type_frees[1 << TYPE_CACHE_BITS];
MPI_Datatype types_made[1 << TYPE_CACHE_BITS];

void type_learn(struct type_facts *facts, MPI_Datatype type)
{
    KEEP_ERRNO;
    char name[MPI_MAX_OBJECT_NAME] = "";
    MPI_Count size = 0;
    int length;

    __atomic_store_n(&facts->type, 0, __ATOMIC_RELAXED);
    keep_order();
    facts->code = TYPE_NONE;
    if (handle_is_plausible(HANDLE_KEY(type), HANDLE_KEY(MPI_DATATYPE_NULL)) &&
        mpi.Type_size_x(type, &size) == MPI_SUCCESS &&
        mpi.Type_get_name(type, name, &length) == MPI_SUCCESS)
        facts->code = type_code(name);
    facts->size = size > 0 ? (uint64_t)size : 0;
    keep_order();
    __atomic_store_n(&facts->type, type, __ATOMIC_RELAXED);
}

void type_made(struct entry_point entry_point, int result, const MPI_Datatype *made)
{
    if (result != MPI_SUCCESS)
        return;
    __atomic_store_n(&types_made[type_cached(*made) - type_cache], *made, __ATOMIC_RELAXED);
    leaks_made_type(entry_point, *made);
}

static void forget(MPI_Datatype type)
{
    __atomic_store_n(&type_cached(type)->type, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&types_made[type_cached(type) - type_cache], 0, __ATOMIC_RELAXED);
    __atomic_fetch_add(&type_frees[type_cached(type) - type_cache], 1, __ATOMIC_RELAXED);
    type_shape_forget(type);
}

void types_forget_all(void)
{
    for (size_t i = 0; i < 1 << TYPE_CACHE_BITS; i++) {
        forget(type_cache[i].type);
        forget(types_made[i]);
    }
}

/* Before, since another thread may get the handle at once. And after, since a callback in the call
 * may have used the type one last time. */
int wrap_Type_free(struct entry_point entry_point, MPI_Datatype *type)
{
    MPI_Datatype freed = type ? *type : MPI_DATATYPE_NULL;

    forget(freed);
    leaks_forget(HANDLE_KEY(freed));

    int result = ((__typeof__(PMPI_Type_free) *)library_next(entry_point, EXPORT_Type_free))(type);

    forget(freed);
    return result;
}
