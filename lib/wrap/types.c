#include "wrap/types.h"

#include <errno.h>

struct type_facts type_cache[1 << TYPE_CACHE_BITS];

/* The program's call must be the one to complain of a bad handle, so ours must not see it. */
static bool may_be_type(MPI_Datatype type)
{
#ifndef OPEN_MPI
    const uint32_t object_kind = 0x3c000000;

    if (((uint32_t)type & object_kind) != ((uint32_t)MPI_BYTE & object_kind))
        return false;
#endif
    return type && type != MPI_DATATYPE_NULL;
}

void type_learn(struct type_facts *facts, MPI_Datatype type)
{
    int saved_errno = errno;
    char name[MPI_MAX_OBJECT_NAME] = "";
    MPI_Count size = 0;
    int length;

    __atomic_store_n(&facts->type, 0, __ATOMIC_RELAXED);
    keep_order();
    facts->code = TYPE_NONE;
    if (may_be_type(type) && mpi.Type_size_x(type, &size) == MPI_SUCCESS &&
        mpi.Type_get_name(type, name, &length) == MPI_SUCCESS)
        facts->code = type_code(name);
    facts->size = size > 0 ? (uint64_t)size : 0;
    keep_order();
    __atomic_store_n(&facts->type, type, __ATOMIC_RELAXED);
    errno = saved_errno;
}

void type_forget(const MPI_Datatype *type)
{
    if (type)
        __atomic_store_n(&type_cached(*type)->type, 0, __ATOMIC_RELAXED);
}
