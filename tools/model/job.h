/* One job as its files tell it. Everything was checked on loading: indexes are in range, enums are
 * known, peers are ranks of their world or PEER_ values, and text is safe to show. Pointers last as
 * long as the job. The records of format/state_calls.h are used as they are.
 *
 * What every rank needs is held for all of them; the bulky rest is fetched by rank_history and its
 * like, which a diagnosis that is linear in the ranks can afford for a few ranks only. */
#ifndef MPIWHY_MODEL_JOB_H
#define MPIWHY_MODEL_JOB_H

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "base/rankset.h"
#include "format/calls.h"
#include "format/event.h"
#include "format/status.h"
#include "model/place.h"

#include <stdbool.h>

enum { JOB_RANKS_MAX = STATE_RANKS_MAX, JOB_HISTORIES_MAX = 512 };

struct job;
struct world;

/* A line of a log. Counted repeats are folded into the first, except those of `stall` and
 * `wait-ended`, which differ. The fields `site` and `stack` have become the members below. */
struct job_event {
    int64_t elapsed_ms; /* since the rank started */
    enum event_kind kind : 16;
    uint16_t field_count;
    uint32_t repeats; /* at least 1; it saturates */
    const char *name; /* of the kind, which may be unknown */
    const struct event_field *fields;
    const struct place *site;  /* NULL if it has none */
    const struct stack *stack; /* likewise */
};

/* A thread that has called MPI and has not ended. */
struct rank_thread {
    uint32_t slot; /* 0 initialised MPI */
    uint32_t tid;
    enum state_phase phase;
    enum status status;
    uint64_t progress;
    struct state_call call; /* that it is in, or last left; call 0 if none */
    /* The call's path, if no stack shows the thread in it; or NULL. See rank_call_stack. */
    const struct stack *path;
    /* The fruitless polls that it has made since its last progress, and was still making lately. */
    const struct state_call *polls;
    size_t poll_count;
};

/* Any thread of the process, as the watchdog last saw it. */
struct rank_stack {
    const struct stack *stack; /* never NULL, but it may have no frames */
    /* The rest is as in struct state_stack. */
    uint32_t tid;
    enum state_activity activity : 16;
    uint16_t flags;
    uint16_t looks;
    uint8_t depth, steady; /* in addresses, so that `stack` may be deeper by what was inlined */
    uint32_t cpu_ms, window_ms;
    uint32_t waits_for;
    const char *name, *syscall, *file; /* "" for none */
};

enum rank_life {
    RANK_ALIVE,   /* its heartbeat moved between two reads */
    RANK_SILENT,  /* it did not, and no end is recorded: killed or stopped */
    RANK_ENDED,   /* end->how says how */
    RANK_NO_STATE /* only a log, or no file at all */
};

struct rank {
    const struct world *world;
    int number;
    uint32_t index; /* among the job's ranks */
    enum status status;
    enum rank_life life;
    bool has_log;
    bool moved;   /* its counters differed between two reads */
    bool damaged; /* a record was torn, cut or invalid: it proves nothing */
    /* The last copy of a host that was lost as a whole is older than the rank's end. */
    bool stale;   /* it may have made further calls */
    bool unheard; /* it may even live: the copy has no date, as in format 1 */
    bool has_io;
    float unseen_seconds; /* for how much longer it may have lived */
    int pid;
    const char *host; /* one pointer for one host; "" if unknown */
    int64_t started_ms;
    uint64_t calls, bytes; /* over all its sites */

    /* All zeros for RANK_NO_STATE, never NULL. Do not copy them: what most ranks do not need is cut
     * off. `mpi_rank` is 0, `phase` ends with its text, and `samples` are in the history. */
    const struct state_summary *summary;
    const struct state_watch *watch;
    const struct state_end *end;

