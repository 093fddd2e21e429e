#include "format/libraries.h"

#include <string.h>

/* The first row that matches decides. */
static const struct {
    enum library_role role;
    const char *patterns;
} LIBRARIES[] = {
    { LIBRARY_MPIWHY, "libmpiwhy* */mpiwhy/backend-*.so" },
    { LIBRARY_MPI, "libmpi.so* libmpich.so* libmpi_cray.so* libmpi_gnu_* libmpi_ibm.so* "
                   "libmpi_intel.so*" },
    { LIBRARY_MPI_ABI, "libmpi_abi*" },
    { LIBRARY_BINDING, "libmpi_mpifh* libmpi_usempi* libmpi_cxx* libmpifort* libmpichfort* "
                       "libmpicxx* libmpichcxx* libmpi_ilp64*" },
    { LIBRARY_SCRIPT_BINDING, "*mpi4py/MPI.*so Rmpi.so pbdMPI.so" },
    { LIBRARY_COMPONENT, "mca_*.so libmca_* libopen-pal* libopen-rte* libopen-orted* libromio* "
                         "libhcoll* libucc.so* libucc_*" },
    { LIBRARY_TRANSPORT, "libpmi.so* libpmi2.so* libpmix* libprrte* libpals* libucm.so* libucm_* "
                         "libucp.so* libucp_* libucs.so* libucs_* libuct.so* libuct_* libfabric* "
                         "lib*-fi.so* libpsm2* libpsm3* libpsm_*" },
    { LIBRARY_NEAR_MPI, "libmpi_* libmpich* libmpl.so* libmpiP.so* libmpitrace.so* libompi* "
                        "libboost_mpi* */mpi4py/*.so libhwloc* libevent-* "
                        "libevent_core* libevent_pthreads* libibverbs* librdmacm* libmlx4* "
                        "libmlx5* libxpmem* libcxi*" },
    { LIBRARY_LIBC, "libc.so* libc-2.* libpthread* libasan.so*" },
    { LIBRARY_LANGUAGE, "libgfortran* libifcore* libR.so* libpython* python python2 python3 "
                        "python2.* python3.*" },
    { LIBRARY_SYSTEM, "ld-*.so* ld64.so* linux-vdso* *vdso] libm.so* libm-2.* libmvec* libdl.so* "
                      "librt.so* libnss_* libresolv* libunwind* libstdc++* libc++* libgcc* "
                      "libquadmath* libflang* libgomp* libomp.so* libiomp* liblsan.so* libtsan.so* "
                      "libubsan* libclang_rt* vgpreload_* */lib-dynload/* libffi* */bin/exec/R" },
};

/* fnmatch may allocate, so a signal handler cannot call it. An archive counts as its library. */
static bool fits(const char *pattern, const char *end, const char *text)
{
    for (; pattern < end && *pattern != '*'; pattern++) {
        if (*text == '.' && strcmp(text, ".a") == 0)
            text = ".so";
        if (*pattern != *text++)
            return false;
    }
    if (pattern == end)
        return !*text;
    while (!fits(pattern + 1, end, text))
        if (!*text++)
            return false;
    return true;
}

bool library_name_matches(const char *patterns, const char *path)
{
    const char *slash = strrchr(path, '/');
    for (size_t length; (length = strcspn(patterns, " "));) {
        if (fits(patterns, patterns + length,
                 slash && !memchr(patterns, '/', length) ? slash + 1 : path))
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

enum library_role library_role(const char *path)
{
    for (size_t i = 0; i < sizeof LIBRARIES / sizeof *LIBRARIES; i++)
        if (library_name_matches(LIBRARIES[i].patterns, path))
            return LIBRARIES[i].role;
    return LIBRARY_OTHER;
}

bool library_has_pool(const char *path)
{
    return library_name_matches(
        "libgomp* libomp.so* libomp-* libiomp* libnvomp* libcraymp* libtbb* "
        "lib*openblas* libblas.so* libblis* libmkl_*",
        path);
}

bool library_undoes_writes(const char *path)
{
    return library_name_matches("libhdf5* libnetcdf*", path);
}
