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

struct image {
    uint64_t start, end;
    uint64_t bias; /* what the loader added to the file's addresses */
    uint64_t code_start, code_end;
    uint64_t unwind_index; /* .eh_frame_hdr, or 0 */
    uint64_t segments;     /* the program headers */
    uint64_t link_map, dynamic, name;
    uint16_t segment_count;
    bool is_executable;
    atomic_bool is_ready, is_logged;
};

/* NULL if `address` is in none, or in one more than IMAGES_MAX. The result lasts for ever. */
struct image *image_at(uint64_t address);

static inline bool image_holds(const struct image *image, uint64_t address)
{
    return address >= image->start && address < image->end;
}

bool image_is_code(uint64_t address);

/* As the loader knows it, which may be relative. */
void image_path(const struct image *image, char path[IMAGE_PATH_MAX]);

/* Returns its length: 0 if there is none. */
size_t image_build_id(const struct image *image, unsigned char id[IMAGE_BUILD_ID_MAX]);

#endif
