/* What diagnosis concludes about a job, and all that the renderers need besides the job itself.
 * Everything here belongs to the `struct findings`, except places, the names of calls and the
 * words of the waits, which belong to the job. Text is safe to show (base/text.h): the builders see
 * to that.
 *
 *     found = findings_add(findings, KIND_CRASH, SEVERITY_ERROR, LAYER_APPLICATION);
 *     finding_rule(found, "null-pointer");
 *     finding_blame(found, rank);
 *     finding_summary(found, "rank %d crashed with %s", rank->number, signal_name);
 *     finding_site_from(found, rank, NULL, stack);
 *
 * A summary is one clause in lower case with no full stop; so is each line of evidence. A hint says
 * what to do, in whole sentences that start in lower case. */
#ifndef MPIWHY_MODEL_FINDINGS_H
#define MPIWHY_MODEL_FINDINGS_H

#include "base/arena.h"
#include "base/array.h"
#include "base/rankset.h"
#include "format/status.h"
#include "model/place.h"

#include <stdbool.h>

/* The kinds of hang come first, in their order of precedence. */
enum finding_kind {
    KIND_COLLECTIVE_MISMATCH,
    KIND_MESSAGE_MISMATCH,
    KIND_FINISHED_PEER,
    KIND_DEADLOCK,
    KIND_STALLED_RANK,
    KIND_TRANSPORT,
    KIND_STARTUP,
    KIND_CRASH,
    KIND_KILLED,
    KIND_ABORT,
    KIND_MPI_ERROR,
    KIND_NO_FINALIZE,
    KIND_FAILED_EXIT,
    KIND_SHORT_WRITE,
    KIND_SHORT_READ,
    KIND_IO_ERROR,
    KIND_IO_OVERLAP,
    KIND_DATA_LOSS,
    KIND_MISUSE,
    KIND_LIVELOCK,
    KIND_ENVIRONMENT,
    KIND_IMBALANCE,
    KIND_LONG_WAIT,
    KIND_UNEXPLAINED,
    KIND_COUNT,
};

enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE };

enum layer {
    LAYER_APPLICATION,
    LAYER_MPI,
    LAYER_NETWORK,
    LAYER_STORAGE,
    LAYER_SYSTEM,
    LAYER_UNKNOWN,
};

/* As in the JSON: "collective-mismatch", "error", "application". */
const char *finding_kind_name(enum finding_kind kind);
const char *severity_name(enum severity severity);
const char *layer_name(enum layer layer);

/* The ranks that are in one call at one place. */
struct finding_site {
    int world; /* index among the job's worlds; 0 is the launched one */
    struct rankset ranks;
    const char *call;          /* "MPI_Barrier"; NULL outside MPI */
    const struct place *place; /* NULL if unknown */
    const struct stack *stack; /* whose site `place` is; NULL if only the place is known */
};

enum { FINDING_SITES_MAX = 16 };

enum extent_state { EXTENT_WRITTEN, EXTENT_LOST, EXTENT_OVERLAP, EXTENT_GAP };

struct finding_extent {
    int rank; /* -1 for a gap */
    uint64_t first, length;
    enum extent_state state;
};

/* The file that a finding is about, for drawing it. */
struct finding_file {
    const char *path; /* NULL if there is none */
    uint64_t size;
    ARRAY(struct finding_extent) extents;
};

struct finding {
    enum finding_kind kind;
    const char *cause; /* within the kind; NULL if no more is known */
    enum severity severity;
    enum layer layer;
    bool certain; /* the records prove it */
    bool hang;    /* it is why ranks wait now, or waited when the job was ended */
    bool follows; /* it may result from another finding, so it goes last of its severity */
    int world;    /* of `ranks` */
    struct rankset ranks;
    const char *summary;
    ARRAY(const char *) evidence;     /* lines with tabs between cells make a table */
    const char *hint;                 /* NULL if there is none */
    ARRAY(struct finding_site) sites; /* in the order added: add the ranks to look at first */
    struct finding_file file;
    struct findings *owner;
};

/* Ranks in the same state, call and place. A rank with several threads in MPI is in several. */
struct wait_group {
    int world;
    struct rankset ranks;
    enum status state; /* STATUS_FINISHED: in or past MPI_Finalize */
    const char *call;
    const struct place *place;
    const char *waits_for; /* "a message from rank 2 with tag 6"; NULL if it waits for nothing */
    bool blamed;           /* these are ranks of the first finding */
};

/* Ranks of group `from` wait for ranks of group `to`, which may be the same group. */
struct wait_edge {
    size_t from, to;
    const char *label; /* "tag 6", "MPI_Barrier #3", "lock" */
    bool any;          /* one of several that would each do */
    bool matched;      /* the other end has done its part, and still the call goes on */
    bool in_cycle;
};

struct wait_picture {
    ARRAY(struct wait_group) groups;
    ARRAY(struct wait_edge) edges;
};

/* A zeroed struct is empty. It must not be moved once it holds a finding. */
struct findings {
    ARRAY(struct finding *) list; /* after `diagnose`, the root cause is first */
    bool stalled;           /* no rank has progressed for the timeout, up to now or to the end */
    double stalled_seconds; /* for how long no rank has progressed, also when under the timeout */
    const char *io_checks;  /* which MPI-IO checks ran, and which were partial; NULL if none */
    struct wait_picture waits; /* empty when no rank waits */
    struct arena arena;
};

/* The finding stays where it is until findings_free. */
struct finding *findings_add(struct findings *findings, enum finding_kind kind,
                             enum severity severity, enum layer layer);

/* Names the cause within the kind: "unwinding" makes the rule "collective-mismatch.unwinding". Give
 * a literal, and list the rule in diagnose/causes/causes.table. Programs rely on it: it stays. */
void finding_rule(struct finding *finding, const char *cause);

/* "kind.cause", or the kind alone. */
const char *finding_rule_id(const struct finding *finding);

void finding_summary(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_hint(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

struct rank;
struct state_call;

/* Adds the rank to the finding's ranks, if it is of the finding's world. */
void finding_blame(struct finding *finding, const struct rank *rank);
bool finding_blames(const struct finding *finding, const struct rank *rank);

/* Its ranks: "rank 3", "ranks 0-1 of spawned world 2". */
const char *finding_who(const struct finding *finding);

/* Adds a rank of the finding's world to the site of this call and place. Add ranks in rising order
 * where there are many. Sites past FINDING_SITES_MAX are left out. */
void finding_site(struct finding *finding, int rank, const char *call, const struct place *place);
/* The same for a rank of any world. */
void finding_site_in(struct finding *finding, const struct rank *rank, const char *call,
                     const struct place *place);
/* The same from a stack, which is better: the site is in the user's own code, and reports show its
 * callers and its way through libraries. `call` and `stack` may be NULL. Returns the site's place.
 */
const struct place *finding_site_from(struct finding *finding, const struct rank *rank,
                                      const char *call, const struct stack *stack);
/* The site of a recorded call, with its stack if that is known. */
void finding_site_of_call(struct finding *finding, const struct rank *rank,
                          const struct state_call *call);
void finding_add_site(struct finding *finding, const struct finding_site *site);

/* The first finding of this kind, or NULL. */
struct finding *findings_find(const struct findings *findings, enum finding_kind kind);

size_t findings_count(const struct findings *findings, enum severity severity);

/* The hang that is proved to last for ever, or NULL: what --kill=certain acts on. */
const struct finding *findings_certain_hang(const struct findings *findings);

void findings_free(struct findings *findings);

#endif
