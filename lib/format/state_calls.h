/* The parts of a rank's state that MPI calls write: what each thread is in, what is pending, and
 * the counts that let a reader compare ranks that never told each other anything.
 *
 * A peer is a rank of MPI_COMM_WORLD, whatever the communicator. A team is a communicator, a file
 * or a window, named by an id that all its members work out alike. A site is an address as in a
 * stack. A tick is the watchdog's coarse clock.
 */
#ifndef MPIWHY_FORMAT_STATE_CALLS_H
#define MPIWHY_FORMAT_STATE_CALLS_H

#include "format/state_bound.h"

enum {
    STATE_THREADS = 256,
    STATE_FIRST_RING = 128, /* calls kept for the thread that initialised MPI */
    STATE_OTHER_RING = 16,
    STATE_RING_ENTRIES = STATE_FIRST_RING + (STATE_THREADS - 1) * STATE_OTHER_RING,
    STATE_COLLECTIVES = 256,
    STATE_REQUESTS = 65536,
    STATE_LISTS = 2048,
    STATE_HANDLE_WORDS = 256 * 1024,
    STATE_PEERS = 32768,
    STATE_TEAMS = 16384,
    STATE_CHECKPOINTS = 32,
    STATE_TEAM_NAME = 48,
    STATE_SITES = 8192,
    STATE_EPOCHS = 4096,
    STATE_PATHS = 65536,
};

enum {
    PEER_ANY = -1,     /* MPI_ANY_SOURCE; every target of MPI_Win_lock_all */
    PEER_NONE = -2,    /* MPI_PROC_NULL, or the call has no peer */
    PEER_ROOT = -3,    /* MPI_ROOT */
    PEER_UNKNOWN = -4, /* no such rank, or its communicator is not on record */
    PEER_FOREIGN = -5, /* and below: see peer_foreign() */
    TAG_ANY = -1,
};

/* Rank `rank` of the communicator's (remote) group, when it lives in another world. Such peers are
 * not tallied. The function is its own inverse. */
static inline int32_t peer_foreign(int32_t rank)
{
    return PEER_FOREIGN - rank;
}

enum state_call_flag {
    /* A poll that found nothing. One entry stands for all its repeats, and `tick` is the latest. */
    STATE_CALL_FRUITLESS = 1 << 0,
    STATE_CALL_FAILED = 1 << 1,        /* it returned an error */
    STATE_CALL_STRICT = 1 << 2,        /* strict mode made it synchronous */
    STATE_CALL_SAME_BYTES = 1 << 3,    /* a collective in which all members' `bytes` must agree */
    STATE_CALL_SIDES_DIFFER = 1 << 4,  /* ... and it receives another amount than it sends */
    STATE_CALL_RESUMED = 1 << 5,       /* a copy, made when a callback's own MPI call returned */
    STATE_CALL_EXCLUSIVE = 1 << 6,     /* MPI_LOCK_EXCLUSIVE */
    STATE_CALL_ASSERTED = 1 << 7,      /* a window call with an assertion: it may not synchronise */
    STATE_CALL_WILDCARD = 1 << 8,      /* it returned, and `peer` and `tag` are now what matched */
    STATE_CALL_BESIDE_OTHERS = 1 << 9, /* starts or ends one use of MPI while another is open */
};

/* For MPI_Start of a persistent collective, see the request. */
struct state_call_collective {
    uint64_t number; /* counts from 1 on its team; 0 when the team is not on record */
    uint32_t hash;   /* the team's running hash, this call included */
};

/* The receiving half of a call; its own fields are the sending half. */
struct state_call_receive {
    int32_t peer BOUND(peer);
    int32_t tag;
    uint64_t bytes;
};

struct state_call_wait {
    uint32_t set;     /* it awaits the requests that carry this, or the list that does; 0: none */
    uint32_t unknown; /* how many it awaits that are not on record, those of a list aside */
    uint64_t repeats; /* of a fruitless poll */
};

