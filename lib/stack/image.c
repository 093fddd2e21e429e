#include "stack/image.h"

#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "stack/peek.h"

enum { LINKS_MAX = 1 << 16 };

/* Only those that were asked for. Entries are added, and never changed or removed. */
static struct image images[IMAGES_MAX];
static atomic_size_t image_count;

static bool read_segment(const struct image *image, size_t index, Elf64_Phdr *segment)
{
    return index < image->segment_count &&
           peek(image->segments + index * sizeof *segment, segment, sizeof *segment);
}

static void widen(uint64_t *start, uint64_t *end, uint64_t from, uint64_t to)
{
    if (*end == 0 || from < *start)
        *start = from;
    if (to > *end)
        *end = to;
}

static void measure(struct image *image)
{
    Elf64_Phdr segment;

    for (size_t i = 0; read_segment(image, i, &segment); i++) {
        uint64_t start = image->bias + segment.p_vaddr;
        uint64_t end = start + segment.p_memsz;

        image->has_loader |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_GNU_EH_FRAME)
            image->unwind_index = start;
        if (segment.p_type == PT_LOAD)
            widen(&image->start, &image->end, start, end);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            widen(&image->code_start, &image->code_end, start, end);
    }
}

static void find_segments(struct image *image)
{
    Elf64_Ehdr header;

    if (image->is_executable) {
        image->segments = getauxval(AT_PHDR);
        image->segment_count = getauxval(AT_PHNUM);
    } else if (peek(image->bias, &header, sizeof header) &&
               memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        image->segments = image->bias + header.e_phoff;
        image->segment_count = header.e_phnum;
    }
}

/* A library starts at its bias, so the one to try is the nearest at or below the address. */
static bool search_loader_list(uint64_t address, struct image *image)
{
    uint64_t first = (uintptr_t)_r_debug.r_map;
    uint64_t next = first;
    struct link_map link;

    for (int i = 0; i < LINKS_MAX && next && peek(next, &link, sizeof link); i++) {
        if (link.l_addr <= address && (!image->link_map || link.l_addr > image->bias)) {
            image->link_map = next;
            image->bias = link.l_addr;
            image->dynamic = (uintptr_t)link.l_ld;
            image->name = (uintptr_t)link.l_name;
        }
        next = (uintptr_t)link.l_next;
    }
    if (first && !image->link_map)
        return false;
    image->is_executable = image->link_map == first;
    /* A static program has no list until it loads something. It lies below the kernel's library. */
    if (!first && getauxval(AT_SYSINFO_EHDR) && address >= getauxval(AT_SYSINFO_EHDR))
        *image = (struct image){ .bias = getauxval(AT_SYSINFO_EHDR),
                                 .name = (uintptr_t) "linux-vdso.so.1" };
    find_segments(image);
    measure(image);
    return image_holds(image, address);
}

static bool is_still_loaded(const struct image *image)
{
    struct link_map link;

    return image->is_executable || image->part || !image->link_map ||
           (peek(image->link_map, &link, sizeof link) && link.l_addr == image->bias &&
            (uintptr_t)link.l_ld == image->dynamic && (uintptr_t)link.l_name == image->name);
}

static const struct image_part *part_at(uint64_t address)
{
    for (const struct image_part *part = image_parts; part && part->name; part++)
        if (address < (uintptr_t)part->end)
            return address >= (uintptr_t)part->start ? part : NULL;
    return NULL;
}

static void narrow(struct image *image, const struct image_part *part)
{
    image->part = part;
    image->is_executable = false;
    image->start = image->code_start = (uintptr_t)part->start;
    image->end = image->code_end = (uintptr_t)part->end;
}

struct image *image_at(uint64_t address)
{
    const struct image_part *part = part_at(address);
    size_t count = atomic_load(&image_count);
    struct image found = { 0 };

    for (size_t i = count < IMAGES_MAX ? count : IMAGES_MAX; i-- > 0;) {
        struct image *image = &images[i];

        if (atomic_load(&image->is_ready) && image->part == part && image_holds(image, address) &&
            is_still_loaded(image))
            return image;
    }
    if (count >= IMAGES_MAX || !search_loader_list(address, &found))
        return NULL;
    if (part)
        narrow(&found, part);
    /* Two threads may add the same one, which costs no more than a repeated line in the log. */
    size_t slot = atomic_fetch_add(&image_count, 1);
    if (slot >= IMAGES_MAX)
        return NULL;
    memcpy(&images[slot], &found, offsetof(struct image, is_ready));
    atomic_store(&images[slot].is_ready, true);
    return &images[slot];
}

struct image *image_whole(const struct image *image)
{
    struct image *whole = image->part ? image_at(image->segments) : NULL;

    return whole ? whole : (struct image *)image;
}

bool image_is_code(uint64_t address)
{
    const struct image *image = image_at(address);

    return image && address >= image->code_start && address < image->code_end;
}

static void path_of_file(const struct image *image, char path[IMAGE_PATH_MAX])
{
    static const char deleted[] = " (deleted)";
    ssize_t length = -1;

    /* With no AT_BASE the loader was run by hand, and is itself the kernel's executable. */
    if (image->is_executable && (getauxval(AT_BASE) || !image->has_loader))
        length = readlink(IMAGE_EXECUTABLE, path, IMAGE_PATH_MAX - 1);
    if (length < 0) {
        peek_string(image->is_executable ? getauxval(AT_EXECFN) : image->name, path,
                    IMAGE_PATH_MAX);
        return;
    }
    path[length] = '\0';
    if ((size_t)length >= sizeof deleted && strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
}

void image_path(const struct image *image, char path[IMAGE_PATH_MAX])
{
    path_of_file(image_whole(image), path);
    if (image->part && strlen(path) + 1 + strlen(image->part->name) < IMAGE_PATH_MAX)
        stpcpy(stpcpy(path + strlen(path), "/"), image->part->name);
}

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static size_t search_notes(uint64_t start, const Elf64_Phdr *segment, unsigned char *id)
{
    uint64_t unit = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        char name[sizeof ELF_NOTE_GNU];
    } note;

    for (uint64_t at = 0; at < segment->p_memsz && peek(start + at, &note, sizeof note);) {
        uint64_t value = at + round_up(sizeof note.header + note.header.n_namesz, unit);
        size_t size = note.header.n_descsz;

        if (note.header.n_type == NT_GNU_BUILD_ID && size <= IMAGE_BUILD_ID_MAX &&
            memcmp(note.name, ELF_NOTE_GNU, sizeof note.name) == 0)
            return peek(start + value, id, size) ? size : 0;
        at = value + round_up(size, unit);
    }
    return 0;
}

bool image_find_library(uint64_t address, char path[IMAGE_PATH_MAX])
{
    const struct image *image = image_at(address);

    if (!image || image->is_executable)
        return false;
    image_path(image, path);
    return true;
}

size_t image_build_id(const struct image *image, unsigned char id[IMAGE_BUILD_ID_MAX])
{
    Elf64_Phdr segment;
    size_t size = 0;

    for (size_t i = 0; size == 0 && read_segment(image, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            size = search_notes(image->bias + segment.p_vaddr, &segment, id);
    return size;
}