    const struct rank_thread *threads;
    const struct rank_stack *stacks; /* empty if it has progressed since they were taken */
    const struct state_request_entry *requests; /* not the free ones; by `order` */
    const struct state_peer *peers;             /* by peer */
    const struct state_team *teams;             /* without an MPI_COMM_SELF that was not used */
    const struct state_epoch *epochs;
    /* Ranks share the facts that they logged at the start, with the times of any one of them. The
     * other events lack what only rank_all_events has: the lines that spell out the state at a
     * stall, and all looks at the network but the latest. */
    const struct job_event *facts, *events;
    uint32_t thread_count, stack_count, request_count, peer_count, team_count, epoch_count;
    uint32_t fact_count, event_count;
    struct rank_details *details; /* the loader's own */
};

struct world {
    const struct job *job;
    int index; /* 0 is the launched one */
    uint64_t key;
    const char *folder;
    const char *program; /* its path; "" if unknown */
    int size;
    struct rank *ranks;         /* all `size` of them, with or without files */
    const struct world *parent; /* that spawned it; NULL if none or unknown */
    uint64_t parent_comm;       /* id of the team that joins them, or 0 */
};

/* A communicator, file or window, assembled from its members' records. Ids that members in
 * different worlds could not agree on have been made equal where the facts join them. */
struct job_member {
    const struct rank *rank;         /* NULL if no rank has a record of being this member */
    const struct state_team *record; /* that record */
};

struct job_team {
    uint64_t id;
    const struct job_member *first; /* any member that is on record */
    /* By rank in the team. Only an intercommunicator has a second side: STATE_TEAM_SIDE_B. */
    struct job_member *members[2];
    int size[2];
    bool complete; /* every member is on record */
};

struct job_problem {
    const char *path;
    const char *text; /* what is wrong with the file, and what was done about it */
};

struct job {
    const char *id;
    bool running;        /* some rank is alive */
    bool stalled;        /* no rank has progressed for its timeout */
    bool quiet;          /* ... or at least for unusually long */
    bool finished;       /* every rank that has a state is in or past MPI_Finalize */
    double idle_seconds; /* since the last progress of any rank */
    struct rank *ranks;  /* world after world */
    uint32_t rank_count;
    ARRAY(struct world *) worlds;
    ARRAY(struct job_team *) teams;
    ARRAY(struct job_problem) problems; /* the first hundred */
    size_t problem_count;
    struct arena *words; /* for describe.h */

    /* The loader's own. */
    struct arena arena;
    struct map teams_by_id;
    bool has_event[EVENT_KINDS]; /* on any rank */
    struct job_source *source;
};

void job_destroy(struct job *job); /* accepts NULL */

#define JOB_FOR_EACH_RANK(each, job)                                                               \
    for (const struct rank *(each) = (job)->ranks; (each) < (job)->ranks + (job)->rank_count;      \
         (each)++)

/* The ranks of every world whose numbers are in `only`, or with NULL all. */
#define JOB_FOR_EACH_RANK_IN(each, job, only)                                                      \
    JOB_FOR_EACH_RANK (each, job)                                                                  \
        if (!(only) || rankset_has(only, (each)->number))

/* Each takes constant or logarithmic time, and returns NULL if there is none. */
const struct job_team *job_find_team(const struct job *job, uint64_t id);
const struct state_team *rank_find_team(const struct rank *rank, uint64_t id);
const struct state_peer *rank_find_peer(const struct rank *rank, int peer);
bool rank_team_is_world(const struct rank *rank, uint64_t id);

/* The rank that `peer` names in one of `rank`'s records about `team`, in whichever world. */
const struct rank *rank_peer(const struct rank *rank, uint64_t team, int32_t peer);
/* Where an address in one of `rank`'s records lies. NULL for 0. */
const struct place *rank_place(const struct rank *rank, uint64_t address);

/* The same in the user's own code, past what was inlined there. NULL if it lies elsewhere. */
const struct place *rank_user_place(const struct rank *rank, uint64_t address);

