#include "load/symbols/binary.h"

#include "base/file.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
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
    if (descriptor >= 0 || !path || !link || !crc)
        return descriptor;

    const unsigned char *bytes = NULL;
    GElf_Addr address = 0;
    int count = dwfl_module_build_id(module, &bytes, &address);
    char *build_id = hexadecimal(bytes, count);
    descriptor = open_debug_link(path, link, build_id);
    free(build_id);
    return descriptor;
}

struct binary binary_open(const char *path, const char *build_id, char *const *folders,
                          size_t folder_count)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
    };
    elf_version(EV_CURRENT);
    int descriptor = open_build(xstrdup(path), build_id);
    for (size_t i = 0; descriptor < 0 && *build_id && i < folder_count; i++)
        descriptor = open_build(xasprintf("%s/%s", folders[i], text_basename(path)), build_id);
    if (descriptor < 0 && strlen(build_id) > 2)
        descriptor = open_build(
            xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2), build_id);
    if (descriptor < 0)
        return (struct binary){ .status = access(path, R_OK) ? BINARY_MISSING : BINARY_REBUILT };

    struct binary binary = { .status = BINARY_FOUND, .session = dwfl_begin(&callbacks) };
    if (!binary.session)
        out_of_memory();
    binary.module = dwfl_report_elf(binary.session, path, path, descriptor, 0, true);
    dwfl_report_end(binary.session, NULL, NULL);
    if (!binary.module) {
        close(descriptor);
        binary.status = BINARY_MISSING;
    }
    return binary;
}
