#include "format/libraries.h"
#include "load/symbols/names.h"
#include "load/symbols/symbols.h"
#include "unit.h"

static const struct {
    const char *symbol, *readable;
    enum place_language language;
} NAMES[] = {
    { "energy", "energy", LANGUAGE_UNKNOWN },
    { "energy.constprop.0", "energy", LANGUAGE_UNKNOWN },
    { "poll@@GLIBC_2.2.5", "poll", LANGUAGE_UNKNOWN },
    { "", "", LANGUAGE_UNKNOWN },
    { "MAIN__", "MAIN", LANGUAGE_FORTRAN },
    { "pdgemm_", "pdgemm", LANGUAGE_FORTRAN },
    { "__message_passing_MOD_mp_sum", "message_passing::mp_sum", LANGUAGE_FORTRAN },
    { "halo_mp_exchange_", "halo::exchange", LANGUAGE_FORTRAN },
    { "_QMhaloPexchange", "halo::exchange", LANGUAGE_FORTRAN },
    { "_ZN9LAMMPS_NS6Verlet3runEi", "LAMMPS_NS::Verlet::run", LANGUAGE_CXX },
    { "_ZNK4Grid4sizeEv.cold", "Grid::size", LANGUAGE_CXX },
    { "_Z6reduceIdET_S0_", "reduce<double>", LANGUAGE_CXX },
    { "_ZN12_GLOBAL__N_14stepEv", "step", LANGUAGE_CXX },
    { "_ZZ4mainENKUliE_clEi", "main::{lambda}::operator()", LANGUAGE_CXX },
    { "_ZN4GridlsEi", "Grid::operator<<", LANGUAGE_CXX },
    { "_Znwm", "operator new", LANGUAGE_CXX },
    { "_ZNSt6vectorIdSaIdEE6resizeEm", "std::vector<...>::resize", LANGUAGE_CXX },
    { "_Znonsense", "_Znonsense", LANGUAGE_CXX },
};

START_TEST(symbols_become_readable)
{
    struct strbuf name = { 0 };
    ck_assert_int_eq(name_make_readable(NAMES[_i].symbol, &name), NAMES[_i].language);
    ck_assert_str_eq(strbuf_text(&name), NAMES[_i].readable);
    strbuf_free(&name);
}

static const struct {
    enum place_owner owner;
    struct place place;
} OWNERS[] = {
    { OWNER_USER, { .object = "/home/a/solver", .function = "main", .file = "/home/a/main.c" } },
    { OWNER_USER, { .object = "/usr/lib/liblammps.so.0" } },
    { OWNER_USER, { .object = "/home/a/libmpiutils.so" } },
    { OWNER_USER, { .object = "/home/a/python_bridge" } },
    { OWNER_USER, { .file = "/usr/lib/python3/dist-packages/solver/run.py" } },
    { OWNER_USER, { .file = "/home/a/mpi4py/ring.py" } },
    { OWNER_USER, { .object = "/home/a/mca_solver", .function = "MPI_Setup" } },
    { OWNER_MPI, { .object = "/usr/lib/libmpi.so.40" } },
    { OWNER_MPI, { .object = "/usr/lib/libmpi_usempif08.so.40" } },
    { OWNER_MPI, { .object = "/usr/lib/openmpi/mca_pml_ob1.so" } },
    { OWNER_MPI, { .object = "/usr/lib/python3/dist-packages/mpi4py/MPI.cpython-311.so" } },
    { OWNER_MPI, { .object = "/home/a/solver", .function = "MPI_Send" } },
    { OWNER_MPI, { .file = "/usr/lib/python3/dist-packages/mpi4py/run.py" } },
    { OWNER_SYSTEM, { .object = "/lib/libc.so.6" } },
    { OWNER_SYSTEM, { .object = "/usr/bin/python3.11" } },
    { OWNER_SYSTEM, { .object = "/usr/lib/R/bin/exec/R" } },
    { OWNER_SYSTEM, { .object = "/home/a/solver", .function = "_start" } },
    { OWNER_SYSTEM, { .object = "/home/a/solver", .function = "<plt>" } },
    { OWNER_SYSTEM, { .object = "/home/a/solver", .file = "/usr/include/c++/12/thread" } },
    { OWNER_SYSTEM, { .file = "/usr/lib/python3.11/threading.py" } },
    { OWNER_SYSTEM, { .offset = 0x1234 } },
    { OWNER_MPIWHY, { .object = "/opt/lib/libmpiwhy.so", .function = "MPI_Recv" } },
    { OWNER_MPIWHY, { .object = "/opt/lib/mpiwhy/backend-mpich.so" } },
};

