/* A rank's record: a header, a directory of sections, then the sections, in the byte order of the
 * host. A host's file is the records of its ranks, one after another.
 *
 * Readers go by the directory, so a section, or a field at the end of one, can be added without a
 * new version: a reader skips what it does not know, and takes what is missing as zeros.
 */
#ifndef MPIWHY_FORMAT_STATE_H
#define MPIWHY_FORMAT_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/state_calls.h"
#include "format/state_end.h"
#include "format/state_events.h"
#include "format/state_io.h"
#include "format/state_signatures.h"
#include "format/state_watch.h"

#define STATE_MAGIC "mpiwhy\x1a\n"

enum {
    STATE_VERSION = 2,
    STATE_BYTES = 20 * 1024 * 1024, /* a rank's budget: address space, used as its tables grow */
    STATE_NAME = 72,
    STATE_RANKS_MAX = 1 << 21,
};

/* ONE(id, member, type) and TABLE(id, member, type, entries reserved at the start, most entries).
 * An id is never used again. Only a copy has the last three, which spare a reader of many ranks the
 * bulk of each: `details` are lines of `first_events`, which has a blank line in the place of each,
 * and `current_calls` repeats each thread's current entry of `rings`. */
#define STATE_SECTION_LIST(ONE, TABLE)                                                             \
    ONE(0, summary, struct state_summary)                                                          \
    ONE(1, watch, struct state_watch)                                                              \
    ONE(2, end, struct state_end)                                                                  \
    ONE(14, events, struct state_events)                                                           \
    TABLE(3, threads, struct state_thread, 32, STATE_THREADS)                                      \
    TABLE(4, rings, struct state_call, 624, STATE_RING_ENTRIES)                                    \
    TABLE(5, teams, struct state_team, 256, STATE_TEAMS)                                           \
    TABLE(6, checkpoints, struct state_checkpoints, 256, STATE_TEAMS)                              \
    TABLE(7, collectives, struct state_call, STATE_COLLECTIVES, STATE_COLLECTIVES)                 \
    TABLE(8, requests, struct state_request_entry, 512, STATE_REQUESTS)                            \
    TABLE(9, peers, struct state_peer, 512, STATE_PEERS)                                           \
    TABLE(10, sites, struct state_site, 512, STATE_SITES)                                          \
    TABLE(11, epochs, struct state_epoch, 96, STATE_EPOCHS)                                        \
    TABLE(12, stacks, struct state_stack, 24, STATE_STACKS)                                        \
    ONE(13, io, struct state_io_summary)                                                           \
    TABLE(17, files, struct state_io_file, 24, STATE_IO_FILES)                                     \
    TABLE(18, extents, struct state_io_extent, 216, STATE_IO_EXTENTS)                              \
    TABLE(20, paths, struct state_path, 512, STATE_PATHS)                                          \
    TABLE(25, signatures, struct state_signature, 128, STATE_SIGNATURES)                           \
    TABLE(50, lists, struct state_list, 16, STATE_LISTS)                                           \
    TABLE(51, handles, uint64_t, 256, STATE_HANDLE_WORDS)                                          \
    TABLE(15, first_events, char, 48 * 1024, STATE_FIRST_EVENT_BYTES)                              \
    TABLE(16, latest_events, char, 48 * 1024, STATE_LATEST_EVENT_BYTES)                            \
    TABLE(40, details, char, 1, STATE_DETAIL_BYTES)                                                \
    TABLE(42, totals, struct state_totals, 1, 1)                                                   \
    TABLE(41, current_calls, struct state_call, 1, STATE_THREADS)

#define STATE_NAME_SECTION(id, member, ...) SECTION_##member,
enum state_section_index {
    STATE_SECTION_LIST(STATE_NAME_SECTION, STATE_NAME_SECTION) STATE_SECTIONS
};

/* Over the sites, without those of MPI_Init and MPI_Finalize. */
struct state_totals {
    uint64_t calls, bytes;
};

struct state_section {
    uint16_t id;
    uint16_t version; /* rises only if a field changes its meaning */
    uint32_t entry_bytes;
    uint32_t count;          /* of entries */
    uint32_t offset;         /* from the header */
    uint32_t deflated_bytes; /* 0, or its length as a zlib stream */
};

enum state_header_flag {
    STATE_COPY = 1 << 0, /* the rank does not write here itself */
    STATE_SPAWNED = 1 << 1,
    STATE_SILENT = 1 << 2, /* when it was copied, the rank had stopped running or was gone */
};

struct state_header {
    char magic[8]; /* written last */
    uint32_t version;
    uint32_t bytes; /* up to the next record */
    uint32_t flags; /* enum state_header_flag */
    int32_t rank;
    int32_t size; /* 0 while it is not known */
    int32_t pid;
    uint64_t world;        /* the world's key */
    uint64_t parent_world; /* this and the next are 0 when not known */
    uint64_t parent_comm;
    int64_t started_ms; /* since 1970, by the host's own clock */
    char job[STATE_NAME];
    char host[STATE_NAME];

    uint32_t directory_offset; /* and so the length of the header */
    uint16_t directory_count;
    uint16_t directory_entry_bytes;
    uint32_t host_ranks; /* how many ranks the file has records of */
    char launcher[12];

    uint32_t copy_bytes; /* its length. This and the rest are 0 unless it is a copy */
    uint32_t checksum;   /* CRC-32 of those bytes, with 0 here */
    uint32_t period_ms;  /* a newer one follows within this time, while the host has ranks */
    uint32_t reserved;
    int64_t copied_ms;  /* since 1970, by the host's own clock */
    uint64_t copied_ns; /* by its monotonic clock */
    uint64_t lock;      /* tells whether its writer lives: see base/file_lock.h in the tools */
};

#define STATE_ONE(id, member, type) type member;
#define STATE_TABLE(id, member, type, reserved, most) _Alignas(64) type member[most];

struct state {
    struct state_header header;
    struct state_section directory[STATE_SECTIONS];
    STATE_SECTION_LIST(STATE_ONE, STATE_TABLE)
};

_Static_assert(sizeof(struct state) <= STATE_BYTES, "the record outgrew its budget");

/* How many entries of a table have ever been in use. The rest of it is zero. */
#define STATE_COUNT(state, member) ((state)->directory[SECTION_##member].count)

/* A section as it lies in struct state. */
struct state_layout {
    struct state_section empty;
    uint32_t reserved, most; /* entries */
};

extern const struct state_layout STATE_LAYOUT[STATE_SECTIONS];

/* Makes a zeroed state an empty record, once the header says whose it is. */
void state_describe(struct state *state);

/* The section's count, from a record that may be changing or have turned to zeros. */
static inline uint32_t state_count(const struct state *state, enum state_section_index section)
{
    uint32_t count = __atomic_load_n(&state->directory[section].count, __ATOMIC_ACQUIRE);
    return count < STATE_LAYOUT[section].most ? count : STATE_LAYOUT[section].most;
}

/* The site has been used, and is not that of MPI_Init or MPI_Finalize. */
bool state_site_counts(const struct state_site *site);
struct state_totals state_sum_sites(const struct state_site *sites, size_t count);

/* Moves twice for each call of any thread. */
uint64_t state_progress(const struct state *state);

#endif
