/* Keeps the state's tables of files and written extents. */
#ifndef MPIWHY_FILES_EXTENTS_H
#define MPIWHY_FILES_EXTENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "format/state.h"

enum { EXTENTS_RECENT = 8 };

/* One file's share of the tables. It must not move between extents_open and extents_close. */
struct extents {
    uint32_t serial;
    uint32_t place;              /* of its entry, counted from 1; 0 if it has none */
    uint32_t last;               /* likewise, of its latest extent */
    uint32_t count;              /* of its extents */
    struct state_io_file *entry; /* in the state, or `spare` when that had no room */
    struct state_io_extent *recent[EXTENTS_RECENT]; /* the latest, by a hash of the site */
    int64_t recent_length[EXTENTS_RECENT];          /* of the write that began each */
    uint64_t refused_at;                            /* the tables were full until they change */
    struct state_io_file spare;
};

void extents_init(struct state *record);

/* `file` needs neither its serial nor its path. */
void extents_open(struct extents *extents, const struct state_io_file *file, const char *path);

/* One write, as in struct state_io_extent. */
struct extent_write {
    uint64_t site;
    int64_t first, length;
    struct state_io_mark begin, end;
    uint16_t call, flags;
};

/* Returns the extent if the write began a new one, else NULL. */
struct state_io_extent *extents_add(struct extents *extents, const struct extent_write *write);

/* The same, but always as a new extent. Returns NULL if there is no room. */
struct state_io_extent *extents_append(struct extents *extents, const struct extent_write *write);

/* Copies the file's next extent, `*next` being 0 at first. Returns false after the last. */
bool extents_next(const struct extents *extents, size_t *next, struct state_io_extent *extent);

/* From here on, the file's entries may be given to another. */
void extents_close(struct extents *extents);

/* In its place, for a file without extents: it leaves no trace. */
void extents_withdraw(struct extents *extents);

#endif