START_TEST(code_has_an_owner)
{
    ck_assert_int_eq(owner_of_place(&OWNERS[_i].place), OWNERS[_i].owner);
}

#define MINE(name, number)                                                                         \
    {                                                                                              \
        .object = "/home/a/solver", .function = (name), .file = "a.c", .line = (number)            \
    }
#define SCRIPT(path, name)                                                                         \
    {                                                                                              \
        .file = (path), .function = (name), .line = 1                                              \
    }
#define IN(path, name)                                                                             \
    {                                                                                              \
        .object = (path), .function = (name)                                                       \
    }
#define PACKAGES "/usr/lib/python3/dist-packages/"

static const struct {
    const char *site, *callers, *way;
    struct place frames[8];
} STACKS[] = {
    { "solve",
      "main ",
      "PETSc VecNorm › MPI_X",
      { IN("/usr/lib/libmpi.so.40", "PMPI_Allreduce"), IN("/home/a/libpetsc.so", "VecNorm_MPI"),
        IN("/home/a/libpetsc.so", "VecNorm"), MINE("solve", 3), MINE("main", 9) } },
    { "<module>",
      "",
      "PETSc VecNorm › MPI_X",
      { IN("/usr/lib/libpetsc_real.so.3", "VecNorm"),
        IN("/usr/lib/petsc/petsc4py/lib/PETSc.so", "__pyx_pw_norm"),
        IN("/usr/bin/python3.11", "PyObject_Call"), SCRIPT("/opt/app/solve.py", "<module>") } },
    { "save",
      "",
      "h5py create_dataset › HDF5 H5Dcreate2 › MPI_X",
      { IN("/usr/lib/libhdf5_openmpi.so.103", "H5Dcreate2"), IN(PACKAGES "h5py/h5d.so", NULL),
        SCRIPT(PACKAGES "h5py/dataset.py", "make_new_dset"),
        SCRIPT(PACKAGES "h5py/group.py", "create_dataset"), SCRIPT("/home/a/run.py", "save") } },
    { "residual",
      "main ",
      "MPI_X",
      { MINE("residual", 2), IN("/usr/lib/libpetsc.so", "SNESSolve"), MINE("main", 9) } },
    { "read_mesh",
      "main ",
      "fatal_error › MPI_X",
      { MINE("comm::mp_abort", 1), MINE("fatal_error", 2), MINE("read_mesh", 3),
        MINE("main", 9) } },
    { "main", "", "stopRun › MPI_X", { MINE("stopRun", 2), MINE("main", 9) } },
    { "die", "", "MPI_X", { MINE("die", 2) } },
    { "error_norm", "main ", "MPI_X", { MINE("error_norm", 2), MINE("main", 9) } },
    { "Timer::stop", "main ", "MPI_X", { MINE("Timer::stop", 2), MINE("main", 9) } },
    { "MD::Thermo::check",
      "MD::Input::file ? ",
      "MD::Error::all › MPI_X",
      { IN("/usr/lib/libmd.so.0", "MD::Error::all"), IN("/usr/lib/libmd.so.0", "MD::Thermo::check"),
        IN("/usr/lib/libmd.so.0", "MD::Input::file"), IN("/usr/bin/md", NULL),
        IN("/lib/libc.so.6", "__libc_start_main"), IN("/usr/bin/md", NULL) } },
    { "?",
      "? ",
      "ScaLAPACK pdgemm › MPI_X",
      { IN("/usr/lib/libscalapack.so", "pdgemm"), IN("/usr/bin/dft", NULL),
        IN("/usr/bin/dft", NULL) } },
    { "scf",
      "<module> ",
      "numpy dot › MPI_X",
      { SCRIPT(PACKAGES "numpy/core.py", "dot"), SCRIPT(PACKAGES "dft/scf.py", "scf"),
        SCRIPT("/usr/bin/dft-run", "<module>") } },
};

