#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/libraries.h"
#include "front/actions.h"
#include "front/front.h"
#include "front/scope.h"
#include "options/launch.h"
#include "options/off.h"

static pthread_mutex_t connecting = PTHREAD_MUTEX_INITIALIZER;
static bool connected, is_off;
static struct backend_host host = { .find_function = scope_function,
                                    .find_object = scope_object,
                                    .signals = &front_signals,
                                    .observe_libc = file_calls_observe };
static const struct backend *backend;

/* Any code but 0 is an error under every MPI. */
static int fail_call(void)
{
    return 1;
}

/* Every rank has the same to say, so only the first speaks. */
static void say_unrecorded(const char *why, const char *detail)
{
    const struct launch_source *launcher = launch_find();

    if (!is_off && (!launcher || launch_count(launcher->rank) == 0))
        dprintf(STDERR_FILENO, "mpiwhy: this job is not recorded: %s %s\n", why, detail);
}

/* Some MPIs gave that name to libraries that follow drafts of the ABI, with other values. */
static bool has_standard_abi(void)
{
    int (*version_of_mpi)(int *, int *) = (int (*)(int *, int *))scope_function("PMPI_Get_version");
    int (*version_of_abi)(int *, int *) =
        (int (*)(int *, int *))scope_function("PMPI_Abi_get_version");
    int mpi = 0, abi = 0, minor;

    if (version_of_mpi && version_of_abi) {
        version_of_mpi(&mpi, &minor);
        version_of_abi(&abi, &minor);
    }
    return mpi >= 5 && abi == 1;
}

/* Each symbol is one that the family's mpi.h makes every program able to name. */
static const char *find_family(void)
{
    if (library_role(host.mpi_path) == LIBRARY_MPI_ABI)
        return has_standard_abi() ? "abi" : NULL;
    if (scope_object("ompi_mpi_comm_world"))
        return "openmpi";
    return scope_function("MPIR_Dup_fn") ? "mpich" : NULL;
}

static void backend_path(const char *family, char *path, size_t size)
{
    char resolved[PATH_MAX];
    const char *front = scope_file(&host);

    if (realpath(front, resolved))
        front = resolved;

    const char *slash = strrchr(front, '/');

    snprintf(path, size, "%.*smpiwhy/backend-%s.so", slash ? (int)(slash + 1 - front) : 0, front,
             family);
}

static const struct backend *load_backend(void)
{
    char path[PATH_MAX + 32];
    const char *family = find_family();

    if (!family) {
        say_unrecorded("there is no back end for the MPI in", host.mpi_path);
        return NULL;
    }
    backend_path(family, path, sizeof path);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    backend_open_fn *open_backend =
        library ? (backend_open_fn *)dlsym(library, BACKEND_OPEN) : NULL;

    if (!open_backend) {
        say_unrecorded("no back end for its MPI can be loaded:", dlerror());
        return NULL;
    }

    const struct backend *opened = open_backend(MPIWHY_VERSION, EXPORT_COUNT, &host);

    if (!opened)
        say_unrecorded("its MPI or this libmpiwhy.so does not fit the back end", path);
    return opened;
}

static mpi_function target_of(int call, int prefix)
{
    const struct backend_entry *entry = backend ? &backend->entries[call] : NULL;

    if (host.next[call][prefix])
        return entry ? entry->entry_points[prefix] : host.next[call][prefix];
    if (!entry)
        return (mpi_function)fail_call;
    return entry->stand_in ? entry->stand_in : backend->unsupported;
}

static bool connect_to_mpi(const char *called)
{
    if (!scope_open(called))
        return false;
    for (int call = 0; call < EXPORT_COUNT; call++) {
        host.next[call][PREFIX_PMPI] = (mpi_function)scope_function(front_names[call]);
        host.next[call][PREFIX_MPI] = (mpi_function)scope_function(front_names[call] + 1);
    }

    void *in_mpi = scope_function("PMPI_Comm_rank");

    host.mpi_path = scope_file(in_mpi ? in_mpi : scope_function(called));
    weak_unbind_lacking(&host);
    __atomic_store_n(&backend, is_off ? NULL : load_backend(), __ATOMIC_RELEASE);
    api_backend_loaded();
    for (int call = 0; call < EXPORT_COUNT; call++)
        for (int prefix = 0; prefix < PREFIX_COUNT; prefix++)
            __atomic_store_n(&front_slots[call][prefix], target_of(call, prefix), __ATOMIC_RELEASE);
    return true;
}

mpi_function front_connect(enum export_id call, enum name_prefix prefix)
{
    const char *called = front_names[call] + (prefix == PREFIX_MPI);
    int saved_errno = errno;

    pthread_mutex_lock(&connecting);
    if (!connected) {
        is_off = off_for_this_process();
        connected = connect_to_mpi(called);
    }
    if (!connected)
        say_unrecorded("no MPI library is loaded to take the call of", called);

    mpi_function target = target_of(call, prefix);

    pthread_mutex_unlock(&connecting);
    dlerror(); /* our failed look-ups are not the program's */
    errno = saved_errno;
    return target;
}

const struct backend *front_backend(void)
{
    return __atomic_load_n(&backend, __ATOMIC_ACQUIRE);
}
