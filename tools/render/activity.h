/* What each rank is doing, with the ranks that agree folded together. */
#ifndef MPIWHY_RENDER_ACTIVITY_H
#define MPIWHY_RENDER_ACTIVITY_H

#include "base/strbuf.h"
#include "model/findings.h"
#include "model/status.h"

/* A rank is in one of these, and in one more for each other thread that it has in MPI. */
struct activity {
    /* Has the phase, and any end of their own making, that they all have. */
    const struct rank *first;
    struct rankset ranks;
    enum status state; /* see thread_status */
    bool other_thread;
    uint16_t call;             /* that they are in; outside MPI, their last; or 0 */
    const struct place *place; /* or NULL */
    bool place_is_last_call;   /* they are outside MPI, and there is no stack to say where */
    const char *waits;         /* see awaited_format; "" for nothing */
    size_t signalled;          /* how many were ended from outside */
    int signal;                /* by which; 0 if by several */
    double least_idle, most_idle;
    int64_t least_step, most_step;
    bool shown;                        /* see activities_choose */
    const struct sighting *first_seen; /* while the list is built */
};

struct activities {
    ARRAY(struct activity) list; /* by world, then by first rank */
};

/* `only` may be NULL, for all ranks. */
void activities_build(struct activities *activities, const struct job *job,
                      const struct rankset *only);
void activities_free(struct activities *activities);

/* Marks at most `limit` as shown, as choice.h says. `cause` may be NULL. */
void activities_choose(struct activities *activities, const struct finding *cause, size_t limit);

bool activity_is_blamed(const struct activity *activity, const struct finding *cause);

/* "in MPI_Recv at main.c:15", "outside MPI, in solve() at main.c:8", "finished". */
const char *activity_words(const struct activity *activity);

/* "7 s", "3 s to 7 s"; "" if they have all progressed within a second. */
const char *activity_idle_words(const struct activity *activity);

/* "waiting for rank 2 with tag 6; phase solve, step 12; ended by SIGTERM", or any part of it. */
const char *activity_detail_words(const struct activity *activity);

/* What a thread waits for in a call, by its own records alone. */

enum { AWAITED_KEPT = 3 };

enum awaited_kind { AWAITED_MESSAGE, AWAITED_RECEIVER, AWAITED_COLLECTIVE, AWAITED_OTHER };

struct awaited_item {
    enum awaited_kind kind;
    int32_t peer, tag;
    const struct state_call *call; /* that waits, or that made the request */
    bool request;
};

struct awaited {
    const struct rank *rank;
    struct awaited_item items[AWAITED_KEPT];
    size_t count; /* also of those not kept */
    bool any;     /* one would do */
};

/* Peers are named by their numbers, or by their distance from the rank: in a ring, every rank's
 * wait then reads the same. */
enum peer_naming { PEERS_BY_NUMBER, PEERS_BY_DISTANCE, PEER_NAMINGS };

struct awaited awaited_by(const struct rank *rank, const struct rank_thread *thread);

/* Equal for waits that read the same. */
uint64_t awaited_key(const struct awaited *awaited, enum peer_naming naming);

/* "waiting for rank 2 with tag 6", "sending to the next rank with tag 0"; nothing if count is 0. */
void awaited_format(const struct awaited *awaited, enum peer_naming naming, struct strbuf *out);

#endif
