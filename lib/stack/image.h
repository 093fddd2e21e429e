/* The executable and the libraries in this process, found without the loader's lock: a stuck or
 * dying thread may hold it. Async-signal-safe. May change errno. */
#ifndef MPIWHY_STACK_IMAGE_H
#define MPIWHY_STACK_IMAGE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { IMAGES_MAX = 1024, IMAGE_BUILD_ID_MAX = 64, IMAGE_PATH_MAX = 1024 };

/* The running executable, even if it has been replaced or deleted. */
#define IMAGE_EXECUTABLE "/proc/self/exe"

/* A library's code within the executable. Its path is the executable's, a slash and `name`. */
struct image_part {
    const char *name;
    const char *start, *end;
};

/* Defined only where the recorder is linked into the program. The list is in the order of the
 * addresses, and ends with no name. */
extern const struct image_part image_parts[] __attribute__((weak, visibility("hidden")));
extern const struct image_part image_fortran_data __attribute__((weak, visibility("hidden")));

struct image {
    uint64_t start, end;
    uint64_t bias; /* what the loader added to the file's addresses */
    uint64_t code_start, code_end;
    uint64_t unwind_index; /* .eh_frame_hdr, or 0 */
    uint64_t segments;     /* the program headers */
    uint64_t link_map, dynamic, name;
    const struct image_part *part; /* NULL for a whole file */
    uint16_t segment_count;
    bool is_executable, has_loader;
    atomic_bool is_ready, is_logged;
};

/* NULL if `address` is in none, or in one more than IMAGES_MAX. The result lasts for ever. */
struct image *image_at(uint64_t address);

static inline bool image_holds(const struct image *image, uint64_t address)
{
    return address >= image->start && address < image->end;
}

/* The executable for one of its parts; any other image itself. */
struct image *image_whole(const struct image *image);

bool image_is_code(uint64_t address);

/* As the loader knows it, which may be relative. */
void image_path(const struct image *image, char path[IMAGE_PATH_MAX]);

/* The path of the library that holds `address`. False if it is in the executable, or in nothing. */
bool image_find_library(uint64_t address, char path[IMAGE_PATH_MAX]);

/* Returns its length: 0 if there is none. */
size_t image_build_id(const struct image *image, unsigned char id[IMAGE_BUILD_ID_MAX]);

#endif
