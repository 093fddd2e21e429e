#include "load/symbols/owner.h"

#include "base/alloc.h"
#include "format/calls.h"
#include "format/libraries.h"

#include <string.h>

/* The first rule that matches decides. */
struct rule {
    enum place_owner owner;
    const char *patterns;
};

static const struct rule file_rules[] = {
    { OWNER_MPIWHY, "mpiwhy.h" },
    { OWNER_MPI, "*-packages/mpi4py/* */ompi/mpi/cxx/* mpicxx.h */boost/mpi/*" },
    { OWNER_USER, "*/site-packages/* */dist-packages/*" },
    { OWNER_SYSTEM, "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/* */sysdeps/* "
                    "*/libsanitizer/* */lib/python2*/* */lib/python3*/* */lib64/python2*/* "
                    "*/lib64/python3*/* <frozen*" },
};

/* Names that MPI and C reserve: a profiling layer or start-up code linked into the program. */
static const struct rule function_rules[] = {
    { OWNER_MPI, "PMPI_* MPI::* PMPI::*" },
    { OWNER_SYSTEM, "_start __libc_* _gfortran_* __interceptor_* __asan* __sanitizer* std::* "
                    "__gnu_cxx::*" },
};

static enum place_owner judge(const struct rule *rules, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++)
        if (library_name_matches(rules[i].patterns, text))
            return rules[i].owner;
    return OWNER_USER;
}

/* Programs also give functions of their own such names as MPI_Setup. */
static bool is_mpi_call(const char *function)
{
#define CALL_TEXT(number, Name, kind, traits) "MPI_" #Name,
    static const char *const names[] = { CALL_LIST(CALL_TEXT) };
    for (size_t i = 0; function && i < COUNT_OF(names); i++)
        if (strcmp(function, names[i]) == 0)
            return true;
    return false;
}

enum place_owner owner_of_object(const char *path)
{
    enum library_role role = path ? library_role(path) : LIBRARY_OTHER;
    if (role & (LIBRARY_LIBC | LIBRARY_LANGUAGE | LIBRARY_SYSTEM))
        return OWNER_SYSTEM;
    return role == LIBRARY_OTHER ? OWNER_USER : role == LIBRARY_MPIWHY ? OWNER_MPIWHY : OWNER_MPI;
}

enum place_owner owner_of_place(const struct place *place)
{
    if (!place->object && !place->file)
        return OWNER_SYSTEM;
    enum place_owner owner = owner_of_object(place->object);
    if (owner == OWNER_USER)
        owner = judge(file_rules, COUNT_OF(file_rules), place->file);
    if (owner == OWNER_USER && place->object)
        owner = is_mpi_call(place->function)
                    ? OWNER_MPI
                    : judge(function_rules, COUNT_OF(function_rules), place->function);
    return owner;
}
