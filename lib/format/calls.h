/* The MPI calls that are recorded. The list comes from the table in lib/wrap/table; a call's number
 * is part of the file format. A large-count form (MPI_Send_c) is recorded as the plain one. */
#ifndef MPIWHY_FORMAT_CALLS_H
#define MPIWHY_FORMAT_CALLS_H

#include <stdbool.h>
#include <stdint.h>

enum call_kind {
    CALL_KIND_NONE,
    CALL_KIND_INIT,
    CALL_KIND_FINALIZE,
    CALL_KIND_ABORT,
    CALL_KIND_SEND,
    CALL_KIND_RECEIVE,
    CALL_KIND_SENDRECV,
    CALL_KIND_PROBE,
    CALL_KIND_CLAIMED, /* receives the message that a matched probe has claimed */
    CALL_KIND_WAIT,    /* every Wait and Test */
    CALL_KIND_REQUEST, /* starts, cancels or frees */
    CALL_KIND_COLLECTIVE,
    CALL_KIND_NEIGHBOR,
    CALL_KIND_COMM,    /* makes or ends a communicator */
    CALL_KIND_CONNECT, /* ... with another world */
    CALL_KIND_WINDOW,  /* makes, ends or synchronises a window */
    CALL_KIND_ACCESS,  /* moves data through a window */
    CALL_KIND_FILE,
    CALL_KIND_PARTITIONED, /* makes a partitioned send or receive */
    CALL_KIND_OTHER,       /* can wait, on nothing that we can name */
    CALL_KIND_LOCAL,       /* followed for our bookkeeping, and never recorded */
};

enum call_trait {
    CALL_NONBLOCKING = 1 << 0, /* makes an active request */
    CALL_PERSISTENT = 1 << 1,  /* makes an inactive request */
    CALL_COLLECTIVE = 1 << 2,  /* takes a number in its team's sequence */
    CALL_SYNCHRONOUS = 1 << 3, /* a send that needs its receive */
    CALL_BUFFERED = 1 << 4,    /* a send that never does */
    CALL_POLL = 1 << 5,        /* returns whether or not it found anything */
    CALL_ANY = 1 << 6,         /* a Wait or Test that one request satisfies */
    CALL_FROM_ROOT = 1 << 7,   /* the others need the root's data */
    CALL_TO_ROOT = 1 << 8,     /* the root needs the others' data */
    /* No member can finish before all have entered, unless STATE_CALL_SAME_BYTES and no bytes. */
    CALL_NEEDS_ALL = 1 << 9,
    CALL_READS = 1 << 10, /* from a file */
    CALL_WRITES = 1 << 11,
};

#include "call_list.h"

#define CALL_NUMBER(number, Name, kind, traits) CALL_##Name = (number),
enum call_id { CALL_LIST(CALL_NUMBER) };
#undef CALL_NUMBER

/* Each takes any number. For one that is no call, the name is "MPI_?" and the kind is none. */
const char *call_name(uint32_t call);
enum call_kind call_kind(uint32_t call);
/* True if the call has any of the traits. */
bool call_has(uint32_t call, unsigned traits);

/* One name for the collectives that meet each other. Both MPIs let the members of a file differ in
 * whether they give an offset, and PnetCDF relies on it. */
static inline uint32_t call_matches_as(uint32_t call)
{
    switch (call) {
    case CALL_File_read_at_all:
        return CALL_File_read_all;
    case CALL_File_iread_at_all:
        return CALL_File_iread_all;
    case CALL_File_read_at_all_begin:
        return CALL_File_read_all_begin;
    case CALL_File_read_at_all_end:
        return CALL_File_read_all_end;
    case CALL_File_write_at_all:
        return CALL_File_write_all;
    case CALL_File_iwrite_at_all:
        return CALL_File_iwrite_all;
    case CALL_File_write_at_all_begin:
        return CALL_File_write_all_begin;
    case CALL_File_write_at_all_end:
        return CALL_File_write_all_end;
    default:
        return call;
    }
}

/* Whether a call of this kind and these traits is recorded with its call path. */
static inline bool call_has_path(enum call_kind kind, unsigned traits)
{
    return (traits & CALL_COLLECTIVE) || kind == CALL_KIND_COMM || kind == CALL_KIND_CONNECT ||
           kind == CALL_KIND_FILE || kind == CALL_KIND_FINALIZE;
}

static inline bool call_is_from_group(uint32_t call)
{
    return call == CALL_Comm_create_from_group || call == CALL_Intercomm_create_from_groups;
}

static inline bool call_spawns(uint32_t call)
{
    return call == CALL_Comm_spawn || call == CALL_Comm_spawn_multiple;
}

#endif
