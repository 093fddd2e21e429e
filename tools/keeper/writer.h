/* Writes the host's file. Functions that return int return 0 or an errno value.
 *
 * On local storage the ranks map their parts of it. Otherwise it has two halves, reserved in
 * advance, that take turns at holding the newest copies: so a full disk stops no write, and a
 * reader always finds whole ones. Once all ranks have ended it holds their copies and no more. */
#ifndef MPIWHY_KEEPER_WRITER_H
#define MPIWHY_KEEPER_WRITER_H

#include "keeper/folder.h"
#include "keeper/pack.h"

struct writer {
    struct folder folder;
    int file;        /* -1 when closed */
    bool has_copies; /* so no further rank may map it */
    size_t mapped;   /* records */
    size_t half_bytes, next_half;
    uint64_t lock;
};

/* Gives the rank whose empty record is `empty` a part of the file, and returns it as mapped here.
 * NULL if there is no room, or the file system cannot. */
struct state *writer_map(struct writer *writer, const struct state *empty, int64_t *offset);

/* After a failure the file is removed if it holds older copies, lest they be taken for the present.
 */
int writer_copy(struct writer *writer, struct pack *pack, bool is_last);

#endif
