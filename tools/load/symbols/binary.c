#include "load/symbols/binary.h"

#include "base/file.h"
#include "base/text.h"
#include "load/symbols/container.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

static char *hexadecimal(const unsigned char *bytes, ssize_t count)
{
    struct strbuf text = { 0 };
    for (ssize_t i = 0; i < count; i++)
        strbuf_printf(&text, "%02x", bytes[i]);
    return strbuf_take(&text);
}

static bool is_build(int descriptor, const char *build_id)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool same = elf && elf_kind(elf) == ELF_K_ELF;
    if (same && *build_id) {
        const void *bytes = NULL;
        ssize_t count = dwelf_elf_gnu_build_id(elf, &bytes);
        char *found = hexadecimal(bytes, count);
        same = strcasecmp(found, build_id) == 0;
        free(found);
    }
    elf_end(elf);
    return same;
}

/* Takes over `path`. Returns a descriptor, or -1. */
static int open_build(char *path, const char *build_id)
{
    struct stat status;
    /* The path is from a log, and merely opening a device can set it off. */
    bool regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int descriptor = regular ? file_open(path, &status) : -1;
    free(path);
    if (descriptor >= 0 && !is_build(descriptor, build_id)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* Notes in `binary` what is wrong with the image, if that is why there is no descriptor. */
static int open_in_image(const char *image, const char *path, const char *build_id,
                         struct binary *binary)
{
    int descriptor = container_open(image, path);
    if (descriptor >= 0 && is_build(descriptor, build_id))
        return descriptor;
    if (descriptor >= 0 || errno == ENOEXEC)
        *binary = (struct binary){ .status = descriptor >= 0 ? BINARY_REBUILT : BINARY_MISSING,
                                   .image = image,
                                   .lacks_unsquashfs = descriptor < 0 };
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

/* Each is looked for where it was, and then under its name in the folders. */
static int open_in_images(const struct binary_search *search, const char *path,
                          const char *build_id, struct binary *binary)
{
    int descriptor = -1;
    for (size_t i = 0; descriptor < 0 && i < search->images.count; i++) {
        const char *image = search->images.items[i];
        bool exists = access(image, R_OK) == 0;
        if (exists)
            descriptor = open_in_image(image, path, build_id, binary);
        for (size_t k = 0; descriptor < 0 && *build_id && k < search->folders.count; k++) {
            char *copy = xasprintf("%s/%s", search->folders.items[k], text_basename(image));
            if (access(copy, R_OK) == 0) {
                exists = true;
                descriptor = open_in_image(copy, path, build_id, binary);
                binary->image = binary->image == copy ? image : binary->image;
            }
            free(copy);
        }
        if (!exists && !binary->image)
            binary->image = image;
    }
    return descriptor;
}

static char *debug_file_of(const char *build_id)
{
    return xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

/* The places that gdb looks in. */
static int open_debug_link(const char *path, const char *link, const char *build_id)
{
    static const char *const layouts[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
    int folder_length = (int)(text_basename(path) - path);
    int descriptor = -1;
    for (size_t i = 0; descriptor < 0 && i < COUNT_OF(layouts); i++)
        descriptor = open_build(
            xasprintf("%s%.*s%s%s", layouts[i][0], folder_length, path, layouts[i][1], link),
            build_id);
    return descriptor;
}

/* Stands in for libdw's own search, which goes to the network when DEBUGINFOD_URLS is set. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    int descriptor = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc, found);
    /* A link without a checksum is to a file shared by dwz, which libdw finds by itself. */
    if (descriptor >= 0 || (link && !crc))
        return descriptor;

    const unsigned char *bytes = NULL;
    GElf_Addr address = 0;
    int count = dwfl_module_build_id(module, &bytes, &address);
    char *build_id = hexadecimal(bytes, count);
    if (path && link)
        descriptor = open_debug_link(path, link, build_id);
    if (descriptor < 0 && *data && count > 1) {
        char *inside = debug_file_of(build_id);
        descriptor = open_in_images(*data, inside, build_id, &(struct binary){ 0 });
        free(inside);
    }
    free(build_id);
    return descriptor;
}

static int open_file(const char *path, const char *build_id, const struct binary_search *search,
                     struct binary *binary)
{
    /* With no build id to go by, the image's file is likelier to be right than this machine's. */
    int descriptor = *build_id || !search->images.count ? open_build(xstrdup(path), build_id) : -1;
    if (descriptor < 0)
        descriptor = open_in_images(search, path, build_id, binary);
    if (descriptor < 0 && !*build_id && search->images.count)
        descriptor = open_build(xstrdup(path), build_id);
    for (size_t i = 0; descriptor < 0 && *build_id && i < search->folders.count; i++)
        descriptor =
            open_build(xasprintf("%s/%s", search->folders.items[i], text_basename(path)), build_id);
    if (descriptor < 0 && strlen(build_id) > 2)
        descriptor = open_build(debug_file_of(build_id), build_id);
    /* A file that is in no image came from this machine. */
    if (descriptor < 0 && !binary->image && access(path, R_OK) == 0)
        binary->status = BINARY_REBUILT;
    return descriptor;
}

struct binary binary_open(const char *path, const char *build_id,
                          const struct binary_search *search)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
    };
    /* "solver/libmpich.a" is that library's code within the program. */
    const char *part = text_ends_with(path, ".a") ? strrchr(path, '/') : NULL;
    char *file = xasprintf("%.*s", (int)(part ? (size_t)(part - path) : strlen(path)), path);
    struct binary binary = { .status = BINARY_MISSING };
    void **data = NULL;

    elf_version(EV_CURRENT);
    int descriptor = open_file(file, build_id, search, &binary);
    if (descriptor >= 0) {
        binary = (struct binary){ .status = BINARY_MISSING, .session = dwfl_begin(&callbacks) };
        if (!binary.session)
            out_of_memory();
        binary.module = dwfl_report_elf(binary.session, file, file, descriptor, 0, true);
        dwfl_report_end(binary.session, NULL, NULL);
    }
    if (binary.module) {
        binary.status = BINARY_FOUND;
        dwfl_module_info(binary.module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
        *data = (void *)search;
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    free(file);
    return binary;
}

bool binary_has_stub_at(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - bias - header.sh_addr >= header.sh_size)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        return name && (text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0);
    }
    return false;
}
