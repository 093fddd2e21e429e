#include "wrap/library.h"

#include <dlfcn.h>
#include <string.h>

#include "format/libraries.h"
#include "record/tables/handles.h"
#include "stack/arch.h"
#include "system/keep_errno.h"

enum { OWNER_BITS = 10, TOOLS_MAX = 8 };

struct library_functions mpi;
struct backend_host library;
bool library_is_mpich;

static const void *own_objects[TOOLS_MAX + 2];
static size_t own_object_count;
static const void *mpi_object;
/* Each is an address shifted left, with the answer below it. */
static uint64_t known_owners[1 << OWNER_BITS];

#ifdef OPEN_MPI
struct library_objects library_objects;

static bool find_objects(void)
{
    int lacking = 0;

#define FIND_OBJECT(name) lacking += !(library_objects.name = library.find_object(#name));
    LIBRARY_OBJECTS(FIND_OBJECT)
    return lacking == 0;
}
#else
static bool find_objects(void)
{
    return true;
}
#endif

#ifdef MPI_ABI_VERSION
MPI_Request built_in_send, built_in_receive;

void library_find_built_in_requests(MPI_Comm comm)
{
    static bool has_asked;
    MPI_Request sends[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };
    MPI_Request receives[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };

    if (has_asked)
        return;
    has_asked = true;
    for (int i = 0; i < 2; i++) {
        mpi.Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &sends[i]);
        mpi.Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &receives[i]);
    }
    if (sends[0] == sends[1] && sends[0] != MPI_REQUEST_NULL)
        built_in_send = sends[0];
    if (receives[0] == receives[1] && receives[0] != MPI_REQUEST_NULL)
        built_in_receive = receives[0];
    for (int i = 0; i < 2; i++) {
        mpi.Wait(&sends[i], MPI_STATUS_IGNORE);
        mpi.Wait(&receives[i], MPI_STATUS_IGNORE);
    }
}
#else
void library_find_built_in_requests(MPI_Comm comm)
{
    (void)comm;
}
#endif

static bool is_own_object(const void *base)
{
    for (size_t i = 0; i < own_object_count; i++)
        if (own_objects[i] == base)
            return true;
    return false;
}

/* Returns where the object starts. */
static const void *add_own_object(const void *address)
{
    Dl_info info = { 0 };

    if (own_object_count < sizeof own_objects / sizeof *own_objects && dladdr(address, &info) &&
        !is_own_object(info.dli_fbase))
        own_objects[own_object_count++] = info.dli_fbase;
    return info.dli_fbase;
}

bool library_open(const struct backend_host *host)
{
    int lacking = 0;

    library = *host;
    library_is_mpich = !library.find_object("ompi_mpi_comm_world");
#define FIND_FUNCTION(Name)                                                                        \
    lacking += !(*(void **)&mpi.Name = library.find_function("PMPI_" #Name));
    LIBRARY_FUNCTIONS(FIND_FUNCTION)
    add_own_object(&library);
    mpi_object = add_own_object((void *)mpi.Comm_rank);
    /* In MPI itself the two names are one function. */
    for (int call = 0; call < EXPORT_COUNT; call++)
        if (library.next[call][PREFIX_MPI] != library.next[call][PREFIX_PMPI])
            add_own_object((void *)library.next[call][PREFIX_MPI]);
    return find_objects() && lacking == 0;
}

static enum owner find_owner(const void *return_address)
{
    Dl_info info;

    if (!dladdr(return_address, &info))
        return OWNER_PROGRAM;
    if (info.dli_fbase == mpi_object || library_role(info.dli_fname) == LIBRARY_COMPONENT)
        return arch_called_through_pointer((uintptr_t)return_address) ? OWNER_MPI_OR_CALLBACK
                                                                      : OWNER_MPI;
    return is_own_object(info.dli_fbase) ? OWNER_MPI : OWNER_PROGRAM;
}

enum owner library_owner(const void *return_address)
{
    uint64_t key = (uintptr_t)return_address;
    uint64_t *place = &known_owners[hash_index(key, OWNER_BITS)];
    uint64_t known = __atomic_load_n(place, __ATOMIC_RELAXED);

    if (known >> 2 == key)
        return known & 3;

    KEEP_ERRNO;
    enum owner owner = find_owner(return_address);

    __atomic_store_n(place, key << 2 | owner, __ATOMIC_RELAXED);
    return owner;
}
