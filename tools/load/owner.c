#include "load/owner.h"

#include "base/text.h"
#include "format/calls.h"

#include <fnmatch.h>
#include <string.h>

/* Blank-separated patterns. In those for objects and files, one without a slash is for the base
 * name. The first rule that matches decides. */
struct rule {
    enum place_owner owner;
    const char *patterns;
};

static const struct rule object_rules[] = {
    { OWNER_MPIWHY, "libmpiwhy* */mpiwhy/backend-*.so" },
    { OWNER_MPI, "libmpi.so* libmpi_* libmpich* libmpifort* libmpicxx* libmpl.so* libmpiP.so* "
                 "libmpitrace.so* libboost_mpi* */mpi4py/*.so Rmpi.so pbdMPI.so" },
    { OWNER_MPI,
      "libopen-pal* libopen-rte* libompi* mca_*.so libmca_* libpmi.so* libpmi2.so* "
      "libpmix* libprrte* libpals* libhwloc* libevent-* libevent_core* libevent_pthreads*" },
    { OWNER_MPI,
      "libuc[cmpst].so* libuc[cmpst]_* libfabric* lib*-fi.so* libpsm2* libpsm_* libibverbs* "
      "librdmacm* libmlx[45]* libhcoll* libxpmem* libcxi*" },
    { OWNER_SYSTEM, "ld-*.so* ld64.so* linux-vdso* *vdso] libc.so* libc-2.* libm.so* libm-2.* "
                    "libmvec* libpthread* libdl.so* librt.so* libnss_* libresolv* libunwind*" },
    { OWNER_SYSTEM, "libstdc++* libc++* libgcc_s* libgfortran* libquadmath* libifcore* libflang* "
                    "libgomp* libomp.so* libiomp* lib[alt]san.so* libubsan* libclang_rt* "
                    "vgpreload_*" },
    { OWNER_SYSTEM, "python python[23] python[23].* libpython* */lib-dynload/* libffi* libR.so "
                    "*/bin/exec/R" },
};

static const struct rule file_rules[] = {
    { OWNER_MPIWHY, "mpiwhy.h" },
    { OWNER_MPI, "*-packages/mpi4py/* */ompi/mpi/cxx/* mpicxx.h */boost/mpi/*" },
    { OWNER_USER, "*/site-packages/* */dist-packages/*" },
    { OWNER_SYSTEM, "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/* */sysdeps/* "
                    "*/libsanitizer/* */lib/python[23]*/* */lib64/python[23]*/* <frozen*" },
};

/* Names that MPI and C reserve: a profiling layer or start-up code linked into the program. */
static const struct rule function_rules[] = {
    { OWNER_MPI, "PMPI_* MPI::* PMPI::*" },
    { OWNER_SYSTEM, "_start __libc_* _gfortran_* __interceptor_* __asan* __sanitizer* std::* "
                    "__gnu_cxx::*" },
};

static bool matches(const char *patterns, const char *text)
{
    while (*patterns) {
        char pattern[32] = "";
        size_t length = strcspn(patterns, " ");
        memcpy(pattern, patterns, length < sizeof pattern ? length : sizeof pattern - 1);
        if (fnmatch(pattern, strchr(pattern, '/') ? text : text_basename(text), 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static enum place_owner judge(const struct rule *rules, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++)
        if (matches(rules[i].patterns, text))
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
    return judge(object_rules, COUNT_OF(object_rules), path);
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