static inline double ticks_seconds(uint32_t ticks)
{
    return ticks * (STATE_TICK_MS / 1000.0);
}

/* How long the rank has gone without progress, by its own ticks. */
double rank_idle_seconds(const struct rank *rank);

/* The same, but 0 if it may have progressed since its record. */
double rank_sure_idle_seconds(const struct rank *rank);

struct call_list {
    const struct state_call *calls; /* oldest first */
    size_t count;
    bool complete; /* none has been pushed out */
};

struct rank_history {
    struct call_list threads[STATE_THREADS]; /* by slot */
    struct call_list collectives;
    const struct state_checkpoints *checkpoints; /* parallel to the rank's teams */
    const struct state_path *paths;
    size_t path_count;
    const struct state_signature *signatures;
    size_t signature_count;
    struct state_memory_sample memory_samples[STATE_MEMORY_SAMPLES];
};

/* Fetched on first use and kept. Never NULL: what cannot be had is empty. For a rank that moves it
 * may be newer than the rest. */
const struct rank_history *rank_history(const struct rank *rank);

/* For a pass over all ranks, which starts with `fetched` empty: NULL past JOB_HISTORIES_MAX ranks.
 */
const struct rank_history *rank_history_if_few(const struct rank *rank, struct map *fetched);

/* The stack for the `path` of one of the rank's calls or teams, from the caller of MPI outwards.
 * NULL if it is not known. It fetches the rank's history. */
const struct stack *rank_path(const struct rank *rank, uint16_t path);

/* For a record that has only a call's site and amount: the path of the rank's recent calls like it,
 * or else of all calls from there. NULL unless those have one place in the user's own code. */
const struct stack *rank_path_to_site(const struct rank *rank, uint64_t site, uint64_t bytes);

struct site_list {
    const struct state_site *sites;
    size_t count;
};

/* The rank's call sites, which last until those of another rank are asked for. */
struct site_list rank_sites(const struct rank *rank);

/* NOLINTBEGIN(bugprone-macro-parentheses): `site` is declared */
#define RANK_FOR_EACH_SITE(site, rank)                                                             \
    for (struct site_list left_ = rank_sites(rank); left_.count; left_.count = 0)                  \
        for (const struct state_site *site = left_.sites; site < left_.sites + left_.count; site++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct event_list {
    const struct job_event *events;
    size_t count;
};

/* Every line of its log but `start`, `object` and `script`, with its own time. Fetched at each
 * call, and kept. */
struct event_list rank_all_events(const struct rank *rank);

/* For a pass over many ranks: this keeps nothing, and returns false if there is nothing to be had.
 */
bool rank_read_io(const struct rank *rank, struct state_io *io);

/* For the loader: a path's addresses, innermost first and at most STATE_STACK_FRAMES. Returns how
 * many, or 0 if it is broken. */
size_t path_addresses(const struct state_path *paths, size_t path_count, uint16_t path,
                      uint64_t *addresses);

/* For the loader: fills in the job's teams. A rank whose record contradicts an earlier rank's is
 * left out of that team, and both are marked damaged. Returns false if teams had to be left out
 * because together they claim far more members than there are records. */
bool membership_assemble(struct job *job);

/* The loader's side of the functions above that fetch. They are called on one thread. */
struct job_source {
    struct map path_ranks; /* see rank_call_stack */
    const struct place *(*place)(struct job_source *source, const struct rank *rank,
                                 uint64_t address);
    const struct rank_history *(*history)(struct job_source *source, const struct rank *rank);
    const struct stack *(*stack)(struct job_source *source, const struct rank *rank,
                                 const uint64_t *addresses, size_t count);
    struct site_list (*sites)(struct job_source *source, const struct rank *rank);
    struct event_list (*events)(struct job_source *source, const struct rank *rank);
    bool (*io)(struct job_source *source, const struct rank *rank, struct state_io *io);
    void (*destroy)(struct job_source *source);
};

#endif
