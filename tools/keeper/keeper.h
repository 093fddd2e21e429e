/* Stores the records of one world's ranks on one host, and outlives them. The ranks never wait for
 * storage, so this process may: it holds none of the job's pipes. */
#ifndef MPIWHY_KEEPER_KEEPER_H
#define MPIWHY_KEEPER_KEEPER_H

#include "format/link.h"
#include "keeper/folder.h"
#include "keeper/pack.h"

/* Serves the ranks that connect to the socket, and returns when all are gone. LINK_WAKE_SIGNAL
 * must be blocked, and have a handler. */
void keeper_run(int listener);

/* A rank that has joined this keeper, and what is seen of it. */
struct kept_rank {
    struct link *link;
    struct state *in_memory, *in_file; /* the second is NULL unless it was given one */
    pid_t pid;
    int number;

    bool is_silent, is_gone;
    bool has_news; /* since its record was last stored: what a reader should not have to wait for */
    unsigned asked; /* as it was when the rank was last observed */

    uint64_t heartbeat, news;
    unsigned rounds_without_heartbeat, notices_read;
    double heartbeat_at;
    double held_at; /* since when it has waited for the job's verdict; or 0 */
    struct rank_log log;
};

typedef ARRAY(struct kept_rank) kept_ranks;

#define FOR_EACH_KEPT(rank, ranks)                                                                 \
    for (struct kept_rank * (rank) = (ranks)->items; (rank) != (ranks)->items + (ranks)->count;    \
         (rank)++)

/* Attaches the segment that a process of our user has sent. False if it has sent none. */
bool kept_rank_receive(struct kept_rank *rank, int connection);

/* `file` is -1 for a rank that is to stay in memory. */
void kept_rank_reply(int connection, struct link_reply reply, int file);

/* NULL if it was lost with a truncated file. */
struct state *kept_rank_record(const struct kept_rank *rank);

/* Sets `is_silent`, `is_gone`, `has_news` and `asked`. */
void kept_rank_observe(struct kept_rank *rank);

/* Its record has all that it ever will, unless the rank fails on its way out. */
bool kept_rank_is_over(const struct kept_rank *rank);

/* Tells the ranks that their keeper is at work. */
void kept_ranks_show_life(const kept_ranks *ranks);

void kept_ranks_pack(const kept_ranks *ranks, const char *job, struct pack *pack);

/* Has one of the ranks print the text on the job's standard error. */
void kept_ranks_tell(const kept_ranks *ranks, const char *text);

#endif
