#include "load/symbols/names.h"

#include "base/alloc.h"
#include "base/text.h"
#include "format/calls.h"
#include "format/libraries.h"

#include <ctype.h>
#include <string.h>

/* The first rule that matches decides. */
struct rule {
    enum place_owner owner;
    const char *patterns;
};

static const struct rule file_rules[] = {
    { OWNER_MPIWHY, "mpiwhy.h" },
    { OWNER_MPI, "*-packages/mpi4py/* */ompi/mpi/cxx/* mpicxx.h */boost/mpi/* "
                 "R-packages/Rmpi R-packages/pbdMPI" },
    { OWNER_USER, "*/site-packages/* */dist-packages/*" },
    { OWNER_SYSTEM,
      "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/* */sysdeps/* "
      "*/libsanitizer/* */lib/python2*/* */lib/python3*/* */lib64/python2*/* "
      "*/lib64/python3*/* <frozen* R-packages/base R-packages/methods R-packages/utils" },
};

/* Names that MPI and C reserve: a profiling layer or start-up code linked into the program. A
 * static MPI also runs the program's stubs. */
static const struct rule function_rules[] = {
    { OWNER_MPI, "PMPI_* MPI::* PMPI::*" },
    { OWNER_SYSTEM, "_start __libc_* _gfortran_* __interceptor_* __asan* __sanitizer* std::* "
                    "__gnu_cxx::* <plt>" },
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

/* Where systems, sites and package managers install. */
static const char INSTALLED[] =
    "/usr/bin/* /usr/lib* /usr/local/bin/* /usr/local/lib* /usr/local/include/* /usr/share/* "
    "/lib/* /lib64/* /bin/* /opt/*/bin/* /opt/*/lib/* /opt/*/lib64/* /opt/*/include/* /apps/* "
    "/appl/* /sw/* /cvmfs/* /nix/store/* /gnu/store/* */opt/spack/* */spack/opt/* "
    "*/software/*/bin/* "
    "*/software/*/lib/* */software/*/lib64/* */envs/*/bin/* */envs/*/lib/* *conda*/bin/* "
    "*conda*/lib/* *forge*/bin/* *forge*/lib/* */.local/bin/* *venv*/bin/*";

/* Libraries wherever they were built. The patterns with a slash also fit their sources, for when
 * they are linked into the program. */
static const struct {
    const char *name, *patterns;
} KNOWN_PACKAGES[] = {
    { "", "*/tutorials/*.c */tutorials/*.F90 */tests/*.c */tests/*.F90" },
    { "PETSc", "libpetsc* */petsc4py/* */petsc/src/*.c */petsc-3*/src/*.c" },
    { "SLEPc", "libslepc* */slepc4py/*" },
    { "HDF5", "libhdf5* */src/H5*.c" },
    { "netCDF", "libnetcdf*" },
    { "PnetCDF", "libpnetcdf*" },
    { "ADIOS2", "libadios2*" },
    { "ScaLAPACK", "libscalapack* libblacs*" },
    { "BLAS", "libblas* libopenblas* libblis* libflexiblas*" },
    { "LAPACK", "liblapack*" },
    { "MKL", "libmkl_*" },
    { "FFTW", "libfftw3*" },
    { "hypre", "libHYPRE*" },
    { "MUMPS", "lib*mumps*.so*" },
    { "Trilinos", "libtrilinos_* libteuchos* libtpetra* libepetra*" },
    { "Kokkos", "libkokkos*" },
    { "deal.II", "libdeal_II* libdeal.ii*" },
};

static const char *known_package(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(KNOWN_PACKAGES); i++)
        if (library_name_matches(KNOWN_PACKAGES[i].patterns, path))
            return KNOWN_PACKAGES[i].name;
    return "";
}

/* What follows `folder` in the path, or NULL. */
static const char *within(const char *path, const char *folder)
{
    const char *at = strstr(path, folder);
    return at ? at + strlen(folder) : NULL;
}

