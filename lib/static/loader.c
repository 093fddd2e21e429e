/* The dynamic loader, as a recorder that is linked into the program needs it to be.
 *
 * The front and the back ends are the objects that the preload is made of, with their calls of
 * dlsym and its kin renamed to these. To them, each library within the executable is one of its
 * own, and they themselves were loaded from the installation. The real loader, if the program has
 * one, answers for the shared libraries. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "front/backend.h"
#include "stack/image.h"
#include "static/names.h"
#include "static/prefix.h"

__typeof__(dlopen) loader_dlopen;
__typeof__(dlclose) loader_dlclose;
__typeof__(dlerror) loader_dlerror;
__typeof__(dlsym) loader_dlsym;
__typeof__(dladdr) loader_dladdr;
__typeof__(dladdr1) loader_dladdr1;

#define DECLARE_FAMILY(family) backend_open_fn backend_open_##family;
FAMILIES(DECLARE_FAMILY)

#define LIST_FAMILY(family) { "backend-" #family ".so", backend_open_##family },
static const struct family {
    const char *file;
    backend_open_fn *open;
} families[] = { FAMILIES(LIST_FAMILY) }, *chosen;

/* Their addresses are handles. */
static char static_libc, backend_handle;

static _Thread_local const char *last_error;

/* malloc asks this before anything else has run. */
static bool has_loader(void)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);

    for (size_t i = getauxval(AT_PHNUM); i-- > 0;)
        if (segments[i].p_type == PT_INTERP)
            return true;
    return false;
}

static void *real_of(const struct linked_name *linked)
{
    return linked && linked->real != linked->wrapper ? linked->real : NULL;
}

/* NULL if MPI is a shared library after all. */
static void *static_mpi(void)
{
    return real_of(linked_name("PMPI_Init"));
}

static bool is_programs_code(uint64_t address)
{
    const struct image *image = image_at(address);

    return image && image->is_executable && image_is_code(address);
}

/* A profiling layer among the program's own objects gets its calls first, as with the preload. */
static const struct backend *open_backend(const char *version, uint32_t export_count,
                                          const struct backend_host *host)
{
    static struct backend_entry entries[EXPORT_COUNT];
    static struct backend copy;
    const struct backend *backend = chosen->open(version, export_count, host);

    if (!backend)
        return NULL;
    for (int call = 0; call < EXPORT_COUNT; call++) {
        mpi_function next = host->next[call][PREFIX_MPI];

        entries[call] = backend->entries[call];
        if (next != host->next[call][PREFIX_PMPI] && is_programs_code((uintptr_t)next))
            entries[call].entry_points[PREFIX_MPI] = next;
    }
    copy = *backend;
    copy.entries = entries;
    return &copy;
}

static void *choose_backend(const char *file)
{
    last_error = "the name of the MPI's archive is not known, so its code cannot be told apart";
    if (is_programs_code((uintptr_t)static_mpi()))
        return NULL;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (strcmp(file, families[i].file) == 0)
            chosen = &families[i];
    last_error = chosen ? NULL : "mpiwhy was built without its mpi.h";
    return chosen ? &backend_handle : NULL;
}

void *loader_dlopen(const char *file, int mode)
{
    if (file && strstr(file, "/mpiwhy/backend-"))
        return choose_backend(strrchr(file, '/') + 1);
    /* Not by its name, which makes the link of a static program print a warning. */
    if (has_loader())
        return ((__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen"))(file, mode);
    return file && strcmp(file, LIBC_SO) == 0 ? &static_libc : NULL;
}

int loader_dlclose(void *handle)
{
    return handle == &static_libc || handle == &backend_handle ? 0 : dlclose(handle);
}

char *loader_dlerror(void)
{
    const char *ours = last_error;

    last_error = NULL;
    return ours ? (char *)ours : dlerror();
}

void *loader_dlsym(void *handle, const char *name)
{
    if (handle == &backend_handle)
        return (void *)open_backend;
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && handle != &static_libc)
        return dlsym(handle, name);

    const struct linked_name *linked = linked_name(name);
    bool is_wrapped = linked && linked->wrapper;
    bool is_mpis = strncmp(name + (*name == 'P'), "MPI", 3) == 0 || strncmp(name, "ompi_", 5) == 0;

    if (is_wrapped && handle == RTLD_DEFAULT)
        return linked->wrapper;
    /* The preload exports every call, also those that this MPI lacks. */
    if (!has_loader() || (is_wrapped && real_of(linked)) || (is_mpis && static_mpi()))
        return real_of(linked);

    void *shared = dlsym(handle, name);

    return shared ? shared : real_of(linked);
}

static char *path_of_part(const struct image *image)
{
    enum { PATHS_MAX = 256 };
    static struct {
        char text[IMAGE_PATH_MAX];
        atomic_bool is_set;
    } paths[PATHS_MAX];
    size_t number = image->part ? (size_t)(image->part - image_parts + 1) % PATHS_MAX : 0;

    if (!paths[number].is_set) {
        char path[IMAGE_PATH_MAX];

        image_path(image, path);
        memcpy(paths[number].text, path, strlen(path) + 1);
        paths[number].is_set = true;
    }
    return paths[number].text;
}

/* We ask about no data but our own. No two places in the program's code count as one object, since
 * it may hold a profiling layer. */
static bool describe(const void *address, Dl_info *info)
{
    const struct image *image = image_at((uintptr_t)address);
    const struct image *ours = image_at((uintptr_t)describe);

    if (!ours || !image || (!image->part && !image->is_executable))
        return false;
    if (image->part == ours->part || !image_is_code((uintptr_t)address))
        *info = (Dl_info){ .dli_fname = prefix_own_file(), .dli_fbase = (void *)ours->start };
    else
        *info = (Dl_info){ .dli_fname = path_of_part(image),
                           .dli_fbase = image->part ? (void *)image->start : (void *)address };
    return true;
}

int loader_dladdr(const void *address, Dl_info *info)
{
    return describe(address, info) || (has_loader() && dladdr(address, info));
}

int loader_dladdr1(const void *address, Dl_info *info, void **more, int wanted)
{
    static struct link_map ours;

    if (wanted != RTLD_DL_LINKMAP || !describe(address, info))
        return has_loader() && dladdr1(address, info, more, wanted);
    ours.l_name = prefix_own_file();
    *more = &ours;
    return 1;
}
