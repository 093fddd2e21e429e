/* rank-N.state: this struct, in the byte order of the host that wrote it.
 *
 * What every reader needs comes first. The header's table of sections says where each part lies,
 * so that a later version can add to the file and still be told from a damaged one.
 */
#ifndef MPIWHY_FORMAT_STATE_H
#define MPIWHY_FORMAT_STATE_H

#include <stddef.h>
#include <stdint.h>

#include "format/state_calls.h"
#include "format/state_end.h"
#include "format/state_io.h"
#include "format/state_watch.h"

#define STATE_MAGIC "mpiwhy\x1a\n"

enum { STATE_VERSION = 1, STATE_BYTES_MAX = 256 * 1024, STATE_NAME = 72 };

/* Each section's number and its member of struct state. */
#define STATE_SECTION_LIST(X)                                                                      \
    X(SUMMARY, summary)                                                                            \
    X(WATCH, watch)                                                                                \
    X(END, end)                                                                                    \
    X(THREADS, threads)                                                                            \
    X(RINGS, rings)                                                                                \
    X(GROUPS, groups)                                                                              \
    X(CHECKPOINTS, checkpoints)                                                                    \
    X(COLLECTIVES, collectives)                                                                    \
    X(REQUESTS, requests)                                                                          \
    X(PEERS, peers)                                                                                \
    X(SITES, sites)                                                                                \
    X(EPOCHS, epochs)                                                                              \
    X(STACKS, stacks)                                                                              \
    X(IO, io)

#define STATE_SECTION_NUMBER(NAME, member) STATE_SECTION_##NAME,
enum state_section_number { STATE_SECTION_LIST(STATE_SECTION_NUMBER) STATE_SECTIONS };

struct state_section {
    uint32_t offset;
    uint32_t bytes;
};

enum state_header_flag {
    STATE_BUFFERED = 1 << 0, /* the file is a copy, as old as its latest write-out */
    STATE_SPAWNED = 1 << 1,
};

struct state_header {
    char magic[8]; /* written last */
    uint32_t version;
    uint32_t bytes; /* of the whole file */
    uint32_t flags; /* enum state_header_flag */
    int32_t rank;   /* as in the file's name */
    int32_t size;   /* 0 while it is not known */
    int32_t pid;
    uint64_t world;
    uint64_t parent_world; /* this and the next are 0 when not known */
    uint64_t parent_comm;
    int64_t started_ms; /* since 1970, by the host's own clock */
    char job[STATE_NAME];
    char host[STATE_NAME];
    struct state_section sections[STATE_SECTIONS];
};

struct state {
    struct state_header header;
    struct state_summary summary;
    struct state_watch watch;
    struct state_end end;
    _Alignas(64) struct state_thread threads[STATE_THREADS];
    struct state_call rings[STATE_RING_ENTRIES];
    struct state_group groups[STATE_GROUPS];
    struct state_checkpoints checkpoints[STATE_GROUPS];
    /* Collectives once more, of all threads, where other calls cannot push them out. */
    struct state_call collectives[STATE_COLLECTIVES];
    struct state_request_entry requests[STATE_REQUESTS];
    struct state_peer peers[STATE_PEERS];
    struct state_site sites[STATE_SITES];
    struct state_epoch epochs[STATE_EPOCHS];
    struct state_stack stacks[STATE_STACKS];
    struct state_io io;
};

_Static_assert(sizeof(struct state) <= STATE_BYTES_MAX, "the state outgrew its budget");

/* Fills in what is the same in every header of this version, except the magic. */
static inline void state_describe_layout(struct state_header *header)
{
    header->version = STATE_VERSION;
    header->bytes = sizeof(struct state);
#define STATE_SECTION_PLACE(NAME, member)                                                          \
    header->sections[STATE_SECTION_##NAME] =                                                       \
        (struct state_section){ offsetof(struct state, member),                                    \
                                sizeof((struct state *)0)->member };
    STATE_SECTION_LIST(STATE_SECTION_PLACE)
#undef STATE_SECTION_PLACE
}

#endif