void owner_name_package(const struct place *place, struct strbuf *name)
{
    const char *path = place->object ? place->object : place->file;
    if (place->owner != OWNER_USER || !path)
        return;
    const char *known = *known_package(path) ? known_package(path) : known_package(place->file);
    const char *module = within(path, "-packages/");
    const char *header = place->file ? within(place->file, "/include/") : NULL;
    const char *base = text_basename(path), *suffix = strstr(base, ".so");
    if (*known)
        strbuf_add(name, known);
    else if (module)
        strbuf_add_bytes(name, module, strcspn(module, "/."));
    else if (library_name_matches(INSTALLED, path))
        strbuf_add_bytes(name, base, suffix ? (size_t)(suffix - base) : strlen(base));
    else if (header && library_name_matches(INSTALLED, place->file))
        strbuf_add_bytes(name, header, strcspn(header, "/."));
}

/* Copies the word that `text` starts with in lower case, and returns what follows its end. */
static const char *take_word(const char *text, char *word, size_t size)
{
    size_t length = 0;
    for (; isalpha((unsigned char)*text); text++) {
        if (length && isupper((unsigned char)*text) && islower((unsigned char)text[-1]))
            break;
        if (length + 1 < size)
            word[length++] = (char)tolower((unsigned char)*text);
    }
    word[length] = '\0';
    while (*text && !isalpha((unsigned char)*text))
        text++;
    return text;
}

/* "fatal_error", "mp_abort" and "stop_run", but not "error_norm" or "Timer::stop". */
static bool only_aborts(const char *function)
{
    static const char sure[] = "abort fatal panic errore endrun";
    static const char likely[] = "error err die stop exit quit fail terminate assert throw bail";
    static const char filler[] =
        "all one and with on if out my mp mpi par run program job code msg "
        "message handle handler raise check";
    const char *name = function, *scope = function;
    for (const char *next; (next = within(name, "::")); name = next)
        scope = name;
    if (library_name_matches("Error::* error::*", scope))
        return true;

    size_t words = 0, ending = 0, other = 0;
    for (const char *rest = name; *rest; words++) {
        char word[16];
        rest = take_word(rest, word, sizeof word);
        if (library_name_matches(sure, word))
            return true;
        ending += library_name_matches(likely, word);
        other +=
            *word && !library_name_matches(likely, word) && !library_name_matches(filler, word);
    }
    return ending && !other && (words > 1 || name == function || strcmp(name, "die") == 0);
}

/* A stripped program's entry point has no name, but only it calls the C library's start-up. */
static size_t without_entry_point(const struct place *const *frames, size_t depth)
{
    const char *called = depth > 1 ? frames[depth - 2]->function : NULL;
    return depth - (called && text_starts_with(called, "__libc_start_main"));
}

/* An installed program often is a main() alone, with all its work in one library or package. */
static void mark_installed_program(const struct place *const *frames, size_t depth, bool *own)
{
    const char *program = NULL, *library = NULL;
    size_t in_program = 0;
    for (size_t i = depth; i-- > 0;) {
        const char *package = frames[i]->package;
        program = program ? program : package;
        if (package && package != program && !library && in_program == 1)
            library = package;
        in_program += package && package == program;
        own[i] = package && (package == program || package == library);
    }
}

size_t owner_of_frames(const struct place *const *frames, size_t depth, bool *own)
{
    size_t end = without_entry_point(frames, depth), count = 0;
    for (size_t i = 0; i < end; i++)
        count += own[i] = frames[i]->owner == OWNER_USER && !frames[i]->package;
    if (!count)
        mark_installed_program(frames, end, own);

    /* A wrapper gives way to its caller, if that is on the stack. */
    size_t site = depth;
    for (size_t i = 0; i < end; i++) {
        if (!own[i])
            continue;
        if (site < depth && frames[site]->function && only_aborts(frames[site]->function)) {
            memset(own, 0, i * sizeof *own);
            site = i;
        } else if (site == depth ||
                   (frames[i]->line && !frames[site]->line && frames[site]->object)) {
            site = i;
        }
    }
    return site;
}