/* Sends and receives with one envelope are paired in the order in which they were made. The call's
 * `count` is that of its partitions. */
struct state_call_partitions {
    uint32_t earlier; /* requests that the rank had made with this envelope and direction */
    uint32_t starts;  /* it wraps */
    uint32_t ready;   /* of a send: the partitions marked ready since the latest start */
    uint32_t first_unready;
};

struct state_call {
    uint64_t site;
    uint64_t team; /* 0: none, or not on record */
    uint64_t bytes;
    uint32_t tick;             /* when it was entered */
    uint16_t call BOUND(call); /* which MPI call; 0 in a free entry */
    uint16_t flags;            /* enum state_call_flag */
    int32_t peer BOUND(peer);  /* destination, source, target or root */
    int32_t tag;    /* in a rooted collective, the root as the caller gave it, or a PEER_ value */
    uint32_t count; /* of elements, saturating; in a Wait, Test or Startall, of requests */
    uint8_t type;   /* see format/names.h */
    uint8_t op;
    uint16_t path; /* anything, unless call_has_path() */
    union {
        struct state_call_collective collective; /* with CALL_COLLECTIVE */
        struct state_call_receive receive;       /* in CALL_KIND_SENDRECV */
        struct state_call_wait wait;             /* in CALL_KIND_WAIT, and with CALL_POLL */
        struct state_call_partitions partitions; /* in CALL_KIND_PARTITIONED */
    };
};

enum state_phase {
    STATE_OUTSIDE,
    STATE_INSIDE,  /* in the call `current` */
    STATE_EDITING, /* in our own code, entering or leaving a call: any table may be half changed */
};

/* Thread 0 initialised MPI. The slot of a thread that has ended is used again. */
struct state_thread {
    uint32_t tid; /* 0: the thread has ended */
    uint32_t phase BOUND(enum state_phase);
    uint32_t current; /* index in the thread's ring of the call that it is in, or last left */
    uint32_t site;    /* index of that call in the table of sites */
    /* Entries ever put in the ring. The newest is at (entries - 1) % length, and while the phase is
     * STATE_EDITING the oldest may be torn. `current` is the newest, but for a repeated poll. */
    uint64_t entries;
    uint64_t progress; /* moves on entering and on leaving a call, but not for a fruitless poll */
    /* Requests that were complete when posted, less those given to a Wait, Test or free. Only the
     * sum over all slots, with the summary's, has a meaning. */
    int64_t instant_requests;
    uint64_t instant_site; /* of the latest */
    uint64_t reserved[2];
};

static inline uint32_t state_ring_length(uint32_t thread)
{
    return thread == 0 ? STATE_FIRST_RING : STATE_OTHER_RING;
}

static inline uint32_t state_ring_start(uint32_t thread)
{
    return thread == 0 ? 0 : STATE_FIRST_RING + (thread - 1) * STATE_OTHER_RING;
}

enum state_request_status {
    STATE_REQUEST_FREE,
    STATE_REQUEST_ACTIVE,    /* no Wait or Test has yet returned it; it may well be complete */
    STATE_REQUEST_UNSTARTED, /* persistent, and never started */
    STATE_REQUEST_IDLE,      /* persistent, and complete */
    STATE_REQUEST_CANCELLING,
};

/* A send that was complete as soon as it was posted, and any operation with MPI_PROC_NULL, has no
 * entry: see `instant_requests`. A persistent collective takes a new number at each start. A
 * matched probe has an active entry, with the message's peer and tag, until the message's receive
 * begins. */
struct state_request_entry {
    struct state_call call; /* the call that made it */
    uint64_t order;         /* rises with every post or start by one thread, or on one team */
    uint32_t set;           /* of the latest Wait or Test that it was given to alone; 0: none */
    uint32_t status BOUND(enum state_request_status);
    uint64_t handle; /* MPI's; one of 4 bytes is extended by its sign */
};

