#include "stack/bindings.h"

#include "format/libraries.h"

#include <dlfcn.h>
#include <link.h>

struct bindings_range bindings_range;

static const struct image *_Atomic tool_before_us;

static enum binding kind_of_path(const char *path)
{
    enum library_role role = library_role(path);

    if (role == LIBRARY_BINDING)
        return BINDING_COMPILED;
    return role == LIBRARY_SCRIPT_BINDING ? BINDING_SCRIPT : BINDING_NONE;
}

/* A race can only leave the range too small, and the call site then stays inside the binding. */
static void cover(const struct image *image)
{
    uint64_t size = atomic_load(&bindings_range.size);
    uint64_t start = size ? atomic_load(&bindings_range.start) : image->start;
    uint64_t end = start + size > image->end ? start + size : image->end;

    if (image->start < start)
        start = image->start;
    atomic_store(&bindings_range.start, start);
    atomic_store(&bindings_range.size, end - start);
}

enum binding bindings_check(const struct image *image)
{
    char path[IMAGE_PATH_MAX];

    if (!image || image->is_executable)
        return BINDING_NONE;
    image_path(image, path);
    enum binding kind = image == tool_before_us ? BINDING_COMPILED : kind_of_path(path);
    if (kind != BINDING_NONE)
        cover(image);
    return kind;
}

static int check_loaded(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (kind_of_path(info->dlpi_name) != BINDING_NONE)
        bindings_check(image_at(info->dlpi_addr));
    return 0;
}

/* Every tool wraps MPI_Finalize, and none defines PMPI_Finalize as we do. */
static void find_tool(void)
{
    const struct image *first = image_at((uintptr_t)dlsym(RTLD_DEFAULT, "MPI_Finalize"));
    const struct image *ours = image_at((uintptr_t)dlsym(RTLD_DEFAULT, "PMPI_Finalize"));

    dlerror();
    if (first && first != ours) {
        tool_before_us = first;
        bindings_check(first);
    }
}

void bindings_find(void)
{
    dl_iterate_phdr(check_loaded, NULL);
    for (const struct image_part *part = image_parts; part && part->name; part++)
        if (part->start < part->end)
            bindings_check(image_at((uintptr_t)part->start));
    find_tool();
}
