/* Sees that a job which nobody watches gets its verdict, once, and is ended if that was asked for.
 *
 * The judging is mpiwhy-monitor's. The keeper of rank 0 has it follow the job for as long as a rank
 * of its own seems stuck. A rank that fails is held on its way out, since the launcher will then
 * end all that could print: the first keeper with such a rank has the monitor conclude, and the
 * others wait for that. */
#ifndef MPIWHY_KEEPER_VERDICT_H
#define MPIWHY_KEEPER_VERDICT_H

#include "keeper/monitor_process.h"

/* Set `unstored` to -1, and zero the rest. Times are by clock_seconds, and 0 until it happens. */
struct verdict {
    enum {
        VERDICT_OPEN,
        VERDICT_CLAIMING,   /* a rank is held, and another host may be judging */
        VERDICT_CONCLUDING, /* our monitor is */
        VERDICT_PRINTING,
        VERDICT_GIVEN,
    } stage;
    struct monitor_process monitor;
    int unstored; /* a file in memory, while the host's file cannot be written */
    uint64_t unstored_lock;
    bool is_suspicious, has_reported_hang, hang_stands, must_end;
    double held_at, release_at, ended_at, asked_folder_at;
};

/* Call it in every round, once the records are stored and before the ranks are answered. `folder`
 * is "" if there is none. */
void verdict_attend(struct verdict *verdict, const kept_ranks *ranks, const char *folder);

/* Call it after each attempt to store the records: with their copies if it failed, or with NULL. */
void verdict_keep_unstored(struct verdict *verdict, struct pack *pack);

/* Whether rounds should follow each other closely. */
bool verdict_is_pending(const struct verdict *verdict);

void verdict_free(struct verdict *verdict);

#endif