/* A copy of the array that a Wait or Test was given. Which requests those are is left to the
 * reader, since few calls last. The list with no set has the handles that stand for no entry: the
 * null handle, and those of requests that were complete when posted. */
struct state_list {
    uint32_t set;
    uint32_t first; /* where it starts in the table of handles */
    uint32_t count;
    uint32_t handle_bytes; /* 4 or 8 */
};

/* Sums wrap. Sent minus received, taken at the two ends, leaves the messages still outstanding. */
struct state_tally {
    uint32_t count;
    uint32_t hashes; /* sum of `state_message_hash` over them */
    uint64_t tags;
};

static inline uint32_t state_message_hash(uint64_t team, int32_t tag)
{
    uint64_t mixed = (team ^ (uint32_t)tag) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint32_t)(((mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93)) >> 32);
}

/* A send counts from the moment that it is started, and no longer if it fails or is cancelled. A
 * receive counts once a call has returned it complete, or a matched probe has claimed it. Threads
 * count apart, so a peer may have several entries, which add up. */
struct state_peer {
    int32_t peer BOUND(world_rank);
    uint32_t samples; /* ticks at which the watchdog found a thread in a call for this peer */
    struct state_tally sent;
    struct state_tally received;
};

enum state_team_kind { STATE_TEAM_UNUSED, STATE_TEAM_COMM, STATE_TEAM_FILE, STATE_TEAM_WINDOW };

enum state_team_flag {
    STATE_TEAM_FREED = 1 << 0, /* kept until its place is needed */
    STATE_TEAM_WORLD = 1 << 1,
    STATE_TEAM_SELF = 1 << 2,
    STATE_TEAM_INTER = 1 << 3,
    STATE_TEAM_SIDE_B = 1 << 4,   /* the members of an intercommunicator's two groups differ here */
    STATE_TEAM_FOREIGN = 1 << 5,  /* it may have members in other worlds */
    STATE_TEAM_PARENT = 1 << 6,   /* MPI_Comm_get_parent's; the id is the spawners' unless ... */
    STATE_TEAM_UNJOINED = 1 << 7, /* ... this is set: members in other worlds have another id */
    STATE_TEAM_LIKE_WORLD = 1 << 8, /* the world's members, in its order */
};

struct state_team {
    uint64_t id;
    uint64_t parent;      /* the communicator that it was made from, or 0 */
    uint64_t site;        /* where it was made */
    uint64_t collectives; /* entered so far */
    uint32_t hash;        /* running, over what the members of each collective must share */
    uint16_t made_by BOUND(call);
    uint16_t kind BOUND(enum state_team_kind);
    uint32_t flags;                             /* enum state_team_flag */
    int32_t rank BOUND(up_to, STATE_RANKS_MAX); /* in the local group */
    int32_t size;
    int32_t remote_size BOUND(up_to, STATE_RANKS_MAX);
    uint64_t last_site; /* of the latest collective */
    uint16_t last_call BOUND(call);
    uint16_t last_path;
    uint16_t path; /* by which it was made */
    uint16_t reserved;
    int32_t first_member;       /* in the world, of a communicator from a group that has a step */
    int32_t member_step;        /* from each member to the next; 0 if that is uneven or unknown */
    char name[STATE_TEAM_NAME]; /* from MPI_Comm_set_name, or the end of a file's name */
};

/* hashes[k] is the running hash of the team at the same index after collective 2^k. */
struct state_checkpoints {
    uint32_t hashes[STATE_CHECKPOINTS];
};

/* One call from one place. Entry 0 takes whatever finds no room. As with peers, a site may have
 * several entries, and some entries are unused. */
struct state_site {
    uint64_t site;
    uint64_t calls;
    uint64_t bytes;
    uint64_t team;            /* of the latest message sent from here */
    int32_t peer BOUND(peer); /* likewise */
    int32_t low_tag; /* over all messages sent from here; low > high when there were none */
    int32_t high_tag;
    uint16_t call BOUND(call);
    uint16_t reserved;
    uint64_t samples; /* ticks at which the watchdog found a thread in it */
};