static const char *name_of(const struct place *place)
{
    return place->function ? place->function : "?";
}

START_TEST(a_stack_has_a_site_in_the_users_own_code)
{
    struct symbols *symbols = symbols_create();
    struct symbols_object *object = symbols_object(symbols, "", "");
    const struct place *frames[8];
    size_t count = 0;
    for (const struct place *frame = STACKS[_i].frames; frame->object || frame->file; frame++) {
        struct place place = *frame;
        place.offset = count;
        symbols_define(symbols, object, place);
        frames[count++] = symbols_resolve(symbols, object, place.offset);
    }
    const struct stack *stack = symbols_stack(symbols, frames, count);
    struct strbuf callers = { 0 };
    struct arena arena = { 0 };
    STACK_FOR_EACH_CALLER (i, stack)
        strbuf_printf(&callers, "%s ", name_of(stack->frames[i]));

    ck_assert_str_eq(name_of(stack_user_place(stack)), STACKS[_i].site);
    ck_assert_str_eq(strbuf_finish(&callers, &arena), STACKS[_i].callers);
    ck_assert_str_eq(stack_way(&arena, stack, "MPI_X"), STACKS[_i].way);
    arena_free(&arena);
    symbols_release(symbols);
}

static const struct {
    enum library_role role;
    const char *path;
} ROLES[] = {
    { LIBRARY_MPI, "/usr/lib/libmpich.so.12" },
    { LIBRARY_MPI, "/opt/cray/lib/libmpi_gnu_123.so.12" },
    { LIBRARY_MPI, "7f00-7f01 r--p 0 08:01 42  /usr/lib/libmpi.so.40.30.4\n" },
    { LIBRARY_MPI_ABI, "libmpi_abi.so.0" },
    { LIBRARY_BINDING, "/usr/lib/libmpichfort.so.12" },
    { LIBRARY_SCRIPT_BINDING, "/venv/mpi4py/MPI.openmpi.cpython-311-x86_64-linux-gnu.so" },
    { LIBRARY_COMPONENT, "/usr/lib/openmpi/mca_io_romio321.so" },
    { LIBRARY_TRANSPORT, "/usr/lib/libfabric/libefa-fi.so" },
    { LIBRARY_NEAR_MPI, "/opt/cray/lib/libmpi_gtl_cuda.so.0" },
    { LIBRARY_NEAR_MPI, "/usr/lib/libevent_core-2.1.so.7" },
    { LIBRARY_OTHER, "/usr/lib/libopen-iscsi.so" },
    { LIBRARY_OTHER, "/home/libmpi.so.d/libsolver.so" },
    { LIBRARY_OTHER, "" },
};

START_TEST(library_has_a_role)
{
    ck_assert_int_eq(library_role(ROLES[_i].path), ROLES[_i].role);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, symbols_become_readable, 0, UNIT_COUNT(NAMES));
    tcase_add_loop_test(tests, code_has_an_owner, 0, UNIT_COUNT(OWNERS));
    tcase_add_loop_test(tests, a_stack_has_a_site_in_the_users_own_code, 0, UNIT_COUNT(STACKS));
    tcase_add_loop_test(tests, library_has_a_role, 0, UNIT_COUNT(ROLES));
}
