/* The process's MPI. A back end is not linked to it, since it may be any of a family and may have
 * been loaded locally: its functions are `mpi.Comm_rank(...)`, and these never reach a wrapper. */
#ifndef MPIWHY_WRAP_LIBRARY_H
#define MPIWHY_WRAP_LIBRARY_H

#include <mpi.h>
#include <stdbool.h>

#include "format/state_calls.h"
#include "front/backend.h"
#include "system/hints.h"

/* MPI_MAX_LIBRARY_VERSION_STRING of any MPI that a back end may meet. */
enum { LIBRARY_VERSION_TEXT_MAX = 8192 };

/* The header that we are built with may be older than the MPI that we meet. */
#if MPI_VERSION < 4 && !defined MPI_SESSION_NULL
typedef MPI_Comm MPI_Session;
#endif

/* clang-format off */
#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(Barrier) X(Issend) X(Recv) X(Wait) X(Pack) X(Pack_size) X(Test_cancelled)                    \
    X(Query_thread) X(Get_library_version) X(Error_class) X(Error_string) X(Errhandler_free)       \
    X(Comm_rank) X(Comm_size) X(Comm_remote_size) X(Comm_test_inter) X(Comm_get_parent)            \
    X(Comm_group) X(Comm_remote_group) X(Comm_create_keyval) X(Comm_free_keyval) X(Comm_set_attr)  \
    X(Group_rank) X(Group_size) X(Group_translate_ranks) X(Group_free) X(Win_get_group)            \
    X(Get_version) X(Comm_get_attr) X(Group_incl)                                                  \
    X(Info_create) X(Info_dup) X(Info_get) X(Info_free)                                            \
    X(Comm_create_errhandler) X(Comm_set_errhandler) X(Comm_get_errhandler) X(Comm_call_errhandler)\
    X(Win_create_errhandler) X(Win_set_errhandler) X(Win_get_errhandler) X(Win_call_errhandler)    \
    X(File_create_errhandler) X(File_set_errhandler) X(File_get_errhandler) X(File_call_errhandler)\
    X(File_get_position) X(Get_elements_x) X(Type_get_envelope) X(Type_get_contents)               \
    X(Type_get_extent_x) X(Type_get_true_extent_x) X(Type_free) X(File_get_byte_offset)            \
    X(Type_size_x) X(Type_get_name) X(Ibarrier) X(Test) X(Isend) X(Irecv)
/* clang-format on */

#define LIBRARY_FUNCTION(Name) __typeof__(PMPI_##Name) *(Name);
struct library_functions {
    LIBRARY_FUNCTIONS(LIBRARY_FUNCTION)
};

extern HIDDEN struct library_functions mpi;
extern HIDDEN struct backend_host library;

#ifdef OPEN_MPI
/* Open MPI's predefined handles are addresses in the library. These are the ones that we use. */
/* clang-format off */
#define LIBRARY_OBJECTS(X)                                                                         \
    X(ompi_mpi_comm_world) X(ompi_mpi_comm_self) X(ompi_mpi_comm_null) X(ompi_mpi_group_null)      \
    X(ompi_mpi_win_null) X(ompi_mpi_file_null) X(ompi_mpi_info_null) X(ompi_mpi_datatype_null)     \
    X(ompi_mpi_byte) X(ompi_mpi_packed) X(ompi_mpi_errors_are_fatal) X(ompi_mpi_errors_return)     \
    X(ompi_request_null) X(ompi_request_empty) X(ompi_mpi_group_empty)                             \
    X(ompi_mpi_op_sum) X(ompi_mpi_op_max) X(ompi_mpi_op_min) X(ompi_mpi_op_prod)                   \
    X(ompi_mpi_op_land) X(ompi_mpi_op_band) X(ompi_mpi_op_lor) X(ompi_mpi_op_bor)                  \
    X(ompi_mpi_op_lxor) X(ompi_mpi_op_bxor) X(ompi_mpi_op_maxloc) X(ompi_mpi_op_minloc)            \
    X(ompi_mpi_op_replace) X(ompi_mpi_op_no_op)
/* clang-format on */

#define LIBRARY_OBJECT(name) void *(name);
struct library_objects {
    LIBRARY_OBJECTS(LIBRARY_OBJECT)
};

extern HIDDEN struct library_objects library_objects;

#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)library_objects.global)
#endif

/* Whether the code behind the ABI is of the MPICH family, and not Open MPI. */
extern HIDDEN bool library_is_mpich;

/* False if the MPI lacks something that we need. */
bool library_open(const struct backend_host *host);

enum owner {
    OWNER_PROGRAM,
    OWNER_MPI,             /* or this library, or a tool that gets the program's calls after us */
    OWNER_MPI_OR_CALLBACK, /* MPI has called through a pointer here */
};

/* Whose code a call returns to. From any thread. */
enum owner library_owner(const void *return_address);

/* True if the code at `address` is not the program's. */
static inline bool library_owns(const void *address)
{
    return library_owner(address) != OWNER_PROGRAM;
}

#define HANDLE_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* The program's call must be the one to complain of a bad handle, and to run its error handler, so
 * ours must not see it. `null` is the null handle of the kind that is wanted. */
static inline bool handle_is_plausible(uint64_t handle, uint64_t null)
{
#if !defined OPEN_MPI && !defined MPI_ABI_VERSION
    const uint32_t object_kind = 0x3c000000, storage = 0xc0000000;

    if (((handle ^ null) & object_kind) || !(handle & storage))
        return false;
#endif
    return handle && handle != null;
}

/* A tag to receive, as the record has it. */
static inline int recorded_tag(int tag)
{
    return tag == MPI_ANY_TAG ? TAG_ANY : tag == TAG_ANY ? MPI_ANY_TAG : tag;
}

/* The standard ABI hides which handles are built in, so they are found by asking for them twice.
 * Any communicator will do, and no message is sent. */
void library_find_built_in_requests(MPI_Comm comm);
extern HIDDEN MPI_Request built_in_send, built_in_receive;

/* A handle that MPI is known to give to any number of requests that are complete at once. */
static inline bool request_is_built_in(MPI_Request request)
{
#ifdef OPEN_MPI
    return request == library_objects.ompi_request_empty;
#elif defined MPI_ABI_VERSION
    return request == built_in_send || request == built_in_receive;
#else
    return (uint32_t)request >> 30 == 1; /* the kind of handle that is built in */
#endif
}

#endif