/* One frame in the tree of call paths. A path is the index of its innermost frame, and 0 is
 * unknown. The counts outlast the ring of collectives. */
struct state_path {
    uint64_t address;
    uint16_t parent; /* its caller, which has a lower index; 0 for the outermost */
    uint16_t call;   /* of the collectives that came by this path */
    uint32_t team;   /* the low half of their team's id; 0 if they were on several */
    uint32_t count;  /* how many they were; it wraps */
    uint32_t latest; /* the low half of the latest one's number */
};

enum state_lock { STATE_UNLOCKED, STATE_LOCK_SHARED, STATE_LOCK_EXCLUSIVE };

/* This rank's synchronisation with one peer on one window. A lock is entered when its call has
 * returned, which need not mean that MPI has taken it, and removed when the unlock has. Posts,
 * starts and completes count on entering the call; waits on leaving it. */
struct state_epoch {
    uint64_t window; /* 0: free */
    uint64_t site;   /* of the latest lock, post or start */
    int32_t peer BOUND(peer);
    uint32_t lock BOUND(enum state_lock);
    uint32_t posts, waits;
    uint32_t starts, completes;
};

enum state_stage {
    STATE_INITIALIZING,
    STATE_RUNNING,
    STATE_FINALIZE_CALLBACKS, /* in MPI_Finalize, but the program's callbacks may still call MPI */
    STATE_FINALIZING,
    STATE_FINALIZED,
};

enum state_thread_level { STATE_SINGLE, STATE_FUNNELED, STATE_SERIALIZED, STATE_MULTIPLE };

/* Overflow marks. Once set they stay. */
enum state_gap {
    STATE_GAP_THREADS = 1 << 0,
    STATE_GAP_REQUESTS = 1 << 1, /* a request was lost altogether, so receives may be uncounted */
    STATE_GAP_PEERS = 1 << 2,    /* peers that have an entry are still counted in full */
    STATE_GAP_TEAMS = 1 << 3,    /* a team was lost altogether */
    STATE_GAP_SITES = 1 << 4,
    STATE_GAP_EPOCHS = 1 << 5,
    STATE_GAP_UNKNOWN_TEAM = 1 << 6, /* calls on a team that we did not see made */
    STATE_GAP_TALLIES = 1 << 7,      /* an error or a freed request left a message's fate unknown */
    STATE_GAP_EVENTS = 1 << 8,       /* events between the first and the latest were dropped */
};

struct state_summary {
    uint32_t stage BOUND(enum state_stage);
    uint32_t thread_level BOUND(enum state_thread_level);
    uint32_t gaps;                                      /* enum state_gap */
    uint32_t strict;                                    /* not 0 in strict mode */
    int32_t mpi_rank BOUND(up_to, STATE_RANKS_MAX - 1); /* as MPI tells it */
    int32_t mpi_size BOUND(up_to, STATE_RANKS_MAX);     /* 0 until MPI has told it */

    uint32_t retired[9];      /* format 1 had its counts here */
    uint32_t teams_forgotten; /* freed, and their place taken */

    uint64_t collectives;     /* entries ever put in the ring of collectives */
    int64_t instant_requests; /* a reader adds those of the threads */
    uint64_t instant_site;
    uint64_t finalize_site;
    uint64_t spilled_progress; /* of the threads that have no slot */
    uint64_t full_tables;      /* a bit for the id of each section that has passed its limit */
    uint64_t reserved[2];
    uint64_t session_site; /* where the oldest session that is still open was begun; or 0 */
    uint16_t init_call BOUND(call);     /* that started MPI */
    uint16_t finalize_call BOUND(call); /* that ended it, or is still owed */
    uint32_t sessions;                  /* that are open */
    uint64_t oom_kills_at_end;          /* as it vanished; its keeper counts them */
};

#endif
