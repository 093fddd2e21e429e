#include "front/scope.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* The first loaded object that sees MPI, when the program as a whole does not. */
static void *local_scope;

struct nth_object {
    unsigned skip;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *object, size_t size, void *context)
{
    struct nth_object *wanted = context;

    (void)size;
    if (wanted->skip-- > 0)
        return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

const char *scope_file(const void *address)
{
    Dl_info info;

    return dladdr(address, &info) ? info.dli_fname : NULL;
}

/* A handle on the loaded object `file` if it sees a definition of `name` besides ours, or NULL. */
static void *open_if_defines(const char *file, const char *name)
{
    void *object = file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = object ? dlsym(object, name) : NULL;

    if (found && scope_file(found) != scope_file(&local_scope))
        return object;
    if (object)
        dlclose(object);
    return NULL;
}

/* One object a pass, since dlopen inside dl_iterate_phdr takes the loader's locks out of order. */
static void *find_local_scope(const char *name)
{
    struct nth_object wanted = { .skip = 1 };
    void *object = NULL;

    for (unsigned index = 1; !object && dl_iterate_phdr(copy_nth_path, &wanted);
         wanted.skip = ++index)
        object = open_if_defines(wanted.path, name);
    return object;
}

void *scope_defining(const char *name, const void *address)
{
    void *object = open_if_defines(scope_file(address), name);

    return object ? object : find_local_scope(name);
}

bool scope_open(const char *name)
{
    /* Another preloaded tool may define MPI_X where MPI itself is local, so ask for PMPI first. */
    if (dlsym(RTLD_NEXT, "PMPI_Comm_rank"))
        return true;
    local_scope = find_local_scope("PMPI_Comm_rank");
    if (local_scope || dlsym(RTLD_NEXT, name))
        return true;
    local_scope = find_local_scope(name);
    return local_scope != NULL;
}

static void *find(void *global_scope, const char *name)
{
    void *found = dlsym(global_scope, name);

    return found || !local_scope ? found : dlsym(local_scope, name);
}

void *scope_function(const char *name)
{
    return find(RTLD_NEXT, name);
}

void *scope_object(const char *name)
{
    return find(RTLD_DEFAULT, name);
}
