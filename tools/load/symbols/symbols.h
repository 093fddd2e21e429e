/* Turns addresses into places, each distinct one once. Any thread may call. */
#ifndef MPIWHY_LOAD_SYMBOLS_SYMBOLS_H
#define MPIWHY_LOAD_SYMBOLS_SYMBOLS_H

#include "model/place.h"

struct symbols;
struct symbols_object;

/* The places and stacks that it returns last until its last holder releases it. */
struct symbols *symbols_create(void);
/* One that opens no file, and knows only what symbols_restore gives it. */
struct symbols *symbols_create_sealed(void);
struct symbols *symbols_hold(struct symbols *symbols);
void symbols_release(struct symbols *symbols);

/* A folder that may hold binaries which have moved since the run. */
void symbols_add_folder(struct symbols *symbols, const char *folder);

/* The image of a container that ranks ran in. */
void symbols_add_image(struct symbols *symbols, const char *image);

/* One pointer for each path and build id ("" for none). The file is opened only when needed. */
struct symbols_object *symbols_object(struct symbols *symbols, const char *path,
                                      const char *build_id);

/* Calls `tell` for each of the user's binaries, or its image, that has been rebuilt or is needed
 * and missing. `why` follows the path. */
void symbols_list_lost(struct symbols *symbols,
                       void (*tell)(const char *path, const char *why, void *context),
                       void *context);

/* `offset` is an address less the object's load bias; with no object, the address itself. */
const struct place *symbols_resolve(struct symbols *symbols, struct symbols_object *object,
                                    uint64_t offset);

/* Says what `place.offset` in `object` stands for, so that no binary is needed. */
void symbols_define(struct symbols *symbols, struct symbols_object *object, struct place place);

/* Calls `tell` for each place in a binary that has been resolved, binary after binary. */
void symbols_list_places(struct symbols *symbols,
                         void (*tell)(const char *path, const char *build_id,
                                      const struct place *place, void *context),
                         void *context);

/* These give back what was listed elsewhere, before any other thread calls. Quotes go first.
 * `frames` are the real function, then those inlined into it. */
void symbols_restore_quote(struct symbols *symbols, const char *file, int line,
                           const struct source_quote *quote);
void symbols_restore(struct symbols *symbols, struct symbols_object *object,
                     const struct place *frames, size_t count);

/* For a place that is in no binary, such as a line of Python. Its owner is filled in. */
const struct place *symbols_intern(struct symbols *symbols, struct place place);

const struct stack *symbols_stack(struct symbols *symbols, const struct place *const *frames,
                                  size_t count);

#endif
