#include "stack/objects.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/textbuf.h"
#include "record/tables/log.h"
#include "stack/address.h"
#include "stack/bindings.h"
#include "stack/image.h"
#include "system/keep_errno.h"

static void add_build_id(struct event *event, const struct image *image)
{
    unsigned char id[IMAGE_BUILD_ID_MAX];
    char digits[2 * IMAGE_BUILD_ID_MAX + 1];
    struct textbuf text = textbuf_on(digits, sizeof digits);
    size_t size = image_build_id(image, id);

    for (size_t i = 0; i < size; i++)
        textbuf_add_digits(&text, id[i], 16, 2);
    if (size)
        event_add_text(event, FIELD_build_id, digits);
}

/* The reader runs elsewhere, so LD_LIBRARY_PATH=. must not leave a relative path. */
static void add_path(struct event *event, const struct image *image)
{
    char path[IMAGE_PATH_MAX];
    char whole[IMAGE_PATH_MAX];
    char directory[IMAGE_PATH_MAX / 2];
    struct textbuf text = textbuf_on(whole, sizeof whole);

    image_path(image, path);
    if (path[0] != '/' && strchr(path, '/') &&
        syscall(SYS_getcwd, directory, sizeof directory) > 0) {
        textbuf_add(&text, directory);
        textbuf_add(&text, "/");
    }
    textbuf_add(&text, path);
    event_add_text(event, FIELD_path, whole);
}

static void log_object(const struct image *image)
{
    struct event event;

    event_begin(&event, EVENT_object);
    event_add_hex(&event, FIELD_start, image->start);
    event_add_hex(&event, FIELD_end, image->end);
    event_add_hex(&event, FIELD_bias, image->bias);
    add_build_id(&event, image);
    add_path(&event, image);
    log_append(&event);
}

void objects_describe(struct event *event, uint64_t address)
{
    const struct image *image = image_at(address);

    if (image) {
        add_build_id(event, image);
        add_path(event, image);
    }
}

void objects_note(uint64_t address)
{
    KEEP_ERRNO;
    struct image *image = address & STACK_SCRIPT_BIT ? NULL : image_at(address);

    /* Of two objects that hold an address, the reader takes the later. */
    if (image && image->part && !image->is_logged)
        objects_note(image->segments);
    if (image && !atomic_exchange(&image->is_logged, true)) {
        /* This is how a binding that was loaded after MPI_Init comes to be known. */
        bindings_check(image);
        log_object(image);
    }
}
